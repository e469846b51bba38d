/** What the pipelines' recipes hand to each other. */
import type { Output } from "../engine/pipeline.ts";
import type { TablePort } from "../engine/ports.ts";
import type { Pair, SplitName } from "../schemas/pair.ts";
import type { Prediction, Score } from "../schemas/prediction.ts";
import type { DatasetSummary, Tally, TrainingPoint } from "../schemas/statistics.ts";

export type Table<Row> = Output<TablePort<Row>>;

export interface Corpus {
  readonly name: string;
  readonly testOnly: boolean;
  /** Unknown where each row has its own. */
  readonly language: string | undefined;
  readonly splits: Readonly<Record<SplitName, Table<Pair>>>;
  readonly figures: {
    readonly summary: Table<DatasetSummary>;
    readonly topics: Table<Tally>;
    readonly drops: Table<Tally>;
  };
}

/** One system's summaries of one test set. */
export interface Cell {
  readonly system: string;
  readonly test: string;
  readonly predictions: Table<Prediction>;
  /** The name under `models`, for a system that is one. */
  readonly model?: string;
  /** The dataset that it was fine-tuned on, here or by its publisher. */
  readonly trainedOn?: string;
  readonly history?: Table<TrainingPoint>;
  /** Scored without looking for sentence ends. */
  readonly unsplit?: boolean;
}

export interface ScoredCell extends Cell {
  readonly scores: Table<Score>;
}
