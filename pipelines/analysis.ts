/** The steps that judge a pipeline's work: every metric of each system, and the audit of each test set for leaks. */
import { listParts } from "../config/extensions.ts";
import type { Config } from "../config/settings.ts";
import { step } from "../engine/graph/pipeline.ts";
import { InputError } from "../schemas/errors.ts";
import { suggest } from "../schemas/suggestions.ts";
import { audit } from "../stages/datasets/audit.ts";
import { chooseMetrics, readSettings } from "../stages/metrics/catalogue.ts";
import type { Metric, MetricOutputs } from "../stages/metrics/metric.ts";
import { rougeMetric } from "../stages/metrics/rouge.ts";
import type { AuditedCorpus, Cell, Corpus, MeasuredCell, ScoredCell, SeenData } from "./parts.ts";

interface ChosenMetric {
  readonly part: Metric;
  readonly settings: object;
}

/** A system from elsewhere may have learnt from the rows that a cap keeps from ours, so those are searched too. */
export function auditCorpus(test: Corpus, trained: readonly SeenData[], config: Config): AuditedCorpus {
  const byName = <T>(pick: (data: SeenData) => T) => Object.fromEntries(trained.map((each) => [each.name, pick(each)]));
  const inputs = {
    test: test.splits.test,
    own: test.fingerprints,
    ownUnfiltered: test.unfiltered ?? test.fingerprints,
    cleared: test.cleared,
    training: byName(({ uncapped }) => uncapped.train),
    validation: byName(({ uncapped }) => uncapped.validation),
    fingerprints: byName(({ fingerprints }) => fingerprints),
    unfiltered: Object.fromEntries(trained.flatMap(({ name, unfiltered }) => (unfiltered ? [[name, unfiltered]] : []))),
  };
  const { outputs } = step(audit, [test.name], inputs, { ...config.audit, dataset: test.name }, { shards: 1 });
  return { ...test, audits: [{ ...outputs, searched: byName(({ name }) => name) }] };
}

/** The built-in metrics that the config chooses, and then the user's. Every table needs ROUGE. */
export function listMetrics(config: Config): ChosenMetric[] {
  const own = listParts<Metric>(config, "metric");
  const names = ["rouge", ...config.metrics, ...(config.bertScore.enabled ? ["bertScore"] : [])];
  const parts = own.map(({ part }) => part);
  const all = [
    ...chooseMetrics(names, parts, "metrics").map((part) => ({ part, settings: readSettings(part, config) })),
    ...own,
  ];
  const headings = [
    "System",
    "Words",
    "Tokens",
    ...all.flatMap(({ part }) => part.columns.map(({ heading }) => heading)),
  ];
  const twice = headings.find((heading, at) => headings.indexOf(heading) < at);
  if (twice)
    throw new InputError({ message: `The tables already have a column named ${twice}. Rename your metric's.` });
  return all;
}

/** Gives each cell its ROUGE. `other` scores them a second way, in steps such as `evaluate:unicode:…`. */
export function scoreCells(
  cells: readonly Cell[],
  config: Config,
  other?: { readonly name: string; readonly rouge: Partial<Config["rouge"]> },
): ScoredCell[] {
  return cells.map((cell) => {
    const { predictions, model, unsplit } = cell;
    const { stage, subjects } = predictions.step.identity;
    const named = [...(other ? [other.name] : []), ...(model === undefined ? [stage] : []), ...subjects];
    const { scores, unicode, pairs } = rougeMetric.wire(
      { subjects: named, predictions, seed: config.seed },
      { ...config.rouge, ...other?.rouge, splitSentences: !unsplit },
    );
    return { ...cell, scores, unicode, pairScores: pairs };
  });
}

/** Gives a cell whichever metrics it lacks. Each step is made once, however many tables show its predictions. */
export function createMeasurer(corpora: readonly Corpus[], metrics: readonly ChosenMetric[], config: Config) {
  const known = new Map<Cell["predictions"], Partial<MeasuredCell>>();
  return (cell: Cell & Partial<MeasuredCell>): MeasuredCell => {
    const { system, test, predictions } = cell;
    const corpus = corpora.find(({ name }) => name === test);
    if (!corpus) {
      const hint = suggest(
        String(test),
        corpora.map(({ name }) => name),
      );
      throw new InputError({ message: `${system} is tested on ${test}, which is no dataset of the report. ${hint}` });
    }
    const twin = known.get(predictions);
    const { scores, unicode, pairScores } =
      [cell, twin].find((each): each is ScoredCell => !!each?.scores) ?? scoreCells([cell], config)[0];
    const made: Record<string, MetricOutputs> = { ...twin?.metrics, ...cell.metrics, rouge: { pairs: pairScores } };
    const { stage, subjects } = predictions.step.identity;
    const input = {
      subjects: stage === "predict" ? subjects : [stage, ...subjects],
      predictions,
      pairs: corpus.splits.test,
      language: corpus.language,
      seed: config.seed,
    };
    for (const { part, settings } of metrics) {
      if (Object.hasOwn(made, part.name)) continue;
      const { pairs, means, sentences } = part.wire(input, settings);
      made[part.name] = { pairs, means, sentences };
    }
    const measured = { ...cell, scores, unicode, pairScores, metrics: made };
    known.set(predictions, measured);
    return measured;
  };
}
