/** The last step of every built-in pipeline. */
import { type Pipeline, type Step, step } from "../engine/pipeline.ts";
import { splitNames } from "../schemas/pair.ts";
import type { ReinforcementPoint } from "../schemas/rewriting.ts";
import type { TrainingPoint } from "../schemas/statistics.ts";
import type { Comparison, Quote } from "../stages/report/published.ts";
import { report } from "../stages/report/stage.ts";
import { auditLeaks, measureCell } from "./analysis.ts";
import type { Config } from "./config.ts";
import { type Corpus, once, type ScoredCell, type Table } from "./parts.ts";

export interface ScoreTable {
  readonly title: string;
  readonly cells: readonly ScoredCell[];
  readonly published?: Quote;
  readonly reportOnly?: boolean;
  readonly averaged?: "f" | "recall";
}

export interface Contents {
  readonly notes?: readonly string[];
  /** By system, beside those of the tables' cells. */
  readonly histories?: Readonly<Record<string, Table<TrainingPoint>>>;
  readonly rewards?: Readonly<Record<string, Table<ReinforcementPoint>>>;
  /** Wanted for their own outputs. */
  readonly steps?: readonly Step[];
  readonly tables?: readonly ScoreTable[];
  readonly comparison?: Comparison;
  readonly statistics?: Quote;
  readonly topics?: Quote;
}

/** A pipeline that ends in the built-in report, with what that was made from. */
export interface Study extends Pipeline {
  readonly corpora: readonly Corpus[];
  readonly contents: Contents;
}

export const isStudy = (pipeline: Pipeline): pipeline is Study => "contents" in pipeline;

export function reportOn(config: Config, corpora: readonly Corpus[], contents: Contents = {}): Study {
  const tables = (contents.tables ?? []).filter(({ cells }) => cells.length > 0);
  const cells = tables.flatMap(({ cells }) => cells);
  const byCorpus = <T>(pick: (corpus: Corpus) => T) => Object.fromEntries(corpora.map((c) => [c.name, pick(c)]));
  const byCell = <T>(pick: (cell: ScoredCell) => T | undefined): Record<string, T> =>
    Object.fromEntries(
      cells.flatMap((cell) => [pick(cell)].flatMap((each) => (each ? [[cell.scores.step.id, each]] : []))),
    );
  const tested = corpora.filter(({ name }) => cells.some(({ test }) => test === name));
  const measure = once((predictions: ScoredCell["predictions"]) => {
    const cell = cells.find((each) => each.predictions === predictions) as ScoredCell;
    return measureCell(cell, tested.find(({ name }) => name === cell.test) as Corpus, config);
  });
  const inputs = {
    summaries: byCorpus(({ figures }) => figures.summary),
    topics: byCorpus(({ figures }) => figures.topics),
    drops: byCorpus(({ figures }) => figures.drops),
    dropExamples: byCorpus(({ figures }) => figures.dropExamples),
    distributions: byCorpus(({ figures }) => figures.distributions),
    leaks: byCorpus((corpus) => auditLeaks(corpus, corpora, config)),
    tests: Object.fromEntries(tested.map(({ name, splits }) => [name, splits.test])),
    scores: byCell(({ scores }) => scores),
    pairScores: byCell(({ pairScores }) => pairScores),
    predictions: byCell(({ predictions }) => predictions),
    grounding: byCell(({ predictions }) => measure(predictions).grounding),
    bertScores: byCell(({ predictions }) => measure(predictions).bertScore),
    histories: {
      ...Object.fromEntries(cells.flatMap(({ system, history }) => (history ? [[system, history]] : []))),
      ...contents.histories,
    },
    rewards: contents.rewards ?? {},
  };
  const caps = splitNames.flatMap((name) => (config.maxRows[name] ? `${config.maxRows[name]} ${name}` : []));
  const capped = cells.length > 0 && caps.length > 0 && `Systems use at most ${caps.join(", ")} pairs of a dataset.`;
  const written = step(report, [], inputs, {
    ...contents,
    ...config.report,
    resamples: config.rouge.resamples,
    seed: config.seed,
    notes: [config.report.note, capped, ...(contents.notes ?? [])].filter((note) => typeof note === "string"),
    datasets: corpora.map(({ name }) => name),
    tables: tables.map((table) => ({
      ...table,
      rows: table.cells.map((cell) => ({ ...cell, name: cell.system, scores: cell.scores.step.id })),
    })),
  });
  return { steps: [...(contents.steps ?? []), written], report: written.outputs.report, corpora, contents };
}
