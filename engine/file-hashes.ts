/** Remembers what was worked out from a file for as long as the file is untouched, so that a cached run reads little. */
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import * as Effect from "effect/Effect";
import { readSealed, writeSealed } from "../artifacts/files.ts";
import { hashFile } from "../artifacts/hashes.ts";
import type { Store } from "../artifacts/store.ts";
import { attempt, type Problem } from "../schemas/errors.ts";

export interface FileHashes {
  /** The hash of a file's bytes. */
  of(path: string): Effect.Effect<string, Problem>;
  /** Any JSON derived from the file alone, remembered under the name of its `method`. */
  derive<A>(method: string, path: string, work: (path: string) => Promise<A>): Effect.Effect<A, Problem>;
  readonly save: Effect.Effect<void, Problem>;
}

/** File systems keep coarse times, so a file this young could change again without showing it. */
const settleMilliseconds = 2000;

export const openFileHashes = Effect.fnUntraced(function* (store: Store): Effect.fn.Return<FileHashes, Problem> {
  type Entries = Record<string, { stamp: string; value: unknown }>;
  const file = store.path("file-hashes.json");
  const entries = (yield* readSealed<Entries>(file)) ?? {};
  let changed = false;

  const derive = <A>(method: string, path: string, work: (path: string) => Promise<A>): Effect.Effect<A, Problem> =>
    attempt(async () => {
      const { size, ino, mtimeMs, ctimeMs } = await stat(path);
      const [name, stamp] = [`${method} ${resolve(path)}`, [size, ino, mtimeMs, ctimeMs].join(" ")];
      if (entries[name]?.stamp === stamp) return entries[name].value as A;
      const settled = Date.now() - ctimeMs > settleMilliseconds;
      const value = await work(path);
      if (settled) entries[name] = { stamp, value };
      changed ||= settled;
      return value;
    });
  return {
    derive,
    of: (path) => derive("sha256", path, hashFile),
    save: Effect.suspend(() => (changed ? writeSealed(file, entries) : Effect.void)),
  };
});
