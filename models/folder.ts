/** Everything in a fine-tuned model's folder but its weights, as transformers reads it, with no times or paths. */
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ModelInfo } from "./config.ts";
import { type Json, keepFloats, readJson, writeJson } from "./files.ts";
import { type GenerationSettings, writeGeneration } from "./generation.ts";

interface Description {
  readonly tied: boolean;
  readonly prefix: string;
  readonly maxSourceTokens: number;
  readonly generation: GenerationSettings;
}

const COPIED = ["tokenizer.json", "spiece.model", "special_tokens_map.json", "added_tokens.json"];
const PATH_KEY = /name_or_path$|_file$/;
/** Older configs hold generation settings, which now belong to generation_config.json. */
const GENERATION_KEY =
  /^(prefix|(max|min)_(length|new_tokens)|num_beams|(length|repetition)_penalty|no_repeat_ngram_size|early_stopping|forced_.*|bad_words_ids|suppress_tokens)$/;

export async function describeModel(base: ModelInfo, output: string, description: Description): Promise<void> {
  const { tied, prefix, maxSourceTokens, generation } = description;
  const { general, beamOnly } = writeGeneration(generation);
  const greedy = generation.beams === 1;
  const config = omit(
    await readJson(base.folder, "config.json", keepFloats),
    PATH_KEY,
    GENERATION_KEY,
    /^torch_dtype$/,
  );
  await writeJson(output, "config.json", {
    ...config,
    dtype: "float32",
    tie_word_embeddings: tied,
    scale_decoder_outputs: base.architecture.outputScale !== 1,
    decoder_start_token_id: generation.startToken,
    task_specific_params: { summarization: { prefix, ...(greedy && beamOnly) } },
  });
  await writeJson(output, "generation_config.json", {
    pad_token_id: config.pad_token_id ?? 0,
    ...general,
    ...(!greedy && beamOnly),
  });
  await writeJson(output, "tokenizer_config.json", {
    ...omit(await readJson(base.folder, "tokenizer_config.json", keepFloats), PATH_KEY),
    model_max_length: maxSourceTokens,
  });
  for (const name of COPIED.filter((name) => existsSync(join(base.folder, name)))) {
    // Not copyFile, which would carry over a read-only mode.
    await writeFile(join(output, name), await readFile(join(base.folder, name)));
  }
}

function omit(json: Json = {}, ...patterns: RegExp[]): Json {
  return Object.fromEntries(Object.entries(json).filter(([key]) => !patterns.some((pattern) => pattern.test(key))));
}
