/** The last step of every built-in pipeline. */
import * as Record from "effect/Record";
import type { Config } from "../config/settings.ts";
import { datasetOf } from "../engine/graph/identity.ts";
import { type Output, type Pipeline, type Step, step } from "../engine/graph/pipeline.ts";
import { bestLeadName } from "../schemas/choices.ts";
import { InputError } from "../schemas/errors.ts";
import type { ReinforcementPoint } from "../schemas/rewriting.ts";
import type { TrainingPoint } from "../schemas/statistics.ts";
import { suggest } from "../schemas/suggestions.ts";
import { revisionOf } from "../stages/report/models.ts";
import type { Comparison, Quote } from "../stages/report/published.ts";
import { report } from "../stages/report/stage.ts";
import type { MetricColumns } from "../stages/report/systems.ts";
import { auditCorpus, createMeasurer, listMetrics } from "./analysis.ts";
import { findCaps, traceModel } from "./lineage.ts";
import type { AuditedCorpus, Cell, Corpus, MeasuredCell, Table } from "./parts.ts";

export interface ScoreTable<Row extends Cell = Cell> {
  readonly title: string;
  readonly cells: readonly Row[];
  readonly published?: Quote;
  /** A second view of another table: it is folded, and left out of the terminal's summary. */
  readonly reportOnly?: boolean;
  /** Asks for the columns of Bae et al., in this measure. */
  readonly averaged?: "f" | "recall";
}

export interface Contents<Row extends Cell = Cell> {
  /** Experiments that were left out, and why. */
  readonly skipped?: readonly string[];
  /** By system, beside those of the tables' cells. */
  readonly histories?: Readonly<Record<string, Table<TrainingPoint>>>;
  readonly rewards?: Readonly<Record<string, Table<ReinforcementPoint>>>;
  /** Wanted for their own outputs. */
  readonly steps?: readonly Step[];
  readonly tables?: readonly ScoreTable<Row>[];
  readonly comparison?: Comparison;
  readonly statistics?: Quote;
  readonly topics?: Quote;
}

export interface MeasuredContents extends Contents<MeasuredCell> {
  readonly metrics: MetricColumns;
}

/** A pipeline that ends in the built-in report, with what that was made from. */
export interface Experiment extends Pipeline {
  readonly report: Output;
  readonly corpora: readonly AuditedCorpus[];
  readonly contents: MeasuredContents;
}

export const isExperiment = (pipeline: Pipeline): pipeline is Experiment =>
  "contents" in pipeline && pipeline.report !== undefined;

/** Refuses a `report.against` that names no row. Call it on a sweep once that is joined, since only then are rows named. */
export function checkAgainst({ contents: { tables = [] } }: Experiment, { report: { against } }: Config): void {
  const names = [
    ...new Set(tables.flatMap(({ cells }) => cells.flatMap(({ system, family }) => [system, family ?? system]))),
  ];
  if (against === null || names.length === 0 || names.includes(against)) return;
  const hint =
    against.startsWith("lead") && names.includes(bestLeadName)
      ? ` The lead-k that is best on validation is ${bestLeadName}.`
      : "";
  throw new InputError({
    message: `report.against is "${against}", which is no system here. ${suggest(against, names)}${hint}`,
  });
}

const byStep = <O extends Output>(outputs: readonly O[]): Record<string, O> =>
  Object.fromEntries(outputs.map((output) => [output.step.id, output]));

/** A row for each model, or for each way in which it is run. */
function describeModels(cells: readonly Cell[], { histories, rewards }: Contents) {
  const traced = [
    ...cells.flatMap(({ model, system, predictions }) =>
      model ? { name: system, ...traceModel(predictions.step) } : [],
    ),
    ...Object.entries({ ...histories, ...rewards }).map(([name, { step }]) => ({ name, ...traceModel(step) })),
  ];
  const rows = [...Map.groupBy(traced, ({ name, recipe }) => [name, ...recipe].join()).values()].map(([row]) => row);
  const sources = [...new Set(rows.flatMap(({ checkpoints }) => checkpoints))];
  return {
    models: rows.map((row) => ({ ...row, checkpoints: row.checkpoints.map((each) => String(sources.indexOf(each))) })),
    revisions: Object.fromEntries(sources.map(revisionOf).entries()),
  };
}

function describeRow(cell: MeasuredCell) {
  const isReadyMade = cell.model !== undefined && !cell.history;
  return {
    ...cell,
    name: cell.system,
    role: isReadyMade ? "external" : cell.role,
    scores: cell.scores.step.id,
    metrics: Record.map(cell.metrics, ({ pairs }) => pairs.step.id),
    caps: findCaps(cell.scores.step).map(({ step }) => step.id),
    articles: cell.articles?.step.id,
    firstData: cell.firstData?.name,
  };
}

