/**
 * Text to token ids and back, from a tokenizer.json. The `tokenizers` library normalises and splits, exactly as it does
 * for transformers. Its encoder is asynchronous only, so words are cut into pieces here, and each just once.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type * as Effect from "effect/Effect";
import { attempt, InputError, type Problem } from "../schemas/errors.ts";
import { blame, type Json, readJson } from "./files.ts";
import { createUnigram, type Piece } from "./unigram.ts";

export interface Tokenizer {
  /** At most `maxTokens` ids, the special ones included. `language` is an ISO code ("it") or the model's own ("it_IT"). */
  encode(text: string, maxTokens: number, language?: string): Int32Array;
  encodeTarget(text: string, maxTokens: number, language?: string): Int32Array;
  /** The length of the uncut source. */
  countTokens(text: string): number;
  /** Undefined for a model without language codes. */
  languageToken(language?: string): number | undefined;
  /** Leaves out special tokens. */
  decode(ids: ArrayLike<number>): string;
}

interface TokenizerFile {
  readonly added_tokens: readonly { id: number; content: string; special: boolean }[];
  readonly normalizer: { type: string; normalizers?: { type: string }[] } | null;
  readonly model: { type?: string; unk_id: number; vocab: readonly Piece[] };
}

const METASPACE = { type: "Metaspace", replacement: "▁", prepend_scheme: "always", split: true };

/** How SentencePiece finds words and joins them again. */
export const SENTENCEPIECE_WORDS = {
  pre_tokenizer: { type: "Sequence", pretokenizers: [{ type: "WhitespaceSplit" }, METASPACE] },
  decoder: METASPACE,
};

/** What `clean_up_tokenization_spaces` closes up, in transformers' order. */
const LOOSE = [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"];

export function loadTokenizer(folder: string): Effect.Effect<Tokenizer, Problem> {
  return attempt(async () => {
    const file = await readJson(folder, "tokenizer.json");
    if (!file) {
      const found = existsSync(join(folder, "spiece.model")) ? ", and spiece.model alone is not supported" : "";
      throw new InputError({
        message: `${folder} has no tokenizer.json${found}. Write one with transformers: AutoTokenizer.from_pretrained(model).save_pretrained(folder).`,
      });
    }
    const config = (await readJson(folder, "tokenizer_config.json")) ?? {};
    const library = await import("tokenizers");
    return blame(join(folder, "tokenizer.json"), () =>
      createTokenizer(library, file as unknown as TokenizerFile, config),
    );
  });
}

function createTokenizer(library: typeof import("tokenizers"), file: TokenizerFile, config: Json): Tokenizer {
  const { vocab, unk_id, type = "Unigram" } = file.model;
  if (type !== "Unigram") throw new Error(`its model is ${type}, where T5 needs Unigram`);
  // A file converted from SentencePiece has its character map. transformers splits those in SentencePiece's way,
  // whatever the converter wrote. Any other, such as IT5's, was trained with the steps that it lists.
  const characterMap = (file.normalizer?.normalizers ?? [file.normalizer]).find((step) => step?.type === "Precompiled");
  const steps = library.Tokenizer.fromString(
    JSON.stringify({
      ...file,
      ...(characterMap && { normalizer: characterMap, ...SENTENCEPIECE_WORDS }),
      added_tokens: [],
      model: { type, unk_id: 0, vocab: [vocab[unk_id]] },
    }),
  );
  const [normalizer, splitter, decoder] = [steps.getNormalizer(), steps.getPreTokenizer(), steps.getDecoder()];
  if (!splitter || !decoder) throw new Error("it has no pre_tokenizer or no decoder");
  const segment = createUnigram(vocab, unk_id);

  const added = new Map(file.added_tokens.map(({ content, id }) => [content, id]));
  const end = added.get("</s>");
  if (end === undefined) throw new Error("it has no </s> token");
  const longestFirst = [...added.keys()].sort((a, b) => b.length - a.length);
  const addedPattern = new RegExp(`(${longestFirst.map((token) => RegExp.escape(token)).join("|")})`);
  const visible = vocab.map(([text]): string | undefined => text);
  for (const { id, content, special } of file.added_tokens) visible[id] = special ? undefined : content;

  function findIds(part: string): number[] {
    const id = added.get(part);
    if (id !== undefined) return [id];
    const normal = normalizer?.normalizeString(part) ?? part;
    return normal && splitter ? splitter.preTokenizeString(normal).flatMap(([word]) => segment(word)) : [];
  }

  const encode = (text: string, maxTokens: number): Int32Array =>
    Int32Array.from([
      ...text
        .split(addedPattern)
        .flatMap(findIds)
        .slice(0, maxTokens - 1),
      end,
    ]);

  return {
    encode,
    encodeTarget: encode,
    countTokens: (text) => encode(text, Infinity).length,
    languageToken: () => undefined,
    decode(ids) {
      const text = decoder.decode(Array.from(ids).flatMap((id) => visible[id] ?? []));
      if (!config.clean_up_tokenization_spaces) return text;
      return LOOSE.reduce((tidied, loose) => tidied.replaceAll(loose, loose.trim()), text);
    },
  };
}
