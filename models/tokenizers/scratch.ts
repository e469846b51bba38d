/** Writes a tiny tokenizer that transformers opens. The same texts give the same files. */
import { writeJson } from "../files.ts";
import { buildTokenizer } from "../vocabulary.ts";

export type TokenizerFamily = "t5" | "bart" | "mbart" | "marian" | "pegasus";

export async function writeScratchTokenizer(
  folder: string,
  family: TokenizerFamily,
  texts: readonly string[],
  vocabulary: number,
): Promise<{ size: number; pad: number; bos?: number; eos: number }> {
  if (family !== "t5") throw new Error(`There is no scratch tokenizer for ${family}.`);
  const { file, size } = buildTokenizer(texts, vocabulary);
  await writeJson(folder, "tokenizer.json", file);
  await writeJson(folder, "tokenizer_config.json", {
    tokenizer_class: "T5Tokenizer",
    extra_ids: 0,
    model_max_length: 512,
  });
  return { size, pad: 0, eos: 1 };
}
