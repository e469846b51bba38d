/** A model's summaries of a test split. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../engine/ports.ts";
import { defineStage } from "../../engine/stage.ts";
import { Generation } from "../../models/settings.ts";
import { loadSummarizer } from "../../models/summarizer.ts";
import { Count } from "../../schemas/numbers.ts";
import { Pair } from "../../schemas/pair.ts";
import { Prediction } from "../../schemas/prediction.ts";
import { Framing } from "../train/framing.ts";
import { Model } from "../train/ports.ts";

export { Generation };

export const predict = defineStage({
  name: "predict",
  module: import.meta.url,
  inputs: { model: Model, pairs: table(Pair) },
  shardBy: ["pairs"],
  outputs: { predictions: table(Prediction) },
  settings: Schema.Struct({ ...Generation.fields, prefix: Framing.fields.prefix, maxSourceTokens: Count }),
  resources: { tensors: true, memory: (bytes) => 4 * bytes.model },
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, progress }) {
    if (inputs.pairs.rows === 0) return;
    const { prefix, maxSourceTokens, ...generation } = settings;
    const summarizer = yield* loadSummarizer(inputs.model, {
      prefix: prefix ?? undefined,
      maxSourceTokens,
      generation,
    });
    let before = 0;
    yield* Stream.runForEach(
      inputs.pairs.batches,
      Effect.fnUntraced(function* (pairs) {
        const articles = pairs.map((pair) => pair.source);
        const summaries = yield* summarizer.summarize(articles, (done) =>
          progress((before + done) / inputs.pairs.rows),
        );
        before += pairs.length;
        yield* outputs.predictions.write(
          pairs.map((pair, i) => ({ ...pair, prediction: summaries[i].text, tokens: summaries[i].tokens })),
        );
      }),
    );
  }),
});
