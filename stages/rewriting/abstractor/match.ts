/**
 * Pairs each summary sentence with the most similar sentence of its article, as the abstractor's training data (Bae et
 * al.'s equation 7).
 */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../../engine/graph/ports.ts";
import { defineStage } from "../../../engine/graph/stage.ts";
import { toProblem } from "../../../schemas/errors.ts";
import { Pair } from "../../../schemas/pair.ts";
import { matchSentences } from "../../../text/oracles.ts";
import { chooseWordSettings } from "../../../text/rewards.ts";
import { splitSentences } from "../../../text/sentences.ts";
import { summaryLines } from "../../../text/summary-lines.ts";
import { checkOracleSize } from "../../systems/oracle-limits.ts";

function listMatches(pair: Pair): Pair[] {
  const sentences = splitSentences(pair.source, pair.language);
  const references = summaryLines(pair.target, pair.language);
  const refusal = checkOracleSize(pair.id, "matching", { sentences, references });
  if (refusal) throw refusal;
  const { indices } = matchSentences(sentences, references, chooseWordSettings(pair.language));
  return indices.map((index, line) => ({
    ...pair,
    id: `${pair.id} ${line + 1}`,
    source: sentences[index],
    target: references[line],
  }));
}

export const match = defineStage({
  name: "match",
  module: import.meta.url,
  inputs: { train: table(Pair), validation: table(Pair) },
  outputs: { train: table(Pair), validation: table(Pair) },
  settings: Schema.Struct({}),
  run: Effect.fnUntraced(function* ({ inputs, outputs, progress }) {
    let done = 0;
    for (const split of ["train", "validation"] as const) {
      yield* Stream.runForEach(inputs[split].batches, (pairs) => {
        done += pairs.length;
        progress(done / (inputs.train.rows + inputs.validation.rows));
        const matches = Effect.try({ try: () => pairs.flatMap(listMatches), catch: toProblem });
        return Effect.flatMap(matches, (rows) => outputs[split].write(rows));
      });
    }
  }),
});
