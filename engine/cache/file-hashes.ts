/** Remembers what was worked out from a file for as long as the file is untouched, so that a cached run reads little. */
import { type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import { readSealed, writeSealed } from "../../artifacts/files.ts";
import { hashFile, hashValue } from "../../artifacts/hashes.ts";
import type { Store } from "../../artifacts/store.ts";
import { locatePart } from "../../bin/setup/cache.js";
import { attempt, type Problem } from "../../schemas/errors.ts";
import { isOwn, packageRoot } from "../graph/resolution.ts";

export interface FileHashes {
  /** The hash of a file's bytes. */
  of(path: string): Effect.Effect<string, Problem>;
  /** Any JSON derived from the file alone, remembered under the name of its `method`. It may throw. */
  derive<A>(method: string, path: string, work: (path: string) => A): A;
  readonly save: Effect.Effect<void, Problem>;
}

/**
 * A file could change again within one tick of its file system's clock, and not show it. A round time may be from a
 * clock that counts in hundredths, seconds or, on FAT, pairs of seconds. Finer ones tick at least every 16 ms.
 */
const isSettled = ({ ctimeMs }: Stats): boolean => Date.now() - ctimeMs > (Number.isInteger(ctimeMs) ? 2000 : 200);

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

/** By a method and a path, with a space between them. */
type Entries = Record<string, { stamp: string; value: unknown }>;

/** What is known of Sunto's own modules, which take a second to parse. A new store begins with it, if it can be had. */
const locateSeed = (): string => `${locatePart("modules", packageRoot)}.json`;

const keepOwn = (entries: Entries): Entries =>
  Record.filter(entries, (_, name) => isOwn(name.slice(name.indexOf(" ") + 1)));

export const openFileHashes = Effect.fnUntraced(function* (store: Store): Effect.fn.Return<FileHashes, Problem> {
  const file = store.path("file-hashes.json");
  const seed = Effect.orElseSucceed(readSealed<Entries>(locateSeed()), () => undefined);
  const stored = yield* readSealed<Entries>(file);
  const entries = stored ?? (yield* seed) ?? {};
  let [changed, ownChanged] = [false, false];

  function lookUp<A>(method: string, path: string): { known?: A; remember(value: A): A } {
    const stats = statSync(path);
    const [name, stamp] = [`${method} ${resolve(path)}`, stampOf(stats)];
    changed ||= !stored && name in entries;
    const settled = isSettled(stats);
    return {
      known: entries[name]?.stamp === stamp ? (entries[name].value as A) : undefined,
      remember(value) {
        if (settled) entries[name] = { stamp, value };
        changed ||= settled;
        ownChanged ||= settled && isOwn(resolve(path));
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
    save: Effect.gen(function* () {
      const [isDue, isSeedDue] = [changed, ownChanged];
      [changed, ownChanged] = [false, false];
      if (isSeedDue) yield* Effect.ignore(writeSealed(locateSeed(), { ...(yield* seed), ...keepOwn(entries) }));
      if (isDue) yield* writeSealed(file, entries);
    }),
  };
});
