/** One of the user's files as a stage's input. Its content enters the key, and its path does not. */
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import * as Effect from "effect/Effect";
import { attempt, InputError } from "../../schemas/errors.ts";
import type { Source } from "./pipeline.ts";
import type { FilesPort } from "./ports.ts";

/** The stage sees the file's absolute path. */
export function fileSource<P extends FilesPort<string, string>>(port: P, path: string): Source<P> {
  const fetch = () => attempt(async () => ({ place: resolve(path), bytes: (await stat(path)).size }));
  const source: Source<FilesPort<string, string>> = {
    port,
    resolve: ({ hashes }) =>
      Effect.mapBoth(hashes.of(path), {
        onSuccess: (hash) => ({ hash, paths: [path], fetch }),
        onFailure: ({ message }) => new InputError({ message: `Cannot read ${path}: ${message}` }),
      }),
  };
  return source as Source<P>;
}
