/** Remembers what was worked out from a file for as long as the file is untouched, so that a cached run reads little. */
import { type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import * as Effect from "effect/Effect";
import { readSealed, writeSealed } from "../../artifacts/files.ts";
import { hashFile, hashValue } from "../../artifacts/hashes.ts";
import type { Store } from "../../artifacts/store.ts";
import { attempt, type Problem } from "../../schemas/errors.ts";

export interface FileHashes {
  /** The hash of a file's bytes. */
  of(path: string): Effect.Effect<string, Problem>;
  /** Any JSON derived from the file alone, remembered under the name of its `method`. It may throw. */
  derive<A>(method: string, path: string, work: (path: string) => A): A;
  readonly save: Effect.Effect<void, Problem>;
}

/** File systems keep coarse times, so a file this young could change again without showing it. */
const settleMilliseconds = 2000;

const stampOf = ({ size, ino, mtimeMs, ctimeMs }: Stats): string => [size, ino, mtimeMs, ctimeMs].join(" ");

const stampBy =
  (...facts: (keyof Stats)[]) =>
  (paths: readonly string[]): string =>
    hashValue(
      paths.map((path) => statSync(path, { throwIfNoEntry: false })).map((stats) => facts.map((fact) => stats?.[fact])),
    );

/** It changes when one of the files is touched, even if its content is then put back. Each machine sees the same. */
export const stampFiles = stampBy("size", "mtimeMs", "ctimeMs");
/** It changes when one of the files is written or replaced, but not for a new link or mode. */
export const stampWrites = stampBy("size", "mtimeMs", "ino");

export const openFileHashes = Effect.fnUntraced(function* (store: Store): Effect.fn.Return<FileHashes, Problem> {
  type Entries = Record<string, { stamp: string; value: unknown }>;
  const file = store.path("file-hashes.json");
  const entries = (yield* readSealed<Entries>(file)) ?? {};
  let changed = false;

  function lookUp<A>(method: string, path: string): { known?: A; remember(value: A): A } {
    const stats = statSync(path);
    const [name, stamp] = [`${method} ${resolve(path)}`, stampOf(stats)];
    const settled = Date.now() - stats.ctimeMs > settleMilliseconds;
    return {
      known: entries[name]?.stamp === stamp ? (entries[name].value as A) : undefined,
      remember(value) {
        if (settled) entries[name] = { stamp, value };
        changed ||= settled;
        return value;
      },
    };
  }
  return {
    derive<A>(method: string, path: string, work: (path: string) => A) {
      const { known, remember } = lookUp<A>(method, path);
      return known ?? remember(work(path));
    },
    of: (path) =>
      attempt(async () => {
        const { known, remember } = lookUp<string>("sha256", path);
        return known ?? remember(await hashFile(path));
      }),
    save: Effect.suspend(() => {
      const isDue = changed;
      changed = false;
      return isDue ? writeSealed(file, entries) : Effect.void;
    }),
  };
});
