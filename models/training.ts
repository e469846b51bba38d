/**
 * Fine-tunes a model and writes the best one to a folder. On one machine and thread count, a run that was killed at any
 * moment and started again ends with the same bytes as one that was not.
 */
import { constants, copyFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { attempt, InputError, type Problem, WorkError } from "../schemas/errors.ts";
import { type HistoryRow, restoreCheckpoint, saveCheckpoint, saveTensors } from "./checkpoint.ts";
import { compute } from "./compute.ts";
import { checkTokens, type ModelInfo, readModelInfo } from "./config.ts";
import { createNoises } from "./dropout.ts";
import { type Defaults, describeModel } from "./folder.ts";
import { computeLoss, countTargets, type Example } from "./loss.ts";
import { createOptimizer, findClipScale, measureNorm, type Optimizer } from "./optimizer.ts";
import { createSchedule, cutBatches, type Schedule } from "./schedule.ts";
import type { Recipe } from "./settings.ts";
import { backpropagate, type Gradients } from "./tape.ts";
import { own, read, release } from "./tensor.ts";
import { loadModel, type Model } from "./weights.ts";

export type { Example, HistoryRow };

export interface Training extends Defaults {
  /** The folder of the model to start from. */
  readonly model: string;
  readonly output: string;
  readonly train: readonly Example[];
  readonly validation: readonly Example[];
  readonly recipe: Recipe;
  /** A folder that belongs to these inputs alone: whatever checkpoint it holds is resumed. */
  readonly checkpoints: string;
  /** 0 saves after every step. */
  readonly checkpointSeconds: number;
  readonly onProgress?: (progress: { step: number; steps: number; loss: number }) => void;
}

/** Returns a row for each step. Step 0 holds the untuned model's validation loss. */
export const fineTune = Effect.fnUntraced(function* (training: Training) {
  const { output, recipe, validation, checkpoints } = training;
  const info = yield* readModelInfo(training.model);
  yield* compute(() => checkExamples(info, training));
  yield* attempt(() => Promise.all([output, checkpoints].map((folder) => mkdir(folder, { recursive: true }))));
  const model = yield* Effect.acquireRelease(
    compute(() => loadModel(info)),
    ({ weights }) => Effect.sync(() => release(weights)),
  );
  const optimizer = yield* Effect.acquireRelease(
    compute(() => createOptimizer(model)),
    ({ variables }) => Effect.sync(() => release(variables)),
  );
  const [latest, best] = [join(checkpoints, "latest.safetensors"), join(checkpoints, "best.safetensors")];
  const schedule = createSchedule(training.train, recipe);

  const history = yield* compute(() => restoreCheckpoint(latest, optimizer));
  if (history.length === 0) {
    const validationLoss = yield* validate(model, validation, recipe, 0);
    history.push({ step: 0, epoch: 0, trainLoss: null, validationLoss, learningRate: 0 });
  }
  let savedAt = performance.now();
  for (let step = history.length; step <= schedule.steps; step++) {
    const trainLoss = yield* compute(() => takeStep(model, optimizer, schedule, recipe, step));
    const validationLoss = schedule.validates(step) ? yield* validate(model, validation, recipe, step) : null;
    // This file may run ahead of the checkpoint. A resumed run then comes by the same steps and writes it again.
    if (isBest(validationLoss, history)) yield* compute(() => saveTensors(best, model.weights));
    const [epoch, learningRate] = [step / schedule.stepsPerEpoch, schedule.learningRate(step)];
    history.push({ step, epoch, trainLoss, validationLoss, learningRate });
    if (performance.now() - savedAt >= training.checkpointSeconds * 1000) {
      yield* compute(() => saveCheckpoint(latest, optimizer, history));
      savedAt = performance.now();
    }
    training.onProgress?.({ step, steps: schedule.steps, loss: trainLoss });
  }

  const weightFile = join(output, "model.safetensors");
  if (validation.length > 0) yield* attempt(() => copyFile(best, weightFile, constants.COPYFILE_FICLONE));
  else yield* compute(() => saveTensors(weightFile, model.weights));
  yield* describeModel(info, output, training, !(info.architecture.head in model.weights));
  return history;
}, Effect.scoped);

/** One optimiser step. Returns its loss, a mean over the target tokens of all its batches. */
function takeStep(
  model: Model,
  optimizer: Optimizer,
  schedule: Schedule<Example>,
  recipe: Recipe,
  step: number,
): number {
  const batches = schedule.batches(step);
  const share = 1 / countTargets(batches.flat());
  const gradients: Gradients = new Map();
  try {
    let loss = 0;
    for (const [index, batch] of batches.entries()) {
      const noises = createNoises(model.architecture.dropout, schedule.seed(step, index), recipe.dropout);
      loss += share * own(() => read(backpropagate(() => computeLoss(model, batch, noises), share, gradients))[0]);
    }
    const norm = own(() => measureNorm(gradients));
    requireFinite(loss, "training loss", step, recipe);
    requireFinite(norm, "gradient", step, recipe);
    optimizer.update(gradients, {
      step,
      learningRate: schedule.learningRate(step),
      weightDecay: recipe.weightDecay,
      gradientScale: findClipScale(norm, recipe.clipNorm),
    });
    return loss;
  } finally {
    release(gradients);
  }
}

/** The mean loss over all target tokens; null without examples. */
const validate = Effect.fnUntraced(function* (
  model: Model,
  examples: readonly Example[],
  recipe: Recipe,
  step: number,
): Effect.fn.Return<number | null, Problem> {
  if (examples.length === 0) return null;
  const byLength = examples.toSorted((a, b) => b.source.length - a.source.length);
  let total = 0;
  for (const batch of cutBatches(byLength, recipe.batchSize)) {
    total += yield* compute(() => own(() => read(computeLoss(model, batch))[0]));
  }
  return yield* compute(() => requireFinite(total / countTargets(examples), "validation loss", step, recipe));
});

/** The untuned model of step 0 does not compete. */
function isBest(loss: number | null, history: readonly HistoryRow[]): boolean {
  return loss !== null && history.slice(1).every((row) => loss < (row.validationLoss ?? Infinity));
}

function requireFinite(value: number, what: string, step: number, { learningRate }: Recipe): number {
  if (Number.isFinite(value)) return value;
  const untouched = step === 0 || (step === 1 && what !== "validation loss");
  const remedy = untouched
    ? "No weight has changed yet, so the model's own are damaged: download it again."
    : `Training diverged: set learningRate below ${learningRate}, or add warmupSteps.`;
  throw new WorkError({ message: `The ${what} is ${value} at step ${step}. ${remedy}` });
}

function checkExamples(info: ModelInfo, { train, validation }: Training): void {
  const { folder, architecture } = info;
  if (train.length === 0) {
    throw new InputError({ message: `There are no training pairs for ${folder}. Give the dataset a training split.` });
  }
  const sequences = [...train, ...validation].flatMap(({ source, target }) => [source, target]);
  checkTokens(info, sequences);
  if (sequences.every(({ length }) => length > 0 && length <= architecture.maxTokens)) return;
  throw new InputError({
    message: `An example is empty, or outruns the positions of ${folder}. Tokenize the pairs for this model.`,
  });
}
