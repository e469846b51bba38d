/** The grid of models × training sets × test sets, between the baselines and the oracles. Each cell is a step. */

import { type Config, chooseLimit, type ModelConfig } from "../../config/settings.ts";
import { step } from "../../engine/graph/pipeline.ts";
import { InputError } from "../../schemas/errors.ts";
import type { Pair, SplitName } from "../../schemas/pair.ts";
import { subset } from "../../stages/datasets/subset.ts";
import { type Generation, predict } from "../../stages/systems/predict.ts";
import { truncation } from "../../stages/systems/truncation.ts";
import { checkSystemNames, runOwnSystems } from "../extensions.ts";
import type { Cell, Corpus, Table } from "../parts.ts";
import { runBaselines, runOracles } from "./baselines.ts";
import { fineTune, type ModelWire, prepareModel } from "./models.ts";
import { takeOutside } from "./outside.ts";
import { createPivot } from "./pivot.ts";
import { checkServing, chooseGeneration, choosePrompt, chooseShots, runServed } from "./prompted.ts";
import type { Translators } from "./translators.ts";

export function capRows(corpus: Corpus, { maxRows }: Config): Corpus {
  const cap = (name: SplitName): Table<Pair> => {
    const [pairs, limit] = [corpus.splits[name], maxRows[name]];
    if (limit === null) return pairs;
    return step(subset, [name, corpus.name], { pairs }, { maxRows: limit, setting: `maxRows.${name}` }).outputs.pairs;
  };
  return { ...corpus, splits: { train: cap("train"), validation: cap("validation"), test: cap("test") } };
}

/** Where a paper's experiments depart from the plain grid. */
export interface Protocol {
  /** Whether the model meets the dataset at all. */
  isTestedOn(model: ModelConfig, dataset: string): boolean;
  /** Says which cells that leaves out. */
  readonly skipped: readonly string[];
  /** The dataset on which a ready-made model was fine-tuned by its publisher. */
  findTrainingSet(model: ModelConfig): string | undefined;
  /** For a dataset whose settings name none. */
  findLanguage(dataset: string): string | undefined;
  /** Changes to the settings under `train`. */
  adjustRecipe(name: string, model: ModelConfig, trainedOn: string | undefined): Partial<Config["train"]>;
  /** How a model summarizes another dataset than its own, if not as usual. Such summaries are scored unsplit. */
  adjustCrossTest(name: string, model: ModelConfig): (Generation & { prefix: string }) | undefined;
}

interface Grid {
  /** Which test sets a model that was trained on one dataset meets: its own and the test-only ones, or all. */
  readonly reach: "own" | "all";
  readonly protocol: Protocol;
  readonly translators: Translators;
}

function runModel(
  name: string,
  options: ModelConfig,
  corpora: readonly Corpus[],
  { reach, protocol }: Grid,
  config: Config,
): Cell[] {
  const recipeFor = (trainedOn?: string) => ({
    ...config.train,
    ...protocol.adjustRecipe(name, options, trainedOn),
    ...options.train,
    ...choosePrompt(options),
  });
  const { model: ready, firstData } = prepareModel(name, options, config);
  const shotsFrom = chooseShots(name, options, config);
  const test = (system: string, subjects: string[], model: ModelWire, trainedOn?: string): Cell[] =>
    corpora.flatMap((corpus) => {
      const { name: test, testOnly, splits } = corpus;
      const across = trainedOn !== undefined && trainedOn !== test;
      if (across && !testOnly && reach === "own") return [];
      const crossTest = across ? protocol.adjustCrossTest(name, options) : undefined;
      const recipe = recipeFor(trainedOn);
      const keepsLimits = options.evaluateOnly && !config.asPublished;
      const maxTokens = keepsLimits ? chooseLimit("maxTargetTokens", options, config) : recipe.maxTargetTokens;
      const settings = {
        ...recipe,
        maxSourceTokens: keepsLimits
          ? (chooseLimit("maxSourceTokens", options, config) ?? null)
          : recipe.maxSourceTokens,
        ...(maxTokens !== undefined && { maxTokens }),
        ...crossTest,
        ...chooseGeneration(options, config),
      };
      const shots = shotsFrom(corpora.find((each) => each.name === trainedOn) ?? corpus);
      const [ids, inputs] = [[...subjects, test], { model, pairs: splits.test, shots }];
      const { predictions } = step(predict, ids, inputs, settings).outputs;
      const cut = step(truncation, ids, { ...inputs, predictions }, settings).outputs;
      return { system, test, predictions, ...cut, model: name, trainedOn, firstData, unsplit: crossTest !== undefined };
    });

  if (options.evaluateOnly) return test(name, [name], requireWeights(name, ready), protocol.findTrainingSet(options));
  const untuned = ready && config.baselines.untuned ? test(`${name}, untuned`, [name], ready) : [];
  const start = ready ?? options.scratch;
  const tuned = corpora.flatMap((corpus) => {
    if (corpus.testOnly || !start) return [];
    const subjects = [name, corpus.name];
    const { model, history } = fineTune(subjects, start, corpus.splits, {
      ...recipeFor(corpus.name),
      seed: config.seed,
    });
    return test(`${name} on ${corpus.name}`, subjects, model, corpus.name).map((cell) => ({ ...cell, history }));
  });
  return [...untuned, ...tuned];
}

function requireWeights(name: string, model: ModelWire | undefined): ModelWire {
  if (model) return model;
  const message = `models.${name} is new and is never trained, so it has learnt nothing. Give it data with trainOn.`;
  throw new InputError({ message });
}

export function runGrid(corpora: readonly Corpus[], grid: Grid, config: Config): readonly Cell[] {
  const [pivot, { protocol }] = [createPivot(grid.translators, config), grid];
  return checkSystemNames([
    ...corpora.flatMap((corpus) => runBaselines(corpus, config)),
    ...Object.entries(config.models).flatMap(([name, options]) => {
      const [through, met] = [options.pivot, corpora.filter((corpus) => protocol.isTestedOn(options, corpus.name))];
      checkServing(name, options);
      if (options.endpoint !== undefined) return runServed(name, options, met, config);
      if (through === undefined) return runModel(name, options, met, grid, config);
      const { model: ready, firstData } = prepareModel(name, options, config);
      const model = requireWeights(name, ready);
      return met.map((corpus) => {
        const language = corpus.language ?? protocol.findLanguage(corpus.name);
        return { ...pivot({ name, options, model, through }, { ...corpus, language }), firstData };
      });
    }),
    ...corpora.flatMap((corpus) => runOwnSystems(corpus, config)),
    ...corpora.flatMap((corpus) => takeOutside(corpus, config)),
    ...corpora.flatMap((corpus) => runOracles(corpus, config)),
  ]);
}
