/** Summarizes texts with the model in a folder. Its tensors live as long as the scope. */
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import type { Problem } from "../schemas/errors.ts";
import { compute } from "./compute.ts";
import { readModelInfo } from "./config.ts";
import { overrideGeneration } from "./generation.ts";
import { generate } from "./search.ts";
import type { Generation } from "./settings.ts";
import { release } from "./tensor.ts";
import { loadTokenizer } from "./tokenizer.ts";
import { loadModel } from "./weights.ts";

/** What is not set here comes from the model's folder. */
export interface SummarizerOptions {
  readonly prefix?: string;
  readonly maxSourceTokens?: number;
  readonly generation?: Generation;
  readonly batchSize?: number;
}

export interface Summary {
  readonly text: string;
  /** How many tokens were generated, the end token included. */
  readonly tokens: number;
}

export interface Summarizer {
  /** One summary for each text, in their order. */
  summarize(texts: readonly string[], onProgress?: (done: number) => void): Effect.Effect<Summary[], Problem>;
}

/** T5's training length, for a folder that states none. */
const SOURCE_TOKENS = 512;
const BATCH_SIZE = 16;

export const loadSummarizer = Effect.fnUntraced(function* (
  folder: string,
  options: SummarizerOptions = {},
): Effect.fn.Return<Summarizer, Problem, Scope.Scope> {
  const info = yield* readModelInfo(folder);
  const tokenizer = yield* loadTokenizer(folder);
  const model = yield* Effect.acquireRelease(
    compute(() => loadModel(info)),
    ({ weights }) => Effect.sync(() => release(weights)),
  );
  const {
    prefix = info.prefix,
    maxSourceTokens = info.maxSourceTokens ?? SOURCE_TOKENS,
    batchSize = BATCH_SIZE,
  } = options;
  const settings = overrideGeneration(info.generation, options.generation);

  const summarize = Effect.fnUntraced(function* (texts: readonly string[], onProgress?: (done: number) => void) {
    const sources = yield* compute(() => texts.map((text) => tokenizer.encode(prefix + text, maxSourceTokens)));
    // Longest first: neighbours need little padding, and a lack of memory shows at once.
    const order = [...sources.keys()].sort((a, b) => sources[b].length - sources[a].length);
    const summaries = new Array<Summary>(texts.length);
    for (let start = 0; start < order.length; start += batchSize) {
      const indices = order.slice(start, start + batchSize);
      const batch = indices.map((index) => sources[index]);
      for (const [row, ids] of (yield* compute(() => generate(model, batch, settings))).entries()) {
        summaries[indices[row]] = { text: tokenizer.decode(ids), tokens: ids.length };
      }
      onProgress?.(start + indices.length);
    }
    return summaries;
  });
  return { summarize };
});
