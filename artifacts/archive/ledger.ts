/** What the archive knows besides pages: how far each site's crawls have come, and which URLs are forgotten. */
import { join } from "node:path";
import * as Effect from "effect/Effect";
import type { CrawlSelection } from "../../schemas/crawl.ts";
import type { Problem } from "../../schemas/errors.ts";
import { readJson, writeJson } from "../files.ts";
import { holdLock } from "../locks.ts";

export interface CrawlState {
  readonly round: number;
  /** Until it is, a refresh resumes this round rather than starting another. */
  readonly finished: boolean;
  /** The discoveries of this round that ran to their end, each with the hash of the site's definition. */
  readonly explored: readonly (CrawlSelection & { readonly site: string })[];
}

/** By URL, the links that the page held, so that a crawl still reaches what lay behind it. */
export type Tombstones = Readonly<Record<string, readonly string[]>>;

/** Hashes by which two pages are told to be one article: of its title, and of a sample of its phrases. */
export interface Sketch {
  readonly title: number;
  readonly phrases: readonly number[];
}

/** By forgotten URL, those of the pages that it had. */
export type Sketches = Readonly<Record<string, readonly Sketch[]>>;

/** The folder of the archive that holds a site's volumes and the state of its crawl. */
export function siteFolderOf(archive: string, origin: string): string {
  const host = new URL(origin).host.replace(/^www\./, "");
  return join(archive, host.replace(/[^\w.-]/g, "_"));
}

/** Undefined for a site that was never crawled. */
export function readState(siteFolder: string): Effect.Effect<CrawlState | undefined, Problem> {
  return readJson<CrawlState>(join(siteFolder, "crawl.json"));
}

/** For the holder of the site's lock. */
export function writeState(siteFolder: string, state: CrawlState): Effect.Effect<void, Problem> {
  return writeJson(join(siteFolder, "crawl.json"), state);
}

export function readTombstones(archive: string): Effect.Effect<Tombstones, Problem> {
  return Effect.map(readJson<Tombstones>(join(archive, "forgotten.json")), (tombstones) => tombstones ?? {});
}

export function readSketches(archive: string): Effect.Effect<Sketches, Problem> {
  return Effect.map(readJson<Sketches>(join(archive, "forgotten-sketches.json")), (sketches) => sketches ?? {});
}

export const addTombstones = Effect.fnUntraced(function* (archive: string, added: Tombstones, sketches: Sketches = {}) {
  yield* holdLock(join(archive, "forgotten.lock"));
  yield* writeJson(join(archive, "forgotten-sketches.json"), { ...sketches, ...(yield* readSketches(archive)) });
  yield* writeJson(join(archive, "forgotten.json"), { ...added, ...(yield* readTombstones(archive)) });
}, Effect.scoped);

/** The same for the spellings that people take for one address: either scheme, with or without www. or a last slash. */
export function looseKey(url: string): string {
  return url.replace(/^https?:\/\/(www\.)?/, "").replace(/\/(?=\?|$)/, "");
}

/** Gives a forgotten URL's links, and undefined for any other URL. */
export function lookUpTombstones(tombstones: Tombstones): (url: string | undefined) => readonly string[] | undefined {
  const links = new Map(Object.entries(tombstones).map(([url, held]) => [looseKey(url), held]));
  return (url) => (url === undefined || links.size === 0 ? undefined : links.get(looseKey(url)));
}
