/** `datasets`: each corpus is read, translated if need be, filtered, split, and measured. */
import * as Record from "effect/Record";
import type { Config, DatasetConfig } from "../config/settings.ts";
import { step } from "../engine/graph/pipeline.ts";
import { InputError } from "../schemas/errors.ts";
import type { Pair } from "../schemas/pair.ts";
import { filter } from "../stages/datasets/filter.ts";
import { measure } from "../stages/datasets/measure.ts";
import { fingerprint } from "../stages/datasets/split/fingerprint.ts";
import { split } from "../stages/datasets/split/stage.ts";
import { statistics } from "../stages/datasets/statistics.ts";
import { subset } from "../stages/datasets/subset.ts";
import { translate } from "../stages/datasets/translate/stage.ts";
import { applyOwnFilters } from "./extensions.ts";
import { readOrigin } from "./origins.ts";
import type { Corpus, Table } from "./parts.ts";
import { buildReport, type Contents, type Experiment } from "./report.ts";
import { createTranslators, type Translators } from "./systems/translators.ts";

function translateRows(
  name: string,
  rows: Table<Pair>,
  dataset: DatasetConfig,
  translators: Translators,
  config: Config,
) {
  const { language, translateTo } = dataset;
  if (!translateTo || translateTo === language) return undefined;
  if (!language) {
    throw new InputError({
      message: `datasets.${name}.translateTo needs the language to translate from. Set datasets.${name}.language.`,
    });
  }
  const { model, settings } = translators(language, translateTo);
  const flagged = config.translate.flagged ?? (config.asPublished ? "keep" : "reject");
  return step(translate, [name], { model, pairs: rows }, { ...settings, fields: "both", flagged }).outputs;
}

function buildCorpus(name: string, dataset: DatasetConfig, translators: Translators, config: Config): Corpus {
  const { testOnly = false } = dataset;
  const read = readOrigin(name, dataset, config);
  const choice = dataset.sample && { maxRows: dataset.sample, setting: `datasets.${name}.sample`, seed: config.seed };
  const { pairs } = choice ? step(subset, [name], read, choice).outputs : read;
  const translated = translateRows(name, pairs, dataset, translators, config);

  const { enabled, threshold } = { ...config.filter, ...dataset.filter };
  const filtered = step(
    filter,
    [name],
    { rows: translated?.pairs ?? pairs },
    { enabled: enabled ?? read.filtered, threshold },
  ).outputs;

  const own = applyOwnFilters(name, filtered.kept, config);

  const { fingerprints } = step(fingerprint, [name], { rows: own.kept }, {}).outputs;
  const mayDrop = choice || (enabled ?? read.filtered) || own.kept !== filtered.kept;
  const before = translated ? translated.pairs : read.pairs;
  const unfiltered =
    mayDrop && read.mayBePublished
      ? step(fingerprint, ["unfiltered", name], { rows: before }, { onlyPublished: true }).outputs
      : undefined;
  const rule = { ...config.split, ...read.rule, ...dataset.split, testOnly };
  const { cleared, ...splits } = step(
    split,
    [name],
    { pairs: own.kept, fingerprints, assigned: read.assigned ?? {} },
    rule,
  ).outputs;

  const measured = step(measure, [name], { rows: own.kept }, {}).outputs;
  const rejected = {
    ingest: read.rejected,
    ...(translated && { translate: translated.rejected }),
    filter: filtered.rejected,
    ...own.rejected,
    split: splits.rejected,
  };
  const figures = step(statistics, [name], { ...splits, ...measured, dropped: splits.rejected, rejected }, {}).outputs;
  return {
    name,
    testOnly,
    language: dataset.translateTo ?? dataset.language,
    splits,
    uncapped: splits,
    fingerprints,
    unfiltered: unfiltered?.fingerprints,
    cleared,
    figures,
  };
}

export function buildCorpora(config: Config, translators: Translators): Corpus[] {
  return Object.entries(config.datasets).map(([name, dataset]) => buildCorpus(name, dataset, translators, config));
}

/** The settings, with only the datasets that a pipeline uses. */
export function keepUsed(config: Config, pipeline: NonNullable<DatasetConfig["usedBy"]>[number]): Config {
  return { ...config, datasets: Record.filter(config.datasets, ({ usedBy }) => usedBy?.includes(pipeline) ?? true) };
}

/** `quotes` are published figures to show beside ours. */
export function datasets(config: Config, quotes: Pick<Contents, "statistics" | "topics">): Experiment {
  return buildReport(config, buildCorpora(config, createTranslators(config)), quotes);
}
