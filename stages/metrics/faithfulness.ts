/** Scores how far each sentence of a system's summaries is entailed by its article, from 0 to 100. */
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { step } from "../../engine/graph/pipeline.ts";
import { table } from "../../engine/graph/ports.ts";
import { Memo } from "../../engine/graph/services.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { type Entailer, loadEntailer } from "../../models/encoders/entailment.ts";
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
      const grains = [article[ranked[0]], evidence.map((place) => article[place]).join(" ")];
      const premises = kind === "near" ? grains : windows.map((window) => article.slice(...window).join(" "));
      return { sentence, kind, evidence, premises: [...new Set(premises)] };
    });
  });
  const planned = yield* Effect.forEach(summaries, plan);
  const asked = planned
    .flat()
    .flatMap(({ premises, sentence }) => premises.map((premise) => [premise, sentence] as const));
  const answers = (yield* entail(asked)).values();
  return planned.map((claims) =>
    claims.map(({ sentence, evidence, kind, premises }): Check => {
      const shares = premises.map(() => answers.next().value as number);
      const best = shares.reduce((most, share) => Math.max(most, share), Number(kind === "copy"));
      // Models readily believe a splice of two sentences when they see both, so the closest alone has half the say.
      const support = kind === "near" ? describeSample(shares).mean : best;
      return { sentence, support: 100 * support, supported: best >= 0.5, evidence };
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

const sign = (model: string): string => `faithfulness:${model}|premise:evidence-or-article|mean:sentences`;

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
      checks.push(...(yield* memo.answer(batch, (missing) => checkSummaries(entailer, missing))));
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
