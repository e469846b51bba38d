/** Fine-tunes a model. The output holds its best weights, with its prefix, language and lengths as defaults. */
import { statSync } from "node:fs";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { table } from "../../engine/ports.ts";
import { Checkpoints } from "../../engine/services.ts";
import { defineStage } from "../../engine/stage.ts";
import { readModelInfo } from "../../models/config.ts";
import { Recipe } from "../../models/settings.ts";
import { fineTune } from "../../models/training.ts";
import { TrainingPoint } from "../../schemas/statistics.ts";
import { Framing } from "./framing.ts";
import { Examples, Model } from "./ports.ts";

/** Larger models take longer to save, so they save less often: every 2 minutes at 240 MB, and at least every 15. */
function chooseCheckpointSeconds(weightFiles: readonly string[]): number {
  const megabytes = weightFiles.reduce((sum, file) => sum + statSync(file).size / 1e6, 0);
  return Math.min(Math.max(megabytes / 2, 1), 900);
}

export const TrainSettings = Schema.Struct({ ...Recipe.fields, ...Framing.fields });

export const train = defineStage({
  name: "train",
  module: import.meta.url,
  inputs: { model: Model, train: Examples, validation: Examples },
  outputs: { model: Model, history: table(TrainingPoint) },
  settings: TrainSettings,
  // Weights, gradients and Adam's two moments, and as much again for activations.
  resources: { tensors: true, memory: (bytes) => 8 * bytes.model + 2 * bytes.train },
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, note, progress }) {
    const info = yield* readModelInfo(inputs.model);
    const examples = yield* inputs.train.all;
    const languages = new Set(examples.map(({ language }) => language));
    const history = yield* fineTune({
      model: inputs.model,
      output: outputs.model,
      train: examples,
      validation: yield* inputs.validation.all,
      recipe: settings,
      prefix: settings.prefix ?? info.prefix,
      language: languages.size === 1 ? examples[0].language : undefined,
      generation: { maxTokens: settings.maxTargetTokens },
      maxSourceTokens: settings.maxSourceTokens,
      checkpoints: (yield* Checkpoints).folder,
      checkpointSeconds: chooseCheckpointSeconds(info.weightFiles),
      onProgress: ({ step, steps, loss }) => progress(step / steps, `step ${step}/${steps}, loss ${loss.toFixed(3)}`),
    });
    yield* outputs.history.write(history);

    const [before, ...after] = history.flatMap(({ validationLoss }) => validationLoss ?? []);
    if (after.length === 0) return note("There are no validation pairs, so the last weights were kept.");
    note(`Validation loss went from ${before.toFixed(4)} to ${Math.min(...after).toFixed(4)}.`);
  }),
});
