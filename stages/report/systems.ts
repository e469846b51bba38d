/** All that the report knows of one system on one test set. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { many, type Reader, table } from "../../engine/graph/ports.ts";
import { whole } from "../../formats/tables/numbers.ts";
import { LeadChoice, type PublishedTest, RowCap } from "../../schemas/choices.ts";
import { type Problem, WorkError } from "../../schemas/errors.ts";
import { CheckedSentence, Means, MetricColumn, PairValues, splitValues, type Values } from "../../schemas/metric.ts";
import type { Leak } from "../../schemas/pair.ts";
import { Prediction, Score } from "../../schemas/prediction.ts";
import { Article } from "../../schemas/rewriting.ts";
import { Truncation } from "../../schemas/truncation.ts";

export const systemInputs = {
  /** These under the id of the step that gave the system its ROUGE. */
  scores: many(table(Score)),
  unicode: many(table(Score)),
  predictions: many(table(Prediction)),
  truncations: many(table(Truncation)),
  leads: many(table(LeadChoice)),
  /** These under the id of the step that made them, since systems share them. */
  values: many(table(PairValues)),
  means: many(table(Means)),
  sentences: many(table(CheckedSentence)),
  caps: many(table(RowCap)),
  articles: many(table(Article)),
};
type Inputs = { readonly [Name in keyof typeof systemInputs]: Reader<(typeof systemInputs)[Name]> };

export const systemSettings = Schema.Struct({
  /** In the order of their columns. */
  metrics: Schema.Array(Schema.Struct({ name: Schema.String, columns: Schema.Array(MetricColumn) })),
  /** The dataset of each member of `caps`. */
  capped: Schema.Record(Schema.String, Schema.String),
});
export type MetricColumns = (typeof systemSettings.Type)["metrics"];

export const SystemRow = Schema.Struct({
  name: Schema.String,
  scores: Schema.String,
  /** By a metric's name, the member of `values` and `means`. */
  metrics: Schema.Record(Schema.String, Schema.String),
  test: Schema.String,
  trainedOn: Schema.optional(Schema.String),
  /** The name under which its `trainOn` file was audited. */
  firstData: Schema.optional(Schema.String),
  /** An oracle sees the reference. An external system was made elsewhere, perhaps from any of the datasets. */
  role: Schema.optional(Schema.Literals(["oracle", "external"])),
  /** Its name without its seed. */
  family: Schema.optional(Schema.String),
  caps: Schema.Array(Schema.String),
  articles: Schema.optional(Schema.String),
});
type SystemRow = typeof SystemRow.Type;

/** What one metric said of one system. */
export interface Measured {
  /** The step that said it. */
  readonly stage: string;
  /** By the key of the column. */
  readonly values: ReadonlyMap<string, Values>;
  readonly signature?: string;
  /** By the pair's id. */
  readonly sentences?: ReadonlyMap<string, readonly CheckedSentence[]>;
}

export interface Cut {
  readonly share: number;
  /** Such as "512 tokens". */
  readonly limit: string;
}

export interface System extends Omit<SystemRow, "scores" | "metrics" | "caps" | "articles"> {
  readonly stage: string;
  /** What `report.against` may call it. */
  readonly aliases: readonly string[];
  /** ROUGE over the test set. */
  readonly scores: readonly Score[];
  /** Empty, unless `scores` read text outside English as if it were English. */
  readonly unicode: readonly Score[];
  /** By name, ROUGE among them. */
  readonly metrics: ReadonlyMap<string, Measured>;
  readonly predictions: ReadonlyMap<string, Prediction & { readonly sentences?: readonly number[] }>;
  readonly lead?: LeadChoice;
  readonly caps: readonly (RowCap & { readonly dataset: string })[];
  /** From the datasets that it may have learnt from. */
  readonly leaks: readonly Leak[];
  readonly inputsCut?: Cut;
  readonly outputsCut?: Cut;
  readonly published?: PublishedTest;
  /** How many of its summaries. */
  readonly empty?: number;
  readonly refused?: number;
  readonly unwritable?: string;
}

export interface SystemTable {
  readonly title: string;
  readonly systems: readonly System[];
  readonly metrics: MetricColumns;
  /** Asks for the columns of Bae et al., in this measure. */
  readonly averaged?: "f" | "recall";
  /** What a reader must know of its figures. They go with every table that is made from it. */
  readonly notes: readonly string[];
}

