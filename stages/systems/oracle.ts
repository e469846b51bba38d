/** Selects the article's sentences that score best against the reference, as an upper bound for extractive systems. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../engine/graph/ports.ts";
import { Memo } from "../../engine/graph/services.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { Pair } from "../../schemas/pair.ts";
import { Extract } from "../../schemas/prediction.ts";
import { RougeSettings } from "../../schemas/rouge.ts";
import { oracleSearches } from "../../text/oracles.ts";
import { chooseDialect } from "../../text/rouge/dialects.ts";
import { splitSentences } from "../../text/sentences.ts";
import { summaryLines } from "../../text/summary-lines.ts";
import { toExtract } from "./extract.ts";
import { checkOracleSize } from "./oracle-limits.ts";
import { describeInexact, SearchSettings } from "./oracle-search.ts";

export const oracle = defineStage({
  name: "oracle",
  module: import.meta.url,
  inputs: { pairs: table(Pair) },
  shardBy: ["pairs"],
  outputs: { predictions: table(Extract) },
  settings: Schema.Struct({ ...SearchSettings.fields, ...RougeSettings.fields }),
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, count, progress }) {
    const memo = yield* Memo;
    let done = 0;
    yield* Stream.runForEach(
      inputs.pairs.batches,
      Effect.fnUntraced(function* (pairs) {
        const items = pairs.map(({ source, target, language }) => ({
          sentences: splitSentences(source, language),
          references: summaryLines(target, language),
          language,
        }));
        const refusal = pairs.map(({ id }, i) => checkOracleSize(id, settings.search, items[i])).find(Boolean);
        if (refusal) return yield* refusal;
        const chosen = yield* memo.answer(items, (missing) =>
          Effect.sync(() =>
            missing.map(({ sentences, references, language }, i) => {
              progress((done + i) / inputs.pairs.rows);
              const dialect = chooseDialect(settings.dialect, references);
              return oracleSearches[settings.search](sentences, references, { ...settings, dialect, language });
            }),
          ),
        );
        done += pairs.length;
        count("inexact", chosen.filter(({ exact }) => !exact).length);
        yield* outputs.predictions.write(
          pairs.map((pair, i) => toExtract(pair, items[i].sentences, chosen[i].indices, chosen[i].exact)),
        );
      }),
    );
  }),
  describe: describeInexact,
});
