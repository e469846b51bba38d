/** A model from outside the store: a folder by its content, or a Hub repository by its pinned commit. */

import { existsSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { readJson } from "../../artifacts/files.ts";
import { hashValue } from "../../artifacts/hashes.ts";
import { downloadFiles, listRepoFiles, type Repo } from "../../artifacts/hub/client.ts";
import { pinCommit } from "../../engine/cache/pins.ts";
import type { Resolved, Source, SourceTools } from "../../engine/graph/pipeline.ts";
import { measureWeights } from "../../models/families/architecture.ts";
import { isCausal } from "../../models/families/llama.ts";
import { ADAPTER_CONFIG, chooseTargets } from "../../models/pretrained/adapter.ts";
import {
  checkCausalConfig,
  checkKindSettings,
  type KindSettings,
  readCausalInfo,
} from "../../models/pretrained/causal.ts";
import { checkModelConfig, readModelInfo } from "../../models/pretrained/config.ts";
import { chooseWeights, isIndex, listShards } from "../../models/pretrained/containers/files.ts";
import { readJson as readModelJson } from "../../models/pretrained/files.ts";
import { listChatFiles } from "../../models/tokenizers/chat.ts";
import { findTokenizerFiles } from "../../models/tokenizers/files.ts";
import { attempt, InputError, type Problem } from "../../schemas/errors.ts";
import { type Base, findBase, lacksBase, linkAdapter, listAdapterFiles } from "./adapter-source.ts";
import { Model } from "./ports.ts";

export { checkKindSettings };

/** What tells one kind of model from another. */
export interface ModelKind {
  /** A Hub id to suggest. */
  readonly example: string;
  readonly takesAdapters?: boolean;
  /** Throws unless the model can be run. */
  checkConfig(model: string, config: unknown): unknown;
  listTokenizerFiles(folder: string, available: readonly string[], model: string): Promise<readonly string[]>;
  /** Stages claim memory by the weights' size as float32, which a file of float16 would understate by half. */
  measure(folder: string): Effect.Effect<number, Problem>;
}

const CONFIGS = ["config.json", "generation_config.json"];

const isBareAdapter = ({ takesAdapters }: ModelKind, available: readonly string[]): boolean =>
  takesAdapters === true && lacksBase(available);

/**
 * Of the `available` files, the configs, the tokenizer and one copy of the weights. `folder` needs to hold only the
 * configs and the index of shards.
 */
async function chooseFiles(
  kind: ModelKind,
  folder: string,
  available: readonly string[],
  model: string,
): Promise<string[]> {
  const adapter = kind.takesAdapters ? listAdapterFiles(available, model) : [];
  if (isBareAdapter(kind, available)) return adapter;
  const weights = [chooseWeights(model, available), ...(await listShards(folder, available, model))];
  const names = await kind.listTokenizerFiles(folder, available, model);
  return [...new Set([...CONFIGS.filter((name) => available.includes(name)), ...names, ...weights, ...adapter])].sort();
}

/** An adapter on its base, which must be a whole model. */
const addBase = Effect.fnUntraced(function* (
  kind: ModelKind,
  adapter: Resolved<string>,
  { name, revision }: Base,
  tools: SourceTools,
): Effect.fn.Return<Resolved<string>, Problem> {
  const base = yield* resolveCheckpoint({ ...kind, takesAdapters: false }, name, revision, tools);
  const fetch = Effect.fnUntraced(function* (progress: (share: number) => void) {
    const [own, { place, bytes }] = [yield* adapter.fetch(() => {}), yield* base.fetch(progress)];
    return { place: yield* attempt(() => linkAdapter(own.place, place)), bytes };
  });
  return { hash: `${adapter.hash} on ${base.hash}`, paths: [adapter, base].flatMap(({ paths = [] }) => paths), fetch };
});

const resolveFolder = Effect.fnUntraced(function* (
  kind: ModelKind,
  folder: string,
  tools: SourceTools,
): Effect.fn.Return<Resolved<string>, Problem> {
  const available = yield* attempt(() => readdir(folder));
  const base = isBareAdapter(kind, available) ? yield* attempt(() => findBase(folder, folder)) : undefined;
  const bytes = base ? 0 : yield* kind.measure(folder);
  if (!base) yield* attempt(async () => kind.checkConfig(folder, await readModelJson(folder, "config.json")));
  const names = yield* attempt(() => chooseFiles(kind, folder, available, folder));
  const paths = names.map((name) => join(folder, name));
  const hash = hashValue([names, yield* Effect.forEach(paths, tools.hashes.of)]);
  const resolved = { hash, paths, fetch: () => Effect.succeed({ place: folder, bytes }) };
  return base ? yield* addBase(kind, resolved, base, tools) : resolved;
});

/** What a model needs from its repository. It downloads no weights, and fails if the model cannot be run. */
const listNeeded = Effect.fnUntraced(function* (
  kind: ModelKind,
  repo: Repo,
  commit: string,
): Effect.fn.Return<{ paths: readonly string[]; base?: Base }, Problem> {
  const available = (yield* listRepoFiles(repo, commit)).map(({ path }) => path);
  if (isBareAdapter(kind, available)) {
    const folder = yield* downloadFiles(repo, commit, [ADAPTER_CONFIG]);
    return yield* attempt(async () => ({
      base: await findBase(folder, repo.name),
      paths: listAdapterFiles(available, repo.name),
    }));
  }
  const folder = yield* downloadFiles(repo, commit, ["config.json"]);
  const config = yield* readJson(join(folder, "config.json"));
  yield* attempt(async () => kind.checkConfig(repo.name, config));
  const weights = yield* attempt(async () => chooseWeights(repo.name, available));
  const guides = available.filter((path) => path === "tokenizer_config.json" || (path === weights && isIndex(path)));
  yield* downloadFiles(repo, commit, guides);
  return { paths: yield* attempt(() => chooseFiles(kind, folder, available, repo.name)) };
});

const resolveRepo = Effect.fnUntraced(function* (
  kind: ModelKind,
  repo: Repo,
  revision: string | undefined,
  tools: SourceTools,
): Effect.fn.Return<Resolved<string>, Problem> {
  // An adapter's base is pinned with it, so that a later run needs no network to know it.
  const nameBase = (commit: string): string => `base of hf:models/${repo.name}@${commit}`;
  const commit = yield* pinCommit(tools.pins, repo, revision, (commit) =>
    Effect.flatMap(listNeeded(kind, repo, commit), ({ base }) =>
      base ? tools.pins.set(nameBase(commit), base) : Effect.void,
    ),
  );
  const pinned = tools.pins.get<Base>(nameBase(commit));
  const fetch = Effect.fnUntraced(function* (progress: (share: number) => void) {
    const { paths, base } = yield* listNeeded(kind, repo, commit);
    if (base && !pinned) {
      return yield* new InputError({
        message: `pipeline.lock pins the adapter ${repo.name}, but not its base. Delete its entry there.`,
      });
    }
    const place = yield* downloadFiles(repo, commit, paths, (done, total) => progress(done / total));
    return { place, bytes: base ? 0 : yield* kind.measure(place) };
  });
  const resolved = { hash: `${repo.name}@${commit}`, fetch };
  return pinned ? yield* addBase(kind, resolved, pinned, tools) : resolved;
});

/** `name` is a folder if there is one, else `[hf:]owner/name[@revision]`. */
export function resolveCheckpoint(
  kind: ModelKind,
  name: string,
  revision: string | undefined,
  tools: SourceTools,
): Effect.Effect<Resolved<string>, Problem> {
  if (existsSync(name) && statSync(name).isDirectory()) return resolveFolder(kind, name, tools);
  const hub = /^(?:hf:)?(\w[\w.-]*(?:\/\w[\w.-]*)?)(?:@(.+))?$/.exec(name);
  if (hub) return resolveRepo(kind, { type: "model", name: hub[1] }, hub[2] ?? revision, tools);
  const remedy = `Give a model's folder, or a Hub id such as ${kind.example}.`;
  return Effect.fail(new InputError({ message: `There is no model folder at ${name}. ${remedy}` }));
}

const summarizing = (settings: KindSettings): ModelKind => ({
  example: "google-t5/t5-small",
  takesAdapters: true,
  checkConfig(model, config) {
    const architecture = (isCausal(config) ? checkCausalConfig : checkModelConfig)(model, config);
    checkKindSettings(model, isCausal(config), settings);
    if (settings.lora) chooseTargets(model, architecture, settings.lora.targets);
  },
  listTokenizerFiles: async (folder, available, model) =>
    isCausal(await readModelJson(folder, "config.json"))
      ? listChatFiles(available, model)
      : (await findTokenizerFiles(folder, available, model)).names,
  measure: Effect.fnUntraced(function* (folder) {
    return measureWeights(((yield* readCausalInfo(folder)) ?? (yield* readModelInfo(folder))).architecture);
  }),
});

/** An encoder-decoder, a decoder, or a PEFT adapter of either. It is refused if `settings` do not suit it. */
export const modelSource = (name: string, revision?: string, settings: KindSettings = {}): Source<typeof Model> => ({
  port: Model,
  resolve: (tools) => resolveCheckpoint(summarizing(settings), name, revision, tools),
});
