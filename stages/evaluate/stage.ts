/** Scores a system's summaries with ROUGE: each pair, and the means with their intervals and signature. */
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import { table } from "../../engine/ports.ts";
import { defineStage } from "../../engine/stage.ts";
import { Count } from "../../schemas/numbers.ts";
import { PairScores, Prediction, Score } from "../../schemas/prediction.ts";
import { RougeSettings } from "../../schemas/rouge.ts";
import { commonestLanguage } from "../../text/commonest-language.ts";
import { createScorer, metrics, rougeSignature, summarizeScores } from "../../text/rouge.ts";
import { words } from "../../text/statistics.ts";
import { summaryLines } from "../../text/summary-lines.ts";

const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

export const evaluate = defineStage({
  name: "evaluate",
  module: import.meta.url,
  inputs: { predictions: table(Prediction) },
  outputs: { scores: table(Score), pairs: table(PairScores) },
  settings: Schema.Struct({
    ...RougeSettings.fields,
    seed: Schema.Int,
    resamples: Count,
    /** False takes a summary without line breaks for one sentence. */
    splitSentences: Schema.Boolean,
    /** Cuts each summary at its reference's length. Recall is then the measure. */
    limitedRecall: Schema.optionalKey(Schema.Boolean),
  }),
  resources: { memory: (bytes) => 10 * bytes.predictions },
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, note }) {
    const rows = yield* inputs.predictions.all;
    if (rows.length === 0) return note("The test split has no rows, so there is nothing to score.");
    const language = commonestLanguage(rows.map((row) => row.language));
    const [limit, measure] = settings.limitedRecall ? (["reference", "recall"] as const) : ([null, "f"] as const);
    const scorer = createScorer({ ...settings, language, limit });
    const lines = (summary: string): string =>
      settings.splitSentences ? summaryLines(summary, language).join("\n") : summary;
    const scores = rows.map((row) => scorer.score(lines(row.prediction), [lines(row.target)]));
    yield* outputs.pairs.write(
      rows.map(({ id }, i) => ({ id, ...Record.map(scores[i], (score) => 100 * score[measure]) })),
    );

    const corpus = summarizeScores(scores, { ...settings, measure });
    const tokens = rows.flatMap((row) => row.tokens ?? []);
    const shared = {
      pairs: rows.length,
      words: mean(rows.map((row) => words(row.prediction).length)),
      tokens: tokens.length > 0 ? mean(tokens) : null,
      signature: rougeSignature({
        ...settings,
        language,
        limit,
        sentences: settings.splitSentences ? "lines-else-split" : "lines",
      }),
    };
    yield* outputs.scores.write(metrics.map((metric) => ({ metric, ...corpus[metric], ...shared })));
  }),
});