/** Makes the report's step and no other, so that a sweep can call it on the steps that it has joined. */
export function reportOn(config: Config, corpora: readonly AuditedCorpus[], contents: MeasuredContents): Experiment {
  const tables = (contents.tables ?? []).filter(({ cells }) => cells.length > 0);
  const cells = tables.flatMap(({ cells }) => cells);
  const byCorpus = <T>(pick: (corpus: Corpus) => T) => Object.fromEntries(corpora.map((c) => [c.name, pick(c)]));
  const byCell = <T>(pick: (cell: MeasuredCell) => T | undefined): Record<string, T> =>
    Object.fromEntries(
      cells.flatMap((cell) => [pick(cell)].flatMap((each) => (each ? [[cell.scores.step.id, each]] : []))),
    );
  const tested = corpora.filter(({ name }) => cells.some(({ test }) => test === name));
  const measured = cells.flatMap(({ metrics }) => Object.values(metrics));
  const audits = corpora.flatMap(({ name, audits }) => audits.map((each) => ({ ...each, test: name })));
  const { models, revisions } = describeModels(cells, contents);
  const inputs = {
    summaries: byCorpus(({ figures }) => figures.summary),
    topics: byCorpus(({ figures }) => figures.topics),
    drops: byCorpus(({ figures }) => figures.drops),
    dropExamples: byCorpus(({ figures }) => figures.dropExamples),
    distributions: byCorpus(({ figures }) => figures.distributions),
    leaks: byStep(audits.map(({ leaks }) => leaks)),
    published: Object.fromEntries(audits.map(({ test, published }) => [test, published])),
    tests: Object.fromEntries(tested.map(({ name, splits }) => [name, splits.test])),
    scores: byCell(({ scores }) => scores),
    unicode: byCell(({ unicode }) => unicode),
    predictions: byCell(({ predictions }) => predictions),
    values: byStep(measured.map(({ pairs }) => pairs)),
    means: byStep(measured.flatMap(({ means }) => means ?? [])),
    sentences: byStep(measured.flatMap(({ sentences }) => sentences ?? [])),
    truncations: byCell(({ truncation }) => truncation),
    leads: byCell(({ lead }) => lead),
    caps: byStep(cells.flatMap(({ scores }) => findCaps(scores.step))),
    articles: byStep(cells.flatMap(({ articles }) => articles ?? [])),
    revisions,
    histories: {
      ...Object.fromEntries(cells.flatMap(({ system, history }) => (history ? [[system, history]] : []))),
      ...contents.histories,
    },
    rewards: contents.rewards ?? {},
  };
  const written = step(report, [], inputs, {
    ...contents,
    ...config.report,
    resamples: config.rouge.resamples,
    seed: config.seed,
    notes: config.report.note === null ? [] : [config.report.note],
    skipped: contents.skipped ?? [],
    models,
    capped: Record.map(inputs.caps, ({ step }) => datasetOf(step.identity) as string),
    audits: audits.map((each) => ({ ...each, leaks: each.leaks.step.id })),
    datasets: corpora.map(({ name }) => name),
    tables: tables.map((table) => ({ ...table, rows: table.cells.map(describeRow) })),
  });
  return { steps: [...(contents.steps ?? []), written], report: written.outputs.report, corpora, contents };
}

/**
 * Ends a pipeline: audits the datasets, scores the tables' systems in every metric, and reports on them. What comes
 * from another `Experiment` keeps the steps that it has.
 */
export function buildReport(
  config: Config,
  corpora: readonly (Corpus | AuditedCorpus)[],
  contents: Contents = {},
): Experiment {
  const metrics = listMetrics(config);
  const measure = createMeasurer(corpora, metrics, config);
  const firstData = (contents.tables ?? []).flatMap(({ cells }) => cells.flatMap(({ firstData }) => firstData ?? []));
  const trained = [...corpora.filter(({ testOnly }) => !testOnly), ...new Set(firstData)];
  return reportOn(
    config,
    corpora.map((corpus) => ("audits" in corpus ? corpus : auditCorpus(corpus, trained, config))),
    {
      ...contents,
      metrics: metrics.map(({ part: { name, columns } }) => ({ name, columns })),
      tables: contents.tables?.map((table) => ({ ...table, cells: table.cells.map(measure) })),
    },
  );
}
