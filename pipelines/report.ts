/** The last step of every built-in pipeline. */
import { type Pipeline, type Step, step } from "../engine/pipeline.ts";
import { splitNames } from "../schemas/pair.ts";
import type { ReinforcementPoint } from "../schemas/rewriting.ts";
import type { TrainingPoint } from "../schemas/statistics.ts";
import type { Comparison, Quote } from "../stages/report/published.ts";
import { report } from "../stages/report/stage.ts";
import type { Config } from "./config.ts";
import type { Corpus, ScoredCell, Table } from "./parts.ts";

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

export function reportOn(config: Config, corpora: readonly Corpus[], contents: Contents = {}): Pipeline {
  const tables = (contents.tables ?? []).filter(({ cells }) => cells.length > 0);
  const cells = tables.flatMap(({ cells }) => cells);
  const byCorpus = <T>(pick: (corpus: Corpus) => T) => Object.fromEntries(corpora.map((c) => [c.name, pick(c)]));
  const inputs = {
    summaries: byCorpus(({ figures }) => figures.summary),
    topics: byCorpus(({ figures }) => figures.topics),
    drops: byCorpus(({ figures }) => figures.drops),
    scores: Object.fromEntries(cells.map(({ scores }) => [scores.step.id, scores])),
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
    title: config.report.title,
    notes: [config.report.note, capped, ...(contents.notes ?? [])].filter((note) => typeof note === "string"),
    datasets: corpora.map(({ name }) => name),
    tables: tables.map((table) => ({
      ...table,
      rows: table.cells.map(({ system, scores }) => ({ name: system, scores: scores.step.id })),
    })),
  });
  return { steps: [...(contents.steps ?? []), written], report: written.outputs.report };
}
