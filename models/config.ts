/** What a model's folder says about it, read and checked without tensors. */
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type * as Effect from "effect/Effect";
import { attempt, InputError, type Problem } from "../schemas/errors.ts";
import type { Architecture } from "./architecture.ts";
import { blame, type Json, readJson } from "./files.ts";
import { type GenerationSettings, readGeneration } from "./generation.ts";
import { describeT5 } from "./t5.ts";

export interface ModelInfo {
  readonly folder: string;
  /** config.json's `model_type`. */
  readonly family: string;
  readonly architecture: Architecture;
  /** Goes before every source text. */
  readonly prefix: string;
  /** Absent when the tokenizer states no limit. */
  readonly maxSourceTokens?: number;
  readonly generation: GenerationSettings;
  /** The safetensors files, as paths. */
  readonly weightFiles: readonly string[];
}

const FAMILIES = new Map([
  ["t5", describeT5],
  ["mt5", describeT5],
]);

/** Throws an InputError unless `config`, the parsed config.json of the model called `name`, can be run. */
export function checkModelConfig(name: string, config: unknown): Architecture {
  const family = (config as Json | null)?.model_type;
  const describe = FAMILIES.get(family as string);
  if (describe) return blame(`The config.json of ${name}`, () => describe(config));
  const found = family ? `is of type "${family}", which is not supported` : "has no model_type in its config.json";
  throw new InputError({
    message: `The model ${name} ${found}. Choose a T5 model (T5, IT5, mT5 or Flan-T5), such as google-t5/t5-small.`,
  });
}

/** `task` picks one of the config's `task_specific_params`; a model that lacks it keeps its general settings. */
export function readModelInfo(folder: string, task = "summarization"): Effect.Effect<ModelInfo, Problem> {
  return attempt(async () => {
    const config = await readJson(folder, "config.json");
    if (!config) {
      throw new InputError({
        message: `${folder} has no config.json. Name a model's folder, as transformers' save_pretrained writes it.`,
      });
    }
    const architecture = checkModelConfig(folder, config);
    const parameters = (config.task_specific_params as Record<string, Json> | undefined)?.[task] ?? {};
    const layers = [config, (await readJson(folder, "generation_config.json")) ?? {}, parameters];
    const limit = (await readJson(folder, "tokenizer_config.json"))?.model_max_length;
    return {
      folder,
      family: String(config.model_type),
      architecture,
      prefix: String(parameters.prefix ?? config.prefix ?? ""),
      // transformers writes 1e30 for no limit.
      maxSourceTokens: Number.isSafeInteger(limit) ? (limit as number) : undefined,
      generation: blame(`The generation config of ${folder}`, () => readGeneration(layers)),
      weightFiles: await findWeights(folder),
    };
  });
}

async function findWeights(folder: string): Promise<string[]> {
  const single = join(folder, "model.safetensors");
  if (existsSync(single)) return [single];
  const indexName = "model.safetensors.index.json";
  const index = await readJson(folder, indexName);
  if (index) {
    const names = blame(join(folder, indexName), () => Object.values(index.weight_map as Record<string, string>));
    const shards = [...new Set(names)].map((name) => join(folder, name));
    const missing = shards.find((shard) => !existsSync(shard));
    if (!missing) return shards;
    throw new InputError({ message: `${missing} is listed in ${indexName} but missing. Download the model again.` });
  }
  const other = (await readdir(folder)).find((name) => /^(pytorch|tf|flax)_model/.test(name));
  throw new InputError({
    message: other
      ? `${folder} keeps its weights in ${other}, and only safetensors can be read. Open the model with transformers and save it with save_pretrained, which converts it.`
      : `${folder} has no model.safetensors. Download the weights, or save the model with transformers' save_pretrained.`,
  });
}
