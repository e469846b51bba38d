/**
 * A task hashes the stored files that it reads. A machine's workers tell each other which ones they have just hashed, as
 * they read or wrote them: for some minutes, to do it again would only read the same memory.
 */
import { join } from "node:path";
import * as Effect from "effect/Effect";
import type { Artifact, Store } from "../../artifacts/store.ts";
import { DamagedResultError, type Problem } from "../../schemas/errors.ts";
import { stampWrites } from "../cache/file-hashes.ts";

/** By a file's hash: the stamp of the file that had it, and when. */
export type Checks = Record<string, { readonly stamp: string; readonly time: number }>;

const lastingMilliseconds = 5 * 60_000;

const isRecent = ({ time }: Checks[string]): boolean => Date.now() - time < lastingMilliseconds;

export type Check = (file: string) => Effect.Effect<void, Problem>;

/** `hashes` are by path. What it finds sound joins `checks`. */
export const checkInputs = (store: Store, hashes: Readonly<Record<string, string>>, checks: Checks): Check =>
  Effect.fnUntraced(function* (file) {
    const [hash, stamp] = [hashes[file], stampWrites([file])];
    if (checks[hash]?.stamp === stamp && isRecent(checks[hash])) return;
    const state = yield* store.check(file, hash);
    if (state !== "sound")
      return yield* new DamagedResultError({ message: `${file} is ${state}. Run again to rebuild it.` });
    checks[hash] = { stamp, time: Date.now() };
  });

/** For an artifact that has just entered the store. */
export function noteWritten(store: Store, artifact: Artifact, checks: Checks): void {
  for (const { name, hash } of artifact.files)
    checks[hash] = { stamp: stampWrites([join(store.pathOf(artifact), name)]), time: Date.now() };
}
