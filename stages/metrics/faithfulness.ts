/** Scores how far each sentence of a system's summaries is entailed by its article, from 0 to 100. */
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import * as Struct from "effect/Struct";
import { step } from "../../engine/graph/pipeline.ts";
import { table } from "../../engine/graph/ports.ts";
import { Memo } from "../../engine/graph/services.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { type Entailer, loadEntailer, type Verdict } from "../../models/encoders/entailment.ts";
import { cutBatches } from "../../models/tensor/compute.ts";
import { InputError } from "../../schemas/errors.ts";
import { CheckedSentence } from "../../schemas/metric.ts";
import { Pair } from "../../schemas/pair.ts";
import { hashReference, Prediction } from "../../schemas/prediction.ts";
import { listClaims, listWindows } from "../../text/faithfulness.ts";
import { describeSample } from "../../text/significance.ts";
import { Encoder } from "../rewriting/extractor/ports.ts";
import type { FileMetric, MetricPair } from "./metric.ts";
import { classifierSource, nameModel } from "./sources.ts";

type Summary = Pick<MetricPair, "source" | "prediction" | "language">;
type Check = Omit<CheckedSentence, "id">;

/** So many summaries' sentences are batched together, and kept before the next are begun. */
const summariesAtOnce = 32;

/** Each summary's sentences. */
export const checkSummaries = Effect.fnUntraced(function* (
  { room, countTokens, entail }: Pick<Entailer, "room" | "countTokens" | "entail">,
  summaries: readonly Summary[],
) {
  const plan = Effect.fnUntraced(function* ({ prediction, source, language }: Summary) {
    const { article, claims } = listClaims(prediction, source, language);
    const needsAll = claims.some(({ kind }) => kind === "free");
    const lengths = yield* countTokens(needsAll ? article.map((sentence) => ` ${sentence}`) : []);
    const sizes = yield* countTokens(claims.map(({ sentence }) => sentence));
    return claims.map(({ sentence, kind, evidence: ranked }, at) => {
      const evidence = ranked.toSorted((a, b) => a - b);
      const windows = kind === "free" ? listWindows(lengths, Math.max(room - sizes[at], room / 2)) : [];
      const [closest, cited] = [article[ranked[0]], evidence.map((place) => article[place]).join(" ")];
      const wide = kind === "near" ? [cited] : windows.map((window) => article.slice(...window).join(" "));
      const narrow = { copy: "", near: closest, free: cited }[kind];
      return { sentence, kind, evidence, wide, narrow, premises: [...new Set(narrow ? [narrow, ...wide] : wide)] };
    });
  });
  const planned = yield* Effect.forEach(summaries, plan);
  const asked = planned
    .flat()
    .flatMap(({ premises, sentence }) => premises.map((premise) => [premise, sentence] as const));
  const answers = (yield* entail(asked)).values();
  return planned.map((claims) =>
    claims.map(({ sentence, evidence, kind, wide, narrow, premises }): Check => {
      if (kind === "copy") return { sentence, support: 100, supported: true, evidence };
      const verdicts = new Map(premises.map((premise) => [premise, answers.next().value as Verdict]));
      const find = (premise: string): Verdict => verdicts.get(premise) as Verdict;
      const best = wide.reduce((most, premise) => Math.max(most, find(premise).support), 0);
      // Models readily believe a splice of two sentences when they see both, so the narrow premise has half the say.
      const support = narrow ? (find(narrow).support + best) / 2 : best;
      const supported = (kind === "near" ? premises : wide).some((premise) => find(premise).entailment >= 0.5);
      return { sentence, support: 100 * support, supported, evidence };
    }),
  );
});

const values = { faithfulness: Schema.Finite, unsupported: Schema.Finite };

/** An empty summary scores worst, as it does in ROUGE: saying nothing must not win. */
function summarize(checks: readonly Check[]): Record<keyof typeof values, number> {
  if (checks.length === 0) return { faithfulness: 0, unsupported: 100 };
  return {
    faithfulness: describeSample(checks.map(({ support }) => support)).mean,
    unsupported: (100 * checks.filter(({ supported }) => !supported).length) / checks.length,
  };
}

const sign = (model: string): string =>
  `faithfulness:${model}|support:entailment-contradiction|premise:narrow+wide|mean:sentences`;

