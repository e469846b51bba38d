/** What the pipelines hand to each other: datasets with their splits, and the cells of the score tables. */
import type { Output } from "../engine/graph/pipeline.ts";
import type { TablePort } from "../engine/graph/ports.ts";
import type { LeadChoice, PublishedTest } from "../schemas/choices.ts";
import type { Clearance, Fingerprint, Leak, Pair, SplitName } from "../schemas/pair.ts";
import type { PairScores, Prediction, Score } from "../schemas/prediction.ts";
import type { Article } from "../schemas/rewriting.ts";
import type { DatasetSummary, Distribution, DropExample, Tally, TrainingPoint } from "../schemas/statistics.ts";
import type { Truncation } from "../schemas/truncation.ts";
import type { MetricOutputs } from "../stages/metrics/metric.ts";

export type Table<Row> = Output<TablePort<Row>>;

export interface Corpus {
  readonly name: string;
  readonly testOnly: boolean;
  /** Unknown where each row has its own. */
  readonly language: string | undefined;
  readonly splits: Readonly<Record<SplitName, Table<Pair>>>;
  /** The same before `maxRows`. */
  readonly uncapped: Corpus["splits"];
  readonly fingerprints: Table<Fingerprint>;
  /** Those of the rows with a published split, before `sample` and the filters, where these may drop some. */
  readonly unfiltered?: Table<Fingerprint>;
  readonly cleared: Table<Clearance>;
  readonly figures: {
    readonly summary: Table<DatasetSummary>;
    readonly topics: Table<Tally>;
    readonly drops: Table<Tally>;
    readonly dropExamples: Table<DropExample>;
    readonly distributions: Table<Distribution>;
  };
}

/** What an audit searches for a test set's articles. */
export type SeenData = Pick<Corpus, "name" | "uncapped" | "fingerprints" | "unfiltered">;

export interface AuditedCorpus extends Corpus {
  /** One, unless a sweep has several versions of what its test set was checked against. */
  readonly audits: readonly {
    readonly leaks: Table<Leak>;
    readonly published: Table<PublishedTest>;
    /** The datasets that it searched, each with the name that the report shows. */
    readonly searched: Readonly<Record<string, string>>;
  }[];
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
  /** Its `trainOn` file. */
  readonly firstData?: SeenData;
  /** An oracle sees the reference. An external system was made elsewhere, as are the models that have no `history`. */
  readonly role?: "oracle" | "external";
  readonly history?: Table<TrainingPoint>;
  readonly truncation?: Table<Truncation>;
  /** The test set as an extractor reads it. */
  readonly articles?: Table<Article>;
  readonly lead?: Table<LeadChoice>;
  /** Scored without looking for sentence ends. */
  readonly unsplit?: boolean;
}

/** With its ROUGE, whose settings each table chooses. */
export interface ScoredCell extends Cell {
  readonly scores: Table<Score>;
  readonly unicode: Table<Score>;
  readonly pairScores: Table<PairScores>;
}

/** With every metric, by name. */
export interface MeasuredCell extends ScoredCell {
  readonly metrics: Readonly<Record<string, MetricOutputs>>;
  /** In a sweep over seeds, its name without the seed. */
  readonly family?: string;
}

/** Memoizes a function that makes steps, since two steps with one id are refused. */
export function once<Key, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new Map<Key, Value>();
  return (key) => made.get(key) ?? (made.set(key, make(key)).get(key) as Value);
}
