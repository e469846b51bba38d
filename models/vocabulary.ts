/** Builds a small T5 tokenizer from texts: their characters, then their commonest words. The same texts give the same file. */
import type { Json } from "./files.ts";
import { FAMILIES } from "./tokenizers/families.ts";
import type { Piece } from "./tokenizers/unigram.ts";

const SPECIALS = ["<pad>", "</s>", "<unk>"];

/** A tokenizer.json with at most `size` pieces, and how many it has. */
export function buildTokenizer(texts: readonly string[], size: number): { file: Json; size: number } {
  const characters = new Map([["▁", 1]]);
  const words = new Map<string, number>();
  const count = (counts: Map<string, number>, piece: string): unknown =>
    counts.set(piece, (counts.get(piece) ?? 0) + 1);
  for (const text of texts) {
    const marked = ` ${text}`.replace(/\s+/g, "▁");
    for (const character of marked) count(characters, character);
    for (const [word] of marked.matchAll(/▁?[\p{L}\p{N}]+/gu)) if (!characters.has(word)) count(words, word);
  }
  const rank = (counts: Map<string, number>): [string, number][] =>
    [...counts].sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1));
  const kept = [...rank(characters), ...rank(words)].slice(0, size - SPECIALS.length);
  // With equal scores, the most probable cut is the one into the fewest pieces.
  const vocab = [...SPECIALS.map((text): Piece => [text, 0]), ...kept.map(([text]): Piece => [text, -1])];

  const sequence = (id: string): Json[] => [
    { Sequence: { id, type_id: 0 } },
    { SpecialToken: { id: "</s>", type_id: 0 } },
  ];
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
  const file = {
    version: "1.0",
    added_tokens: SPECIALS.map((content, id) => ({ id, content, ...flags })),
    ...FAMILIES.t5.steps([], {}),
    post_processor: {
      type: "TemplateProcessing",
      single: sequence("A"),
      pair: [...sequence("A"), ...sequence("B")],
      special_tokens: { "</s>": { id: "</s>", ids: [1], tokens: ["</s>"] } },
    },
    model: { type: "Unigram", unk_id: 2, vocab },
  };
  return { file, size: vocab.length };
}
