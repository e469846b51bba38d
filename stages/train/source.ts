/** A model from outside the store: a folder by its content, or a Hub repository by its pinned commit. */
import { existsSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { readJson } from "../../artifacts/files.ts";
import { hashValue } from "../../artifacts/hashes.ts";
import { downloadFiles, listRepoFiles, type Repo } from "../../artifacts/hub/client.ts";
import { pinCommit } from "../../engine/pins.ts";
import type { Resolved, Source, SourceTools } from "../../engine/pipeline.ts";
import { checkModelConfig, readModelInfo } from "../../models/config.ts";
import { attempt, InputError, type Problem } from "../../schemas/errors.ts";
import { Model } from "./ports.ts";

/** Weights, configs and tokenizers; not other frameworks' copies of the weights, nor a trainer's state. */
const isModelFile = (name: string): boolean =>
  /^(model[\w-]*\.safetensors|[^/]+\.(json|model|spm|txt))$/.test(name) && !/results|state|predictions/.test(name);

const resolveFolder = Effect.fnUntraced(function* (
  folder: string,
  { hashes }: SourceTools,
): Effect.fn.Return<Resolved<string>, Problem> {
  yield* readModelInfo(folder);
  const names = (yield* attempt(() => readdir(folder))).filter(isModelFile).sort();
  const paths = names.map((name) => join(folder, name));
  const bytes = paths.reduce((sum, path) => sum + statSync(path).size, 0);
  const hash = hashValue([names, yield* Effect.forEach(paths, hashes.of)]);
  return { hash, fetch: () => Effect.succeed({ place: folder, bytes }) };
});

const resolveRepo = Effect.fnUntraced(function* (
  repo: Repo,
  revision: string | undefined,
  { pins }: SourceTools,
): Effect.fn.Return<Resolved<string>, Problem> {
  const checkConfig = Effect.fnUntraced(function* (commit: string) {
    const folder = yield* downloadFiles(repo, commit, ["config.json"]);
    const config = yield* readJson(join(folder, "config.json"));
    yield* attempt(async () => checkModelConfig(repo.name, config));
  });
  const commit = yield* pinCommit(pins, repo, revision, checkConfig);
  const fetch = Effect.fnUntraced(function* (progress: (share: number) => void) {
    const files = (yield* listRepoFiles(repo, commit)).filter(({ path }) => isModelFile(path));
    const paths = files.map(({ path }) => path);
    const place = yield* downloadFiles(repo, commit, paths, (done, total) => progress(done / total));
    return { place, bytes: files.reduce((sum, { size }) => sum + size, 0) };
  });
  return { hash: `${repo.name}@${commit}`, fetch };
});

/** `name` is a folder if there is one, else `[hf:]owner/name[@revision]`. */
export function modelSource(name: string, revision?: string): Source<typeof Model> {
  return {
    port: Model,
    resolve: (tools) => {
      if (existsSync(name) && statSync(name).isDirectory()) return resolveFolder(name, tools);
      const hub = /^(?:hf:)?(\w[\w.-]*(?:\/\w[\w.-]*)?)(?:@(.+))?$/.exec(name);
      if (hub) return resolveRepo({ type: "model", name: hub[1] }, hub[2] ?? revision, tools);
      const remedy = "Give a model's folder, or a Hub id such as google-t5/t5-small.";
      return Effect.fail(new InputError({ message: `There is no model folder at ${name}. ${remedy}` }));
    },
  };
}
