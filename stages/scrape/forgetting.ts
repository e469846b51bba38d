/** Forgets articles under all their URLs. Tombstones are written first, so a kill never lets one back into a dataset. */
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { addTombstones } from "../../artifacts/archive/ledger.ts";
import { removeRecords } from "../../artifacts/archive/removal.ts";
import { type Entry, listVolumes, readCapture, readEntries } from "../../artifacts/archive/volumes.ts";
import { listFolder } from "../../artifacts/files.ts";
import { attempt, InputError, type Problem } from "../../schemas/errors.ts";
import { isHtml, outlinePage } from "./outline.ts";
import { compileSite, looseKey, normaliseUrl } from "./urls.ts";

export interface Forgotten {
  readonly url: string;
  /** How many records left the archive, under this URL or another of the same article. */
  readonly records: number;
}

/** The records that redirects and canonical links join to a URL. */
function findRelated(byKey: ReadonlyMap<string, readonly Entry[]>, url: string): Entry[] {
  const [keys, related] = [new Set([looseKey(url)]), new Set<Entry>()];
  for (const key of keys) {
    for (const entry of byKey.get(key) ?? []) {
      related.add(entry);
      keys.add(looseKey(entry.url)).add(looseKey(entry.sameAs ?? entry.url));
    }
  }
  return [...related];
}

async function readLinks(entry: Entry): Promise<string[]> {
  // A damaged record must be forgettable too.
  const capture = await readCapture(entry).catch(() => undefined);
  if (!capture || !normaliseUrl(entry.url) || !isHtml(capture.headers["content-type"])) return [];
  const { links, noFollow, base } = outlinePage(capture.body, capture.headers["content-type"]);
  const { host } = new URL(entry.url);
  const site = compileSite({ origin: entry.url, hosts: [`*.${host.replace(/^www\./, "")}`] });
  return noFollow
    ? []
    : links.flatMap(({ href }) => site.resolvePage(href, normaliseUrl(base, entry.url) ?? entry.url) ?? []);
}

export const forgetPages = Effect.fnUntraced(function* (
  archive: string,
  links: readonly string[],
  onWait: () => void,
): Effect.fn.Return<Forgotten[], Problem> {
  const urls = links.map((link) => (link.startsWith("file:///") ? link : normaliseUrl(link)));
  const bad = links.find((_, i) => urls[i] === undefined);
  if (bad !== undefined) {
    return yield* new InputError({
      message: `"${bad}" is not a URL. Give the article's whole address, from https:// on.`,
    });
  }

  const volumesOf = new Map<string, string[]>();
  for (const name of yield* listFolder(archive)) {
    const volumes = yield* attempt(() => listVolumes(join(archive, name)));
    if (volumes.length > 0) volumesOf.set(join(archive, name), volumes);
  }
  const byKey = new Map<string, Entry[]>();
  for (const volume of [...volumesOf.values()].flat()) {
    for (const entry of yield* attempt(() => readEntries(volume))) {
      for (const key of [entry.url, entry.sameAs ?? entry.url].map(looseKey))
        byKey.set(key, [...(byKey.get(key) ?? []), entry]);
    }
  }

  const wanted = (urls as string[]).map((url) => ({ url, related: findRelated(byKey, url) }));
  const tombstones: Record<string, string[]> = {};
  for (const { url, related } of wanted) {
    const held = yield* Effect.forEach(related, (entry) => attempt(() => readLinks(entry)));
    const names = [url, ...related.flatMap((entry) => [entry.url, entry.sameAs ?? entry.url])];
    for (const name of names) tombstones[name] = [...new Set(held.flat())];
  }
  yield* addTombstones(archive, tombstones);

  const keys = new Set(Object.keys(tombstones).map(looseKey));
  const isUnwanted = ({ url, sameAs = url }: Entry): boolean => keys.has(looseKey(url)) || keys.has(looseKey(sameAs));
  const removed = yield* Effect.forEach(volumesOf.keys(), (shelf) => removeRecords(shelf, isUnwanted, onWait));
  return wanted.map(({ url, related }) => {
    const own = new Set([url, ...related.map((entry) => entry.url)].map(looseKey));
    return { url, records: removed.flat().filter((entry) => own.has(looseKey(entry.url))).length };
  });
});
