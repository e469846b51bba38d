/** Small files that appear whole or not at all. */
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import * as Effect from "effect/Effect";
import { makeDurable } from "../bin/setup/durable.js";
import { attempt, type Problem, WorkError } from "../schemas/errors.ts";
import { hashText } from "./hashes.ts";

/** The codes with which a write to a read-only folder fails. */
export const readOnly = ["EROFS", "EACCES", "EPERM"];

/** Resolves to undefined when the work fails with one of the given system error codes. */
export async function unless<A>(codes: readonly string[], work: Promise<A> | (() => A)): Promise<A | undefined> {
  try {
    return typeof work === "function" ? work() : await work;
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** The names in a folder, sorted; none if it does not exist. */
export function listFolder(folder: string): Effect.Effect<string[], Problem> {
  return attempt(async () => (await unless(["ENOENT", "ENOTDIR"], () => readdirSync(folder)))?.sort() ?? []);
}

/** The files below a folder, by their paths within it, sorted; none if it does not exist. */
export async function listFiles(folder: string): Promise<string[]> {
  const entries =
    (await unless(["ENOENT", "ENOTDIR"], () => readdirSync(folder, { recursive: true, withFileTypes: true }))) ?? [];
  return entries.flatMap((each) => (each.isFile() ? relative(folder, join(each.parentPath, each.name)) : [])).sort();
}

/** Undefined if the file does not exist. */
export const readJson = Effect.fnUntraced(function* <A>(path: string): Effect.fn.Return<A | undefined, Problem> {
  const text = yield* attempt(() => unless(["ENOENT"], readFile(path, "utf8")));
  if (text === undefined) return undefined;
  return yield* Effect.try({
    try: () => JSON.parse(text) as A,
    catch: () => new WorkError({ message: `${path} is damaged: it is not JSON. Mend or delete it, and run again.` }),
  });
});

export function writeJson(path: string, value: unknown): Effect.Effect<void, Problem> {
  return attempt(async () => {
    const draft = `${path}.${randomUUID()}.tmp`;
    mkdirSync(dirname(path), { recursive: true });
    try {
      await makeDurable(draft, `${JSON.stringify(value, null, 2)}\n`);
      renameSync(draft, path);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
  });
}

const sealOf = (value: object): string => hashText(JSON.stringify(value)).slice(0, 16);

/** Writes an object with a hash of itself under `seal`, so that no damage to it goes unnoticed. */
export function writeSealed(path: string, value: object): Effect.Effect<void, Problem> {
  return writeJson(path, { ...value, seal: sealOf(value) });
}

/** For what can be made again: undefined if the file is missing or damaged. One without a seal is taken as it is. */
export const readSealed = Effect.fnUntraced(function* <A>(path: string): Effect.fn.Return<A | undefined, Problem> {
  // A cached run reads two of these small files for each step, and `readFile` takes four trips to the thread pool.
  const text = yield* attempt(() => unless(["ENOENT"], () => readFileSync(path, "utf8")));
  if (text === undefined) return undefined;
  try {
    const { seal, ...value } = JSON.parse(text);
    return seal === undefined || seal === sealOf(value) ? value : undefined;
  } catch {
    return undefined;
  }
});
