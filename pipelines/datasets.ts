/** `datasets`: each corpus is read, filtered for abstractiveness, split, and measured. */
import { type Pipeline, step } from "../engine/pipeline.ts";
import { filter } from "../stages/filter/stage.ts";
import { fingerprint } from "../stages/split/fingerprint.ts";
import { split } from "../stages/split/stage.ts";
import { measure } from "../stages/statistics/measure.ts";
import { statistics } from "../stages/statistics/stage.ts";
import type { Config, DatasetConfig } from "./config.ts";
import { readOrigin } from "./origins.ts";
import type { Corpus } from "./parts.ts";
import { reportOn } from "./report.ts";

function buildCorpus(name: string, dataset: DatasetConfig, config: Config): Corpus {
  const { testOnly = false } = dataset;
  const read = readOrigin(name, dataset, config);

  const { enabled, threshold } = { ...config.filter, ...dataset.filter };
  const filtered = step(filter, [name], { rows: read.pairs }, { enabled: enabled ?? read.filtered, threshold }).outputs;

  const { fingerprints } = step(fingerprint, [name], { rows: filtered.kept }, {}).outputs;
  const rule = { ...config.split, ...read.rule, ...dataset.split, testOnly };
  const splits = step(
    split,
    [name],
    { pairs: filtered.kept, fingerprints, assigned: read.assigned ?? {} },
    rule,
  ).outputs;

  const { measures } = step(measure, [name], { rows: filtered.kept }, {}).outputs;
  const rejected = { ingest: read.rejected, filter: filtered.rejected, split: splits.rejected };
  const figures = step(statistics, [name], { ...splits, measures, rejected }, {}).outputs;
  return { name, testOnly, splits, figures };
}

export function buildCorpora(config: Config): Corpus[] {
  return Object.entries(config.datasets).map(([name, dataset]) => buildCorpus(name, dataset, config));
}

export function datasets(config: Config): Pipeline {
  return reportOn(config, buildCorpora(config));
}
