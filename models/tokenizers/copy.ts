/** A saved model's tokenizer: its base's files, with no paths or times. */
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { keepFloats, readJson, writeJson } from "../files.ts";

const COPIED = ["tokenizer.json", "spiece.model", "special_tokens_map.json", "added_tokens.json"];

export async function copyTokenizer(
  from: string,
  to: string,
  { maxSourceTokens }: { readonly maxSourceTokens: number; readonly language?: string },
): Promise<void> {
  const config = Object.entries((await readJson(from, "tokenizer_config.json", keepFloats)) ?? {});
  await writeJson(to, "tokenizer_config.json", {
    ...Object.fromEntries(config.filter(([key]) => !/name_or_path$|_file$/.test(key))),
    model_max_length: maxSourceTokens,
  });
  for (const name of COPIED.filter((name) => existsSync(join(from, name)))) {
    // Not copyFile, which would carry over a read-only mode.
    await writeFile(join(to, name), await readFile(join(from, name)));
  }
}
