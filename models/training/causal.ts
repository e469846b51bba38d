/** Fine-tunes a decoder, wholly or by LoRA, and writes the best one to a folder. The loss is on the answers alone. */
import * as Effect from "effect/Effect";
import { attempt, InputError } from "../../schemas/errors.ts";
import type { Example } from "../nn/transformer.ts";
import type { CausalInfo } from "../pretrained/causal.ts";
import { checkTokens } from "../pretrained/config.ts";
import { type CausalDefaults, saveCausalConfigs } from "../pretrained/save.ts";
import { loadCausalWeights } from "../pretrained/weights.ts";
import type { TrainingArguments } from "../settings.ts";
import { compute, hold } from "../tensor/compute.ts";
import { read } from "../tensor/tensor.ts";
import { compileCausalLoss } from "./causal-gradients.ts";
import { countTargets } from "./fine-tuning.ts";
import { saveTrained, startLora } from "./lora.ts";
import { runTrainer, type Session, sumBatches } from "./trainer.ts";

export interface CausalTraining extends CausalDefaults, Session {
  readonly output: string;
  /** Each source is a whole prompt. */
  readonly train: readonly Example[];
  readonly validation: readonly Example[];
  readonly args: TrainingArguments;
}

/** Returns a row for each step, as `fineTune` does. */
export const fineTuneCausal = Effect.fnUntraced(function* (info: CausalInfo, training: CausalTraining) {
  const [{ architecture, folder }, { output, args, train, validation }] = [info, training];
  if (train.length === 0) {
    return yield* new InputError({
      message: `There are no training pairs for ${folder}. Give the dataset a training split.`,
    });
  }
  yield* compute(() =>
    checkTokens(
      info,
      [...train, ...validation].flatMap(({ source, target }) => [source, target]),
    ),
  );
  const weights = yield* hold(() => loadCausalWeights(info, Boolean(args.lora)));
  const lora = yield* hold(() => startLora(info, weights, args));
  const attentionDropout = args.dropout ?? architecture.attentionDropout;
  const loss = compileCausalLoss(
    { architecture, weights, lora, precision: args.precision },
    { attentionDropout, loraDropout: args.lora?.dropout },
  );
  const targets = countTargets(validation);

  const { history, best } = yield* runTrainer(training, {
    weights: lora?.weights ?? weights,
    items: train,
    args,
    trainingStep: (batches, seeds, gradients) => ({
      loss: loss.addGradients(batches, seeds, 1 / countTargets(batches.flat()), gradients),
    }),
    validate: sumBatches(validation, args.batchSize, (batch) => read(loss.measure(batch))[0] / targets),
  });

  yield* attempt(() => saveTrained(info, best, output, args.lora));
  yield* saveCausalConfigs(info, output, training, !(architecture.head in weights));
  return history;
}, Effect.scoped);
