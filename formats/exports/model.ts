/** A stored model as a folder for transformers or, if it was trained by LoRA, for PEFT. */
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import * as Effect from "effect/Effect";
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, BASE_FOLDER, MODEL_CONFIG } from "../../models/pretrained/adapter.ts";
import { readCausalInfo } from "../../models/pretrained/causal.ts";
import { readModelInfo } from "../../models/pretrained/config.ts";
import { formatJson, readJson } from "../../models/pretrained/files.ts";
import { exportModelFile } from "../../models/pretrained/save.ts";
import { saveMerged } from "../../models/pretrained/weights.ts";
import type { Problem } from "../../schemas/errors.ts";
import { claimFolder, readLedger } from "./folder.ts";

/** What writes each file of an export, by its name. */
type Files = ReadonlyMap<string, (path: string) => Promise<unknown>>;

const isAdapter = (name: string): boolean => [ADAPTER_CONFIG, ...ADAPTER_WEIGHTS].includes(name);
const isWeights = (name: string): boolean => !isAdapter(name) && /\.(safetensors|bin)(\.index\.json)?$/.test(name);

const copies = (folder: string, names: readonly string[], rename = (name: string): string => name): Files =>
  new Map(names.map((name) => [rename(name), (path: string) => exportModelFile(folder, name, path)]));

/** What transformers or PEFT would read as a part of the model. */
const MODEL_FILE =
  /^base\/|^[^/]*(config|tokenizer|_tokens(_map)?|vocab|merges|chat_template|\.index)\.(json|txt|jinja)$|^[^/]*\.(safetensors|bin|model|spm)$/;

/** No file of an earlier model may stay beside a new one: its adapter, for one, would be applied to it. */
const listRivals = (to: string): Effect.Effect<string[], Problem> =>
  Effect.map(readLedger(to), (ledger) => [
    ...Object.keys(ledger).filter((name) => MODEL_FILE.test(name)),
    ...[ADAPTER_CONFIG, "model.safetensors", "pytorch_model.bin"],
  ]);

const writeFiles = Effect.fnUntraced(function* (to: string, files: Files) {
  const names = [...files.keys()];
  const rivals = names.some((name) => isAdapter(name) || isWeights(name)) ? yield* listRivals(to) : [];
  const write = yield* claimFolder(to, [...new Set([...names, ...rivals])]);
  for (const [name, make] of files)
    yield* write(name, (path) => mkdir(dirname(path), { recursive: true }).then(() => make(path)));
});

export const exportFolder = (folder: string, names: readonly string[], to: string): Effect.Effect<void, Problem> =>
  writeFiles(to, copies(folder, names));

/** `origin` stands for the base in keys. Unless that is a Hub model's commit, the base is written too, into a subfolder. */
export function exportAdapter(
  folder: string,
  names: readonly string[],
  to: string,
  origin: string,
): Effect.Effect<void, Problem> {
  const [, repository, revision = null] = /^(\S+)@([0-9a-f]{40})$/.exec(origin) ?? [];
  const base = repository ? [] : names.filter((name) => !isAdapter(name));
  const writeConfig = async (path: string): Promise<void> => {
    const config = {
      ...(await readJson(folder, ADAPTER_CONFIG)),
      base_model_name_or_path: repository ?? resolve(to, BASE_FOLDER),
      revision,
    };
    await writeFile(path, formatJson(config));
  };
  const own = names.filter((name) => !isWeights(name));
  return writeFiles(
    to,
    new Map([
      ...copies(folder, own, (name) => (name === "config.json" ? MODEL_CONFIG : name)),
      ...copies(folder, base, (name) => `${BASE_FOLDER}/${name}`),
      [ADAPTER_CONFIG, writeConfig],
    ]),
  );
}

/** It needs tensors. */
export const exportMerged = Effect.fnUntraced(function* (folder: string, names: readonly string[], to: string) {
  const info = (yield* readCausalInfo(folder)) ?? (yield* readModelInfo(folder));
  const rest = copies(
    folder,
    names.filter((name) => !isAdapter(name) && !isWeights(name)),
  );
  yield* writeFiles(to, new Map([...rest, ["model.safetensors", async (path: string) => saveMerged(info, path)]]));
});
