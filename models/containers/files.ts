/** Which files hold a model's weights, and the tensors in them. */
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "../../schemas/errors.ts";
import { blame, readJson } from "../files.ts";
import { openSafetensors, type StoredTensor } from "../safetensors.ts";

export async function findWeightFiles(folder: string): Promise<string[]> {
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

export function openWeights(files: readonly string[]): Map<string, StoredTensor> {
  return new Map(files.flatMap((file) => [...openSafetensors(file).tensors]));
}
