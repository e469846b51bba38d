/** Measures each pair's lengths, novel n-grams, coverage, density and compression, and counts the words. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../engine/graph/ports.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { Pair } from "../../schemas/pair.ts";
import { PairMeasures, WordLists } from "../../schemas/statistics.ts";
import { measurePair } from "../../text/statistics.ts";
import { collectWords } from "./vocabulary.ts";

export const measure = defineStage({
  name: "measure",
  module: import.meta.url,
  inputs: { rows: table(Pair) },
  shardBy: ["rows"],
  outputs: { measures: table(PairMeasures, "arrow"), words: table(WordLists, "arrow") },
  settings: Schema.Struct({}),
  run: Effect.fnUntraced(function* ({ inputs: { rows }, outputs, progress }) {
    const lists: WordLists[] = [];
    const words = collectWords((list) => lists.push(list));
    let done = 0;
    yield* Stream.runForEach(rows.select("id", "source", "target", "language"), (pairs) => {
      const measures = pairs.map(({ id, source, target, language }) => ({
        id,
        ...measurePair(source, target, language, words.next()),
      }));
      done += pairs.length;
      progress(done / rows.rows);
      return Effect.all([outputs.measures.write(measures), outputs.words.write(lists.splice(0))]);
    });
    words.close();
    yield* outputs.words.write(lists);
  }),
});
