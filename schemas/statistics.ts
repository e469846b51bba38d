/** What is measured of a dataset and of a training run. */
import * as Schema from "effect/Schema";
import { Int32s } from "./columns.ts";
import { Rejected } from "./pair.ts";

const Mean = Schema.NullOr(Schema.Finite);

/** Of one pair, or as means over a dataset. docs/scoring.md defines each. */
export const Measures = Schema.Struct({
  sourceWords: Mean,
  targetWords: Mean,
  sourceSentences: Mean,
  targetSentences: Mean,
  novel1: Mean,
  novel2: Mean,
  novel3: Mean,
  coverage: Mean,
  density: Mean,
  compression: Mean,
});
export type Measures = typeof Measures.Type;

export const PairMeasures = Schema.Struct({ id: Schema.String, ...Measures.fields });

/** The words of some articles and of their summaries. Each is four numbers: two hashes, its length, and how often it occurs. */
export const WordLists = Schema.Struct({ source: Int32s, target: Int32s });
export type WordLists = typeof WordLists.Type;

export const DatasetSummary = Schema.Struct({
  train: Schema.Int,
  validation: Schema.Int,
  test: Schema.Int,
  sourceVocabulary: Schema.Int,
  targetVocabulary: Schema.Int,
  ...Measures.fields,
});
export type DatasetSummary = typeof DatasetSummary.Type;

/** How many rows have a topic, or were dropped for a reason. */
export const Tally = Schema.Struct({ name: Schema.String, rows: Schema.Int });
export type Tally = typeof Tally.Type;

/** How many pairs have a value of a measure, cut to three significant digits. */
export const Distribution = Schema.Struct({ measure: Schema.String, value: Schema.Finite, rows: Schema.Int });
export type Distribution = typeof Distribution.Type;

/** A dropped row, with its texts cut short. */
export const DropExample = Rejected;
export type DropExample = Rejected;

export const TrainingPoint = Schema.Struct({
  step: Schema.Int,
  epoch: Schema.Finite,
  trainLoss: Mean,
  validationLoss: Mean,
  learningRate: Schema.Finite,
});
export type TrainingPoint = typeof TrainingPoint.Type;
