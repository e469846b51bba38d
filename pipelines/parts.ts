/** What the pipelines' recipes hand to each other. */
import type { Output } from "../engine/pipeline.ts";
import type { TablePort } from "../engine/ports.ts";
import type { Pair, SplitName } from "../schemas/pair.ts";
import type { Score } from "../schemas/prediction.ts";
import type { DatasetSummary, Tally, TrainingPoint } from "../schemas/statistics.ts";

export type Table<Row> = Output<TablePort<Row>>;

export interface Corpus {
  readonly name: string;
  readonly testOnly: boolean;
  readonly splits: Readonly<Record<SplitName, Table<Pair>>>;
  readonly figures: {
    readonly summary: Table<DatasetSummary>;
    readonly topics: Table<Tally>;
    readonly drops: Table<Tally>;
  };
}

/** A row of a score table. */
export interface Entry {
  readonly system: string;
  readonly dataset: string;
  readonly scores: Table<Score>;
  readonly history?: Table<TrainingPoint>;
}