const byId = <Row extends { id: string }>(rows: readonly Row[]): Map<string, Row> =>
  new Map(rows.map((row) => [row.id, row]));

function measureCuts(
  truncation: Truncation | undefined,
): Pick<System, "inputsCut" | "outputsCut" | "unwritable" | "empty" | "refused"> {
  if (!truncation?.pairs) return {};
  const { pairs, inputsCut, inputLimit, outputsCut, outputLimit, unwritable, empty, refused } = truncation;
  const cut = (count: number, limit: number | null): Cut => ({
    share: count / pairs,
    limit: limit === null ? "the server's limit" : `${whole(limit)} tokens`,
  });
  return {
    inputsCut: cut(inputsCut, inputLimit),
    outputsCut: cut(outputsCut, outputLimit),
    unwritable,
    empty,
    refused,
  };
}

function measureReach(articles: readonly Article[]): Cut | undefined {
  const cut = articles.filter(({ reach, sentences }) => reach < sentences.length);
  return articles.length > 0 ? { share: cut.length / articles.length, limit: "the extractor's window" } : undefined;
}

function chooseLeaks({ trainedOn, firstData, role, test }: SystemRow, leaks: readonly Leak[]): readonly Leak[] {
  if (role === "external" && trainedOn === undefined) return leaks;
  return leaks.filter(({ dataset }) => dataset === (trainedOn ?? test) || dataset === firstData);
}

/** `leaks` and `published` are by test set. */
export const openSystems = Effect.fnUntraced(function* (
  inputs: Inputs,
  { capped }: typeof systemSettings.Type,
  leaks: ReadonlyMap<string, readonly Leak[]>,
  published: ReadonlyMap<string, readonly PublishedTest[]>,
) {
  const measured = new Map<string, Measured>();
  for (const [id, { all }] of Object.entries(inputs.values)) {
    const [means] = inputs.means[id] ? yield* inputs.means[id].all : [];
    const sentences = inputs.sentences[id] && Map.groupBy(yield* inputs.sentences[id].all, (row) => row.id);
    measured.set(id, { stage: id, values: splitValues(yield* all), signature: means?.signature, sentences });
  }
  const reaches = new Map<string | undefined, Cut | undefined>();
  for (const [id, { all }] of Object.entries(inputs.articles)) reaches.set(id, measureReach(yield* all));

  return Effect.fnUntraced(function* (row: SystemRow): Effect.fn.Return<System, Problem> {
    const { scores: stage } = row;
    const caps = yield* Effect.forEach(row.caps, (id) =>
      Effect.map(inputs.caps[id].all, ([cap]) => ({ ...cap, dataset: capped[id] })),
    );
    const predictions = yield* inputs.predictions[stage].all;
    return {
      ...row,
      stage,
      aliases: [row.name],
      scores: yield* inputs.scores[stage].all,
      unicode: yield* inputs.unicode[stage].all,
      metrics: new Map(Object.entries(row.metrics).map(([name, id]) => [name, measured.get(id) as Measured])),
      predictions: byId(predictions),
      published: published.get(row.test)?.[0],
      empty: predictions.filter(({ prediction }) => prediction.trim() === "").length,
      lead: inputs.leads[stage] && (yield* inputs.leads[stage].all)[0],
      caps,
      leaks: chooseLeaks(row, leaks.get(row.test) ?? []),
      inputsCut: reaches.get(row.articles),
      ...measureCuts(inputs.truncations[stage] && (yield* inputs.truncations[stage].all)[0]),
    };
  });
});

/** A system's row for a test pair. Every system has one for each, so a gap is a fault and never a score of 0. */
export function findRow<Row>({ stage }: System, rows: ReadonlyMap<string, Row>, id: string): Row {
  const row = rows.get(id);
  if (row === undefined) throw new WorkError({ message: `${stage} has no row for the test pair ${id}.` });
  return row;
}

/** Undefined where the system lacks the metric, or the test set is empty. */
export const findValues = (system: System, metric: string, key: string): Values | undefined =>
  system.metrics.get(metric)?.values.get(key);

/** Its name without its seed. */
export const familyOf = ({ family, name }: System): string => family ?? name;

export const seedField = /(?<=\|seed:)[^|]*/;

/** Equal for scores that can be set against each other: a seed only draws the intervals. */
export const scoringOf = ({ scores }: System): string | undefined => scores[0]?.signature.replace(seedField, "");