export const faithfulness = defineStage({
  name: "faithfulness",
  module: import.meta.url,
  inputs: { classifier: Encoder, predictions: table(Prediction), pairs: table(Pair) },
  outputs: {
    means: table(Schema.Struct({ ...values, signature: Schema.String })),
    pairs: table(Schema.Struct({ id: Schema.String, reference: Schema.String, ...values })),
    sentences: table(CheckedSentence),
  },
  /** `model` only names the classifier in the signature. */
  settings: Schema.Struct({ model: Schema.String }),
  resources: { tensors: true, memory: (bytes) => 2 * bytes.classifier + 10 * (bytes.predictions + bytes.pairs) },
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, progress }) {
    const rows = yield* inputs.predictions.all;
    if (rows.length === 0) return;
    const pairs = (yield* Stream.runCollect(inputs.pairs.select("id", "source", "language"))).flat();
    const articles = new Map(pairs.map(({ id, ...article }) => [id, article]));
    const stray = rows.find(({ id }) => !articles.has(id));
    if (stray) return yield* new InputError({ message: `The prediction ${stray.id} is of no pair in its test set.` });
    const summaries = rows.map(({ id, prediction }) => ({ ...articles.get(id), prediction }) as Summary);

    const [entailer, memo, checks] = [yield* loadEntailer(inputs.classifier), yield* Memo, [] as Check[][]];
    for (const batch of cutBatches(summaries, summariesAtOnce)) {
      // The memo holds no text, so none outlives `forget` there.
      const kept = yield* memo.answer(batch, (missing) =>
        Effect.map(checkSummaries(entailer, missing), (all) => all.map((each) => each.map(Struct.omit(["sentence"])))),
      );
      for (const [at, { prediction, source, language }] of batch.entries()) {
        const { claims } = listClaims(prediction, source, language);
        checks.push(kept[at].map((check, place) => ({ ...check, sentence: claims[place].sentence })));
      }
      progress(checks.length / rows.length);
    }
    const scores = checks.map(summarize);
    yield* outputs.pairs.write(
      rows.map(({ id, target }, at) => ({ id, reference: hashReference(target), ...scores[at] })),
    );
    yield* outputs.sentences.write(rows.flatMap(({ id }, at) => checks[at].map((check) => ({ id, ...check }))));
    const means = Record.map(values, (_, name) => describeSample(scores.map((each) => each[name])).mean);
    yield* outputs.means.write([{ ...means, signature: sign(settings.model) }]);
  }),
});

interface Chosen {
  readonly model: string | null;
}

const chooseModel = ({ model }: Chosen, language: string | undefined): string =>
  model ??
  (language === "en" ? "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli" : "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli");

export const faithfulnessMetric: FileMetric<Chosen> = {
  kind: "metric",
  name: "faithfulness",
  module: import.meta.url,
  columns: [
    { key: "faithfulness", heading: "Faithfulness", better: "higher", decimals: 2 },
    { key: "unsupported", heading: "Unsupported %", better: "lower", decimals: 2 },
  ],
  reads: "source",
  wire({ subjects, predictions, pairs, language }, chosen) {
    const model = chooseModel(chosen, language);
    const inputs = { predictions, pairs, classifier: classifierSource(model) };
    return step(faithfulness, subjects, inputs, { model: nameModel(model) }, { shards: 1 }).outputs;
  },
  findModel: (chosen, language) => classifierSource(chooseModel(chosen, language)),
  scoreFile: Effect.fnUntraced(function* (pairs, chosen, { model: folder, language, progress }) {
    const [entailer, checks] = [yield* loadEntailer(folder), [] as Check[][]];
    for (const batch of cutBatches(pairs as readonly Summary[], summariesAtOnce)) {
      checks.push(...(yield* checkSummaries(entailer, batch)));
      progress(checks.length / pairs.length);
    }
    const details = pairs.map(({ prediction, source = "", language }, at) => {
      const { article } = listClaims(prediction, source, language);
      return {
        sentences: checks[at].map((check) => ({ ...check, evidence: check.evidence.map((place) => article[place]) })),
      };
    });
    return { rows: checks.map(summarize), details, signature: sign(nameModel(chooseModel(chosen, language))) };
  }),
};
