/** The rows of a dataset: an article with its summary, kept or rejected. */
import * as Schema from "effect/Schema";
import { Int32s } from "./columns.ts";

/** An ISO 639 code, the shortest that the language has: "ita" would silently lose Italian's stemmer. */
export const Language = Schema.String.check(
  Schema.isPattern(/^(?!ita|spa|esp|eng)[a-z]{2,3}$/, { expected: "a language code such as it, es, en or de" }),
);

export const splitNames = ["train", "validation", "test"] as const;
export const SplitName = Schema.Literals(splitNames);
export type SplitName = typeof SplitName.Type;

export const Pair = Schema.Struct({
  /** The given id, else the URL, else a hash of the content. Unique in its dataset. */
  id: Schema.String,
  source: Schema.String,
  target: Schema.String,
  language: Language,
  url: Schema.NullOr(Schema.String),
  title: Schema.NullOr(Schema.String),
  /** YYYY-MM-DD. */
  date: Schema.NullOr(Schema.String),
  topic: Schema.NullOr(Schema.String),
  /** The split that the dataset's publisher put the row in, if any. */
  split: Schema.NullOr(SplitName),
  /** What took the row from its web page; null for a row that came from a file. */
  extractor: Schema.NullOr(Schema.String),
});
export type Pair = typeof Pair.Type;

export const Rejected = Schema.Struct({
  id: Schema.String,
  /** A short fixed phrase, such as "empty target", that rows are counted by. */
  reason: Schema.String,
  /** What is particular to this row: its place in the file, the copied sentence, the row that it repeats. */
  detail: Schema.String,
  source: Schema.String,
  target: Schema.String,
});
export type Rejected = typeof Rejected.Type;

/** The split that a recipe or a published dataset gives a pair. */
export const Assignment = Schema.Struct({ pair: Schema.String, split: SplitName });
export type Assignment = typeof Assignment.Type;

/** The pairs' ids in the order in which they were read, which shards do not keep. */
export const RowOrder = Schema.Struct({ pair: Schema.String });

/** What rows are compared by, to find repeats and near duplicates. */
export const Fingerprint = Schema.Struct({
  id: Schema.String,
  date: Pair.fields.date,
  split: Pair.fields.split,
  /** Equal for rows with the same article and summary. */
  content: Schema.String,
  /** The article's MinHash signature. */
  signature: Int32s,
  /** A sample of the article's passages, by which its excerpts are found. */
  passages: Int32s,
});
export type Fingerprint = typeof Fingerprint.Type;

/** One row, or none: a split's word that another search of it would find no test row that leaks by this similarity or more. */
export const Clearance = Schema.Struct({ similarity: Schema.Finite });
export type Clearance = typeof Clearance.Type;

/** A test pair whose article nearly duplicates, contains or is part of the row `trainingId` in a split of `dataset`. */
export const Leak = Schema.Struct({
  id: Schema.String,
  dataset: Schema.String,
  split: Schema.Literals(["train", "validation"]),
  trainingId: Schema.String,
  similarity: Schema.Finite,
});
export type Leak = typeof Leak.Type;
