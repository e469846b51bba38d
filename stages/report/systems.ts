/** All that the report knows of one system on one test set. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { many, type Reader, table } from "../../engine/ports.ts";
import type { Problem } from "../../schemas/errors.ts";
import { BertScore, Grounding, PairScores, Prediction, Score } from "../../schemas/prediction.ts";

/** Each is under the id of the stage that scored the system. */
export const systemInputs = {
  scores: many(table(Score)),
  pairScores: many(table(PairScores)),
  predictions: many(table(Prediction)),
  grounding: many(table(Grounding)),
  bertScores: many(table(BertScore)),
};

export const SystemRow = Schema.Struct({
  name: Schema.String,
  scores: Schema.String,
  test: Schema.String,
  trainedOn: Schema.optional(Schema.String),
  /** Its name without its seed. */
  family: Schema.optional(Schema.String),
});

export interface System extends Omit<typeof SystemRow.Type, "scores"> {
  readonly stage: string;
  readonly scores: readonly Score[];
  readonly pairs: ReadonlyMap<string, PairScores>;
  readonly predictions: ReadonlyMap<string, Prediction & { readonly sentences?: readonly number[] }>;
  readonly grounding?: Grounding;
  readonly bertScore?: BertScore;
}

const byId = <Row extends { id: string }>(rows: readonly Row[]): Map<string, Row> =>
  new Map(rows.map((row) => [row.id, row]));

export const readSystem = Effect.fnUntraced(function* (
  inputs: { readonly [Name in keyof typeof systemInputs]: Reader<(typeof systemInputs)[Name]> },
  row: typeof SystemRow.Type,
): Effect.fn.Return<System, Problem> {
  const { scores: stage } = row;
  return {
    ...row,
    stage,
    scores: yield* inputs.scores[stage].all,
    pairs: byId(yield* inputs.pairScores[stage].all),
    predictions: byId(yield* inputs.predictions[stage].all),
    grounding: (yield* inputs.grounding[stage].all)[0],
    bertScore: inputs.bertScores[stage] && (yield* inputs.bertScores[stage].all)[0],
  };
});
