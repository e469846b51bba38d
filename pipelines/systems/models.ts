/** How a model comes to be: from a source or from scratch, and then fine-tuned. */

import type { Config, ModelConfig } from "../../config/settings.ts";
import { type Step, step, type Wire } from "../../engine/graph/pipeline.ts";
import { InputError } from "../../schemas/errors.ts";
import { causalFamilies } from "../../schemas/families.ts";
import { fingerprint } from "../../stages/datasets/split/fingerprint.ts";
import { split } from "../../stages/datasets/split/stage.ts";
import type { Model } from "../../stages/training/ports.ts";
import { initialize } from "../../stages/training/scratch.ts";
import { checkKindSettings, modelSource } from "../../stages/training/source.ts";
import { tokenize } from "../../stages/training/tokenize.ts";
import { train } from "../../stages/training/train.ts";
import { ingestTables } from "../extensions.ts";
import type { Corpus, SeenData } from "../parts.ts";
import { choosePrompt } from "./prompted.ts";

export type ModelWire = Wire<typeof Model>;
type TrainSettings = Config["train"] & { readonly seed: number; readonly prompt?: string };

/** Without a model to start from, it starts from a new one of the given shape. */
export function fineTune(
  subjects: readonly string[],
  start: ModelWire | NonNullable<ModelConfig["scratch"]>,
  splits: Pick<Corpus["splits"], "train" | "validation">,
  { lora, ...rest }: TrainSettings,
): Step<typeof train.outputs>["outputs"] {
  const recipe = { ...rest, ...(lora && { lora }) };
  const model = "port" in start ? start : step(initialize, subjects, splits, { ...start, ...recipe }).outputs.model;
  // A new model's tokenizer is made from the training pairs, and so has all the letters that it could learn.
  // LoRA leaves the embeddings as they are, so it could learn none.
  const framing = "port" in start && !lora ? recipe : { ...recipe, addLetters: false };
  const examples = step(tokenize, subjects, { model, ...splits }, framing).outputs;
  return step(train, subjects, { model, ...examples }, recipe).outputs;
}

/** The model that an experiment starts from. There is none for a new model that learns only from the experiment's data. */
export function prepareModel(
  name: string,
  options: ModelConfig & { readonly needsEncoder?: boolean },
  config: Config,
): { model?: ModelWire; firstData?: SeenData } {
  const { source, revision, scratch, trainOn } = options;
  const lora = options.evaluateOnly ? undefined : { ...config.train, ...options.train }.lora;
  const usage = { ...options, prefix: options.train?.prefix, lora };
  if (source === undefined && scratch)
    checkKindSettings(
      `models.${name}`,
      causalFamilies.some((each) => each === scratch.family),
      usage,
    );
  const pretrained = source === undefined ? undefined : modelSource(source, revision, usage);
  const start = pretrained ?? scratch;
  if (!start) throw new InputError({ message: `${name} has settings but no source. Name a Hub id or a folder.` });
  if (trainOn === undefined) return { model: pretrained };

  const { pairs } = ingestTables(name, [name], { source: trainOn, shards: 1 }, config);
  const { fingerprints } = step(fingerprint, [name], { rows: pairs }, {}).outputs;
  const rule = { ...config.split, by: "hash", test: 0, testOnly: false } as const;
  const splits = step(split, [name], { pairs, fingerprints, assigned: {} }, rule).outputs;
  // An adapter on a new model's random weights would learn little, so this first training takes them all.
  const first = {
    ...config.train,
    ...options.train,
    ...(!pretrained && { lora: null }),
    ...choosePrompt(options),
    seed: config.seed,
  };
  const firstData = { name: `${name}'s trainOn`, uncapped: splits, fingerprints };
  return { model: fineTune([name], start, splits, first).model, firstData };
}
