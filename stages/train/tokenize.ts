/** Turns training and validation pairs into a model's token ids. */
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import { table } from "../../engine/ports.ts";
import { defineStage } from "../../engine/stage.ts";
import { readModelInfo } from "../../models/config.ts";
import { loadTokenizer } from "../../models/tokenizer.ts";
import { Pair } from "../../schemas/pair.ts";
import { Framing } from "./framing.ts";
import { Examples, Model } from "./ports.ts";

export const tokenize = defineStage({
  name: "tokenize",
  module: import.meta.url,
  inputs: { model: Model, train: table(Pair), validation: table(Pair) },
  shardBy: ["train", "validation"],
  outputs: { train: Examples, validation: Examples },
  settings: Framing,
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, count, progress }) {
    const prefix = settings.prefix ?? (yield* readModelInfo(inputs.model)).prefix;
    const tokenizer = yield* loadTokenizer(inputs.model);
    let done = 0;
    for (const split of ["train", "validation"] as const) {
      yield* Stream.runForEach(inputs[split].select("id", "source", "target"), (pairs) => {
        const examples = pairs.map(({ id, source, target }) => ({
          id,
          source: tokenizer.encode(prefix + source, settings.maxSourceTokens),
          target: tokenizer.encode(target, settings.maxTargetTokens),
        }));
        count("pairs", pairs.length);
        count("full", examples.filter(({ source }) => source.length === settings.maxSourceTokens).length);
        done += pairs.length;
        progress(done / (inputs.train.rows + inputs.validation.rows));
        return outputs[split].write(examples);
      });
    }
  }),
  describe: ({ full, pairs }, { maxSourceTokens }) =>
    full ? `${full} of ${pairs} articles reach the limit of ${maxSourceTokens} tokens, and are cut there.` : undefined,
});
