/** Small files that appear whole or not at all. */
import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import * as Effect from "effect/Effect";
import { attempt, type Problem, WorkError } from "../schemas/errors.ts";

/** Resolves to undefined when the work fails with one of the given system error codes. */
export async function unless<A>(codes: readonly string[], work: Promise<A>): Promise<A | undefined> {
  try {
    return await work;
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** The names in a folder, sorted; none if it does not exist. */
export function listFolder(folder: string): Effect.Effect<string[], Problem> {
  return attempt(async () => (await unless(["ENOENT"], readdir(folder)))?.sort() ?? []);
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
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, `${JSON.stringify(value, null, 2)}\n`, { flush: true });
    await rename(draft, path);
  });
}
