/** Fine-tunes a model. The output holds its best weights, with its prefix, language and lengths as defaults. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { table } from "../../engine/ports.ts";
import { Checkpoints } from "../../engine/services.ts";
import { defineStage } from "../../engine/stage.ts";
import { measureWeights } from "../../models/architecture.ts";
import { readModelInfo } from "../../models/config.ts";
import { Recipe } from "../../models/settings.ts";
import { fineTune } from "../../models/training.ts";
import { TrainingPoint } from "../../schemas/statistics.ts";
import { Framing } from "./framing.ts";
import { Examples, Model } from "./ports.ts";

/** Larger models take longer to save, so they save less often: every 2 minutes at 240 MB, and at least every 15. */
const chooseCheckpointSeconds = (bytes: number): number => Math.min(Math.max(bytes / 2e6, 1), 900);

export const TrainSettings = Schema.Struct({ ...Recipe.fields, ...Framing.fields });

export const train = defineStage({
  name: "train",
  module: import.meta.url,
  inputs: { model: Model, train: Examples, validation: Examples },
  outputs: { model: Model, history: table(TrainingPoint) },
  settings: TrainSettings,
  resources: {
    tensors: true,
    // Weights, gradients, Adam's two moments and passing copies, then the activations of each token in a batch.
    memory: (bytes, { batchSize, maxSourceTokens, maxTargetTokens }) =>
      bytes.model * (5.3 + (batchSize * (maxSourceTokens + maxTargetTokens)) / 700) + 2 * bytes.train,
  },
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, note, progress }) {
    const info = yield* readModelInfo(inputs.model);
    const examples = yield* inputs.train.all;
    const byLanguage = [...Map.groupBy(examples, ({ language }) => language)];
    const [commonest] = byLanguage.sort(([, a], [, b]) => b.length - a.length).map(([language]) => language);
    const history = yield* fineTune({
      model: inputs.model,
      output: outputs.model,
      train: examples,
      validation: yield* inputs.validation.all,
      recipe: settings,
      prefix: settings.prefix ?? info.prefix,
      language: commonest,
      generation: { maxTokens: settings.maxTargetTokens },
      maxSourceTokens: settings.maxSourceTokens,
      checkpoints: (yield* Checkpoints).folder,
      checkpointSeconds: chooseCheckpointSeconds(measureWeights(info.architecture)),
      onProgress: ({ step, steps, loss }) => progress(step / steps, `step ${step}/${steps}, loss ${loss.toFixed(3)}`),
    });
    yield* outputs.history.write(history);

    const [before, ...after] = history.flatMap(({ validationLoss }) => validationLoss ?? []);
    if (after.length === 0) return note("There are no validation pairs, so the last weights were kept.");
    note(`Validation loss went from ${before.toFixed(4)} to ${Math.min(...after).toFixed(4)}.`);
  }),
});
