/** How probable it is that one text entails another, by a model that was trained for natural language inference. */
import * as Effect from "effect/Effect";
import { attempt } from "../../schemas/errors.ts";
import { compute, createBatchSizer, cutBatches, hold } from "../tensor/compute.ts";
import { own, read } from "../tensor/tensor.ts";
import { readClassifier } from "./folder.ts";
import { batchTokens, computeClasses, groupByLength, loadScorer } from "./network.ts";
import { type Framed, loadEncoderTokenizer } from "./tokenizer.ts";

export type Inference = readonly [premise: string, hypothesis: string];

export interface Verdict {
  /** Its probability. */
  readonly entailment: number;
  /** Entailment less contradiction, as in SummaC, rescaled to 0 to 1. That is entailment plus half of neutral. */
  readonly support: number;
}

const bySupport = (a: Verdict, b: Verdict): number => a.support - b.support;

/** Windows of `size` that overlap by a quarter, the last of them full. */
function slide(ids: readonly number[], size: number): (readonly number[])[] {
  const stride = Math.ceil(0.75 * size);
  const length = 1 + Math.max(0, Math.ceil((ids.length - size) / stride));
  return Array.from({ length }, (_, at) =>
    at < length - 1 ? ids.slice(at * stride, at * stride + size) : ids.slice(-size),
  );
}

export const loadEntailer = Effect.fnUntraced(function* (folder: string) {
  const classifier = yield* attempt(() => readClassifier(folder));
  const { architecture, head, entailment, neutral } = classifier;
  const [vocabulary] = architecture.shapes.get(architecture.embedding) as number[];
  const { encode, frame } = yield* attempt(() => loadEncoderTokenizer(folder, vocabulary));
  const scorer = yield* hold(() => loadScorer(classifier, head));
  /** The tokens that a premise and a hypothesis may have together. */
  const room = architecture.maxTokens - frame([], []).ids.length;
  const fit = createBatchSizer(batchTokens());

  /** Each text's logits. */
  const classify = Effect.fnUntraced(function* (texts: readonly Framed[]) {
    const logits = new Map<Framed, Float32Array>();
    const runBatch = (batch: readonly Framed[]): void => {
      const all = own(() => read(computeClasses(scorer, head, batch)) as Float32Array);
      const labels = all.length / batch.length;
      for (const [at, text] of batch.entries()) logits.set(text, all.subarray(at * labels, (at + 1) * labels));
    };
    for (const batch of groupByLength(texts, batchTokens()))
      yield* compute(() => fit((tokens) => groupByLength(batch, tokens).map(runBatch)));
    return texts.map((text) => logits.get(text) as Float32Array);
  });

  /**
   * Nothing is cut off. A premise that is too long is read in windows, of which the best counts, and a hypothesis in
   * parts, of which the worst does.
   */
  const entail = Effect.fnUntraced(function* (inferences: readonly Inference[]) {
    const encoded = cutBatches(yield* attempt(() => encode(inferences.flat())), 2);
    const framed = encoded.map(([premise, hypothesis]) => {
      const count = premise.length + hypothesis.length > room ? Math.ceil((2 * hypothesis.length) / room) : 1;
      const parts = count > 1 ? cutBatches(hypothesis, Math.ceil(hypothesis.length / count)) : [hypothesis];
      return parts.map((part) => slide(premise, room - part.length).map((window) => frame(window, part)));
    });
    const logits = (yield* classify(framed.flat(2))).values();
    const takeNext = (): Verdict => {
      const row = [...(logits.next().value as Float32Array)];
      const shareOf = (label: number): number => 1 / row.reduce((sum, logit) => sum + Math.exp(logit - row[label]), 0);
      const open = neutral.reduce((sum, label) => sum + shareOf(label), 0);
      return { entailment: shareOf(entailment), support: shareOf(entailment) + open / 2 };
    };
    const findBest = (windows: readonly Framed[]): Verdict => windows.map(takeNext).sort(bySupport).at(-1) as Verdict;
    return framed.map((parts) => parts.map(findBest).sort(bySupport)[0]);
  });

  const countTokens = (texts: readonly string[]) =>
    attempt(async () => (await encode(texts)).map(({ length }) => length));
  return { room, countTokens, classify, entail };
});

export type Entailer = Effect.Success<ReturnType<typeof loadEntailer>>;
