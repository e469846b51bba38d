/** Chooses the k for which lead-k scores best on the validation pairs, and runs that lead-k on the test pairs. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../engine/graph/ports.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { LeadChoice } from "../../schemas/choices.ts";
import { Pair } from "../../schemas/pair.ts";
import { Extract } from "../../schemas/prediction.ts";
import { RougeSettings } from "../../schemas/rouge.ts";
import { lead } from "../../text/baselines.ts";
import { evaluateSummaries } from "../../text/evaluation.ts";
import { splitSentences } from "../../text/sentences.ts";
import { toExtract } from "./extract.ts";

const Settings = Schema.Struct({ ...RougeSettings.fields, limitedRecall: Schema.optionalKey(Schema.Boolean) });

/** The search ends when so many longer leads in a row have scored no better. */
const patience = 3;
/** Stands in where there is nothing to choose on. The report then leaves the system out. */
const usualLength = 3;

/** Every length up to 40, and then steps of up to a twentieth: each try scores all its sentences again. */
const findNext = (length: number): number => length + Math.max(1, Math.floor(length / 20));

/** By the mean of ROUGE-1, ROUGE-2 and ROUGE-Lsum. Of equal ones the shorter wins. */
function chooseLength(pairs: readonly Pair[], settings: typeof Settings.Type): number {
  const [limit, measure] = settings.limitedRecall ? (["reference", "recall"] as const) : ([null, "f"] as const);
  const articles = pairs.map(({ source, language }) => splitSentences(source, language));
  const score = (length: number): number => {
    const rows = pairs.map(({ target, language }, at) => ({
      prediction: articles[at].slice(0, length).join("\n"),
      references: [target],
      language,
    }));
    const scoring = { ...settings, limit, measure, sentences: "lines-else-split", resamples: 1, seed: 0 } as const;
    const { rouge1, rouge2, rougeLsum } = evaluateSummaries(rows, scoring).corpus;
    return rouge1[measure] + rouge2[measure] + rougeLsum[measure];
  };
  let best = { length: 1, score: score(1) };
  for (let [length, misses] = [2, 0]; misses < patience; length = findNext(length)) {
    const tried = { length, score: score(length) };
    misses++;
    if (tried.score > best.score) [best, misses] = [tried, 0];
  }
  return best.length;
}

export const bestLead = defineStage({
  name: "best-lead",
  module: import.meta.url,
  inputs: { test: table(Pair), validation: table(Pair) },
  outputs: { predictions: table(Extract), choice: table(LeadChoice) },
  settings: Settings,
  resources: { memory: (bytes) => 10 * bytes.validation },
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings }) {
    const validation = yield* inputs.validation.all;
    const length = validation.length > 0 ? chooseLength(validation, settings) : usualLength;
    yield* outputs.choice.write([{ sentences: length, pairs: validation.length }]);
    yield* Stream.runForEach(inputs.test.batches, (pairs) =>
      outputs.predictions.write(
        pairs.map((pair) => {
          const sentences = splitSentences(pair.source, pair.language);
          return toExtract(pair, sentences, lead(sentences, length));
        }),
      ),
    );
  }),
});
