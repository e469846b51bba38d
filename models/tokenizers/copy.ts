/** A saved model's tokenizer: its base's files, with no paths or times. */
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { keepFloats, readJson, writeJson } from "../files.ts";
import { findTokenizerFiles } from "./files.ts";
import { findCode } from "./languages.ts";

const CONFIG = "tokenizer_config.json";
const PATH_KEY = /name_or_path$|_file$|_spm$|^(vocab|merges)$/;

/** A model with language codes then reads and writes `language` unless told otherwise. */
export async function copyTokenizer(
  from: string,
  to: string,
  { maxSourceTokens, language }: { readonly maxSourceTokens: number; readonly language?: string },
): Promise<void> {
  const { family, config, names } = await findTokenizerFiles(from);
  const code = language && family.codes.length > 0 && findCode(family.codes, language, from);
  const settings = Object.entries((await readJson(from, CONFIG, keepFloats)) ?? {});
  await writeJson(to, CONFIG, {
    ...Object.fromEntries(settings.filter(([key]) => !PATH_KEY.test(key))),
    tokenizer_class: config.tokenizer_class ?? family.className,
    model_max_length: maxSourceTokens,
    ...(code && { src_lang: code, tgt_lang: code }),
  });
  for (const name of names.filter((name) => name !== CONFIG)) {
    // Not copyFile, which would carry over a read-only mode.
    await writeFile(join(to, name), await readFile(join(from, name)));
  }
}
