/** `finetune`: each model is trained on each corpus, and scored beside its untuned self, the baselines and the oracles. */
import { type Pipeline, step, type Wire } from "../engine/pipeline.ts";
import type { Pair, SplitName } from "../schemas/pair.ts";
import type { Prediction } from "../schemas/prediction.ts";
import { baseline } from "../stages/baseline/stage.ts";
import { evaluate } from "../stages/evaluate/stage.ts";
import { oracle } from "../stages/oracle/stage.ts";
import { predict } from "../stages/predict/stage.ts";
import { subset } from "../stages/subset/stage.ts";
import type { Model } from "../stages/train/ports.ts";
import { initialize } from "../stages/train/scratch.ts";
import { modelSource } from "../stages/train/source.ts";
import { train } from "../stages/train/stage.ts";
import { tokenize } from "../stages/train/tokenize.ts";
import type { Config, ModelConfig } from "./config.ts";
import { buildCorpora } from "./datasets.ts";
import type { Corpus, Entry, Table } from "./parts.ts";
import { reportOn } from "./report.ts";

function capRows(corpus: Corpus, { maxRows }: Config): Corpus {
  const cap = (name: SplitName): Table<Pair> => {
    const [pairs, limit] = [corpus.splits[name], maxRows[name]];
    if (limit === null) return pairs;
    return step(subset, [name, corpus.name], { pairs }, { maxRows: limit, setting: `maxRows.${name}` }).outputs.pairs;
  };
  return { ...corpus, splits: { train: cap("train"), validation: cap("validation"), test: cap("test") } };
}

/** The evaluation takes its subjects from the step that made the predictions. The last of them is the test set. */
function score(system: string, test: Corpus, predictions: Table<Prediction>, config: Config): Entry {
  const [stage, ...subjects] = predictions.step.id.split(":");
  const settings = { ...config.rouge, seed: config.seed };
  const { scores } = step(
    evaluate,
    stage === "predict" ? subjects : [stage, ...subjects],
    { predictions },
    settings,
  ).outputs;
  return { system, dataset: test.name, scores };
}

function scoreBaselines(corpus: Corpus, config: Config): Entry[] {
  const { lead, textRank } = config.baselines;
  const methods = [["lead", lead] as const, ["textrank", textRank] as const];
  return methods.flatMap(([method, sentences]) => {
    if (sentences === null) return [];
    const { predictions } = step(
      baseline,
      [method, corpus.name],
      { rows: corpus.splits.test },
      { method, sentences },
    ).outputs;
    return score(`${method}-${sentences}`, corpus, predictions, config);
  });
}

function scoreOracles(corpus: Corpus, config: Config): Entry[] {
  const { oracles, maxSentences, nodeBudget } = config.baselines;
  return [...new Set(oracles)].map((search) => {
    const settings = { search, ...config.rouge, ...(search === "combination" && { maxSentences, nodeBudget }) };
    const { predictions } = step(oracle, [search, corpus.name], { pairs: corpus.splits.test }, settings).outputs;
    return score(`oracle, ${search}`, corpus, predictions, config);
  });
}

function scoreModel(name: string, options: ModelConfig, corpora: readonly Corpus[], config: Config): Entry[] {
  const recipe = { ...config.train, ...options.train, seed: config.seed };
  const generation = { ...recipe, maxTokens: recipe.maxTargetTokens, ...config.generate, ...options.generate };
  const test = (system: string, subjects: string[], model: Wire<typeof Model>, corpus: Corpus): Entry => {
    const inputs = { model, pairs: corpus.splits.test };
    return score(
      system,
      corpus,
      step(predict, [...subjects, corpus.name], inputs, generation).outputs.predictions,
      config,
    );
  };

  const pretrained = options.source === undefined ? undefined : modelSource(options.source, options.revision);
  const untuned =
    pretrained && (options.evaluateOnly || config.baselines.untuned)
      ? corpora.map((corpus) => test(options.evaluateOnly ? name : `${name}, untuned`, [name], pretrained, corpus))
      : [];
  const tuned = corpora.flatMap((corpus) => {
    if (options.evaluateOnly || corpus.testOnly) return [];
    const subjects = [name, corpus.name];
    const shape = options.scratch && { ...options.scratch, seed: config.seed };
    const start = pretrained ?? (shape && step(initialize, subjects, corpus.splits, shape).outputs.model);
    if (!start) return [];
    const examples = step(tokenize, subjects, { model: start, ...corpus.splits }, recipe).outputs;
    const { model, history } = step(train, subjects, { model: start, ...examples }, recipe).outputs;
    const tests = corpora.filter((other) => other === corpus || other.testOnly);
    return tests.map((other) => ({ ...test(`${name} on ${corpus.name}`, subjects, model, other), history }));
  });
  return [...untuned, ...tuned];
}

export function finetune(config: Config): Pipeline {
  const corpora = buildCorpora(config).map((corpus) => capRows(corpus, config));
  return reportOn(config, corpora, [
    ...corpora.flatMap((corpus) => scoreBaselines(corpus, config)),
    ...Object.entries(config.models).flatMap(([name, model]) => scoreModel(name, model, corpora, config)),
    ...corpora.flatMap((corpus) => scoreOracles(corpus, config)),
  ]);
}
