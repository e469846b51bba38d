/** A shelf is one site's folder of volumes. One process at a time appends to it, after cutting off any torn tail. */
import { closeSync, fsyncSync, openSync, writeFileSync } from "node:fs";
import { mkdir, rename, truncate, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { attempt, type Problem, toProblem } from "../../schemas/errors.ts";
import { holdLock } from "../locks.ts";
import {
  DamagedRecord,
  type Entry,
  endOf,
  formatIndex,
  indexOf,
  listVolumes,
  readCapture,
  readEntries,
  toEntry,
} from "./volumes.ts";
import { type Capture, encodeCapture } from "./warc.ts";

export interface Shelf {
  /** A URL's records, oldest first, less those that `read` has found damaged. */
  history(url: string): readonly Entry[];
  read(entry: Entry): Effect.Effect<Capture, Problem>;
  append(capture: Capture): Effect.Effect<Entry, Problem>;
}

/** Small enough that forgetting a page, which rewrites its volume, is quick. */
const volumeBytes = 2 ** 28;

export function lockShelf(folder: string, onWait?: () => void): Effect.Effect<void, Problem, Scope.Scope> {
  return holdLock(join(folder, "lock"), onWait);
}

export async function replaceIndex(volume: string, entries: readonly Entry[]): Promise<void> {
  await writeFile(`${indexOf(volume)}.tmp`, formatIndex(entries));
  await rename(`${indexOf(volume)}.tmp`, indexOf(volume));
}

/** Holds the shelf's lock until the scope closes. */
export const openShelf = Effect.fnUntraced(function* (
  folder: string,
  onWait?: () => void,
): Effect.fn.Return<Shelf, Problem, Scope.Scope> {
  yield* attempt(() => mkdir(folder, { recursive: true }));
  yield* lockShelf(folder, onWait);
  const byUrl = new Map<string, Entry[]>();
  const remember = (entry: Entry): unknown => byUrl.set(entry.url, [...(byUrl.get(entry.url) ?? []), entry]);

  let [number, offset] = [1, 0];
  yield* attempt(async () => {
    for (const volume of await listVolumes(folder)) {
      const entries = await readEntries(volume);
      entries.forEach(remember);
      [number, offset] = [Number.parseInt(basename(volume), 10), endOf(entries)];
      await truncate(volume, offset);
      await replaceIndex(volume, entries);
    }
  });

  let writing: { volume: string; records: number; index: number } | undefined;
  const close = (): void => {
    if (!writing) return;
    fsyncSync(writing.records);
    [writing.records, writing.index].forEach(closeSync);
    writing = undefined;
  };
  yield* Effect.addFinalizer(() => Effect.sync(close));

  // Synchronous, so that no interruption falls between a record and its index line.
  const append = (capture: Capture): Entry => {
    if (offset >= volumeBytes) {
      close();
      [number, offset] = [number + 1, 0];
    }
    const volume = join(folder, `${String(number).padStart(5, "0")}.warc.gz`);
    writing ??= { volume, records: openSync(volume, "a"), index: openSync(indexOf(volume), "a") };
    const member = encodeCapture(capture);
    const entry = toEntry(capture, Date.now(), { volume: writing.volume, offset, length: member.length });
    writeFileSync(writing.records, member);
    writeFileSync(writing.index, formatIndex([entry]));
    offset += member.length;
    remember(entry);
    return entry;
  };

  return {
    history: (url) => byUrl.get(url) ?? [],
    read: (entry) =>
      attempt(() =>
        readCapture(entry).catch((error) => {
          if (error instanceof DamagedRecord)
            byUrl.set(entry.url, byUrl.get(entry.url)?.filter((each) => each !== entry) ?? []);
          throw error;
        }),
      ),
    append: (capture) => Effect.try({ try: () => append(capture), catch: toProblem }),
  };
});
