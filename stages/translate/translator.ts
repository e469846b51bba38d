/**
 * Passages through a translation model, each only once. A passage's result follows from its own text, the model and
 * these settings. This module, with what it imports, is the code that the remembered translations depend on.
 */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { Memo } from "../../engine/services.ts";
import { readModelInfo } from "../../models/config.ts";
import { Generation } from "../../models/settings.ts";
import { loadSummarizer, type Summarizer, type Summary } from "../../models/summarizer.ts";
import type { Problem } from "../../schemas/errors.ts";
import { Language } from "../../schemas/pair.ts";
import { hasLetters, splitToFit } from "../../text/pieces.ts";
import { Framing } from "../train/framing.ts";

export const Translation = Schema.Struct({
  from: Language,
  to: Language,
  /** "text" gives the model a whole field as one sequence, cut at its limit. The default is "sentence". */
  unit: Schema.optionalKey(Schema.Literals(["sentence", "text"])),
  prefix: Schema.optionalKey(Framing.fields.prefix),
  ...Generation.fields,
});
export type Translation = typeof Translation.Type;

/** What the model made of a passage or, where `source` is set, of that part of an over-long one. */
export type Piece = Summary & { readonly source?: string };

const batchSize = 32;
/** Marian's and T5's limit, for a folder that states none. */
const usualLimit = 512;

export function memoScope(settings: Translation): { module: string; settings: object } {
  const { unit = "sentence", prefix = null, ...others } = Schema.decodeSync(Translation)(settings);
  return { module: import.meta.url, settings: { ...others, unit, prefix } };
}

/** About three times the tokens that a translation needs. It moves in steps, so that a batch shares one bound. */
const boundOutput = (passage: string): number => 2 ** Math.ceil(Math.log2(Buffer.byteLength(passage) / 2 + 16));

/** The pieces of each passage. `onBatch` hears how many were new, and the share of the work that is done. */
export const translatePassages = Effect.fnUntraced(function* (
  folder: string,
  passages: readonly string[],
  settings: Translation,
  onBatch: (translated: number, share: number) => void,
): Effect.fn.Return<Map<string, Piece[]>, Problem, Memo> {
  const memo = yield* Memo;
  const { from, to, unit, prefix, ...generation } = Schema.decodeSync(Translation)(settings);
  const task = `translation_${from}_to_${to}`;
  const limit = generation.maxTokens ?? (yield* readModelInfo(folder, task)).maxSourceTokens ?? usualLimit;
  // Longest first: neighbours need little padding, and a lack of memory shows at once.
  const sorted = [...Map.groupBy(new Set(passages), (passage) => Buffer.byteLength(passage))]
    .sort(([a], [b]) => b - a)
    .flatMap(([, alike]) => alike);
  const results = new Map<string, Piece[]>();

  for (const [maxTokens, group] of Map.groupBy(sorted, (passage) => Math.min(boundOutput(passage), limit))) {
    const options = { task, language: from, targetLanguage: to, prefix: prefix ?? undefined, batchSize };
    const load = yield* Effect.cached(loadSummarizer(folder, { ...options, generation: { ...generation, maxTokens } }));
    let done = results.size;
    const translateBatch = Effect.fnUntraced(function* (batch: readonly string[]) {
      const pieces = yield* runModel(yield* load, batch, unit);
      done += batch.length;
      onBatch(batch.length, done / sorted.length);
      return pieces;
    });
    const answers = yield* Effect.scoped(memo.answer(group, translateBatch, batchSize));
    for (const [at, passage] of group.entries()) results.set(passage, answers[at]);
  }
  return results;
});

const runModel = Effect.fnUntraced(function* (
  model: Summarizer,
  passages: readonly string[],
  unit: Translation["unit"],
): Effect.fn.Return<Piece[][], Problem> {
  // Half of the model's limit leaves room for a translation that is longer than its source.
  const room = (model.maxSourceTokens + model.countTokens("")) / 2;
  const parted = passages.map((passage) =>
    unit === "text" ? [passage] : splitToFit(passage, (piece) => model.countTokens(piece) <= room),
  );
  const outputs = (yield* model.summarize(parted.flat().filter(hasLetters))).values();
  return parted.map((sources) =>
    sources.map((source) => ({
      ...(hasLetters(source) ? (outputs.next().value as Summary) : { text: source, tokens: 0, cut: false }),
      ...(sources.length > 1 && { source }),
    })),
  );
});
