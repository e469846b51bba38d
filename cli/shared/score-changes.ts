/** A system's scores in two runs. A difference is given only over the test pairs that both scored, and that neither leaked. */
import * as Effect from "effect/Effect";
import type { Store } from "../../artifacts/store.ts";
import { listLineage, type Run, resultOf } from "../../engine/cache/records.ts";
import { datasetOf, type Identity } from "../../engine/graph/identity.ts";
import type { StepReport } from "../../engine/step-report.ts";
import { hasScores } from "../../formats/exports/kinds.ts";
import { readAll } from "../../formats/exports/provenance.ts";
import { dropNoise } from "../../formats/tables/numbers.ts";
import type { Problem } from "../../schemas/errors.ts";
import { type PairValues, splitValues } from "../../schemas/metric.ts";
import type { Leak } from "../../schemas/pair.ts";
import { hashReference, type Prediction } from "../../schemas/prediction.ts";
import { comparePaired, describeSample } from "../../text/significance.ts";

export interface ScoreChange {
  readonly stage: string;
  readonly metric: string;
  /** Over the shared pairs or, where there are none, over each run's own clean pairs. */
  readonly before: number | null;
  readonly after: number | null;
  readonly change: number | null;
  /** Of the paired bootstrap. */
  readonly p: number | null;
  /** How many pairs each run scored, and how many of them have this value in both. */
  readonly pairs: readonly (number | null)[];
  readonly shared: number;
  /** How many pairs are left out as leaked: of those that both runs have or, where there are none, of each run's own. */
  readonly leaked: number;
  /** False if a run left its audit out, or that is no longer stored. */
  readonly audited: boolean;
}

type Referenced = PairValues & { readonly reference?: string };
type Side = readonly [Run, StepReport | undefined];

/** Two variants of a step go together unless some setting is swept in both, and has another value. */
export const areAlike = (one: Identity, other: Identity): boolean =>
  Object.entries(one.sweep).every(([label, value]) => (other.sweep[label] ?? value) === value);

/** The ids that a run's audits found leaked into the test set that a step scores. */
const readLeaked = Effect.fnUntraced(function* (store: Store, run: Run, { identity: scored }: StepReport) {
  const audits = run.stages.filter(
    ({ identity }) =>
      identity.stage === "audit" && datasetOf(identity) === datasetOf(scored) && areAlike(identity, scored),
  );
  const tables = (yield* Effect.forEach(audits, (audit) => resultOf(store, audit))).flatMap(
    (result) => result?.outputs.leaks ?? [],
  );
  const rows = yield* Effect.forEach(tables, (table) => readAll<Leak>(store, table, ["id"]));
  return { leaked: new Set(rows.flat().map(({ id }) => id)), audited: tables.length === audits.length };
});

/**
 * BERTScore's rows, and the first release's, do not say which reference they are of. The ROUGE of the same predictions
 * may, and outlives `gc`. The predictions themselves do.
 */
const readReferences = Effect.fnUntraced(function* (store: Store, run: Run, { needs = [] }: StepReport) {
  const rouge = run.stages.find((each) => each.identity.stage === "evaluate" && each.needs?.[0] === needs[0]);
  const scores = (yield* resultOf(store, rouge))?.outputs.pairs;
  const scored = scores ? yield* readAll<Referenced>(store, scores) : [];
  if (scored[0]?.reference) return new Map(scored.map(({ id, reference }) => [id, reference]));
  const made = run.stages.find(({ id }) => id === needs[0]);
  const predictions = (yield* resultOf(store, made))?.outputs.predictions;
  const rows = predictions ? yield* readAll<Prediction>(store, predictions, ["id", "target"]) : [];
  return new Map(rows.map(({ id, target }) => [id, hashReference(target)]));
});

/** Null for a run without the step, and undefined where the scores are no longer stored. */
const readScores = Effect.fnUntraced(function* (store: Store, [run, stage]: Side) {
  if (!stage) return null;
  const result = yield* resultOf(store, stage);
  if (!result) return undefined;
  if (!hasScores(result)) return null;
  const rows = yield* readAll<Referenced>(store, result.outputs.pairs);
  const references = rows[0]?.reference ? undefined : yield* readReferences(store, run, stage);
  const split = listLineage(run, stage.id).find(({ identity }) => identity.stage === "split");
  return {
    ...(yield* readLeaked(store, run, stage)),
    rows: rows
      .map((row) => ({ ...row, reference: row.reference ?? references?.get(row.id) }))
      .sort((a, b) => (a.id < b.id ? -1 : 1)),
    test: split && datasetOf(split.identity) === datasetOf(stage.identity) ? split.outputs.test?.hash : undefined,
  };
});

export const compareScores = Effect.fnUntraced(function* (
  store: Store,
  stage: string,
  sides: readonly [Side, Side],
): Effect.fn.Return<ScoreChange[] | undefined, Problem> {
  const [old, now] = yield* Effect.forEach(sides, (side) => readScores(store, side));
  if (old === undefined || now === undefined) return undefined;
  // Two files may use the same ids for other pairs.
  const isSameSet = old?.test !== undefined && old.test === now?.test;
  const earlier = new Map(old?.rows.map((row) => [row.id, row]));
  const common = (now?.rows ?? []).filter(({ id, reference }) =>
    isSameSet ? earlier.has(id) : reference !== undefined && earlier.get(id)?.reference === reference,
  );
  const shared = common.filter(({ id }) => !old?.leaked.has(id) && !now?.leaked.has(id));
  const clean = [old, now].map((side) => side?.rows.filter(({ id }) => !side.leaked.has(id)) ?? []);
  const compared = shared.length > 0 ? [shared.map(({ id }) => earlier.get(id) as Referenced), shared] : clean;
  const ownLeaks = [old, now].map((side, at) => (side?.rows.length ?? 0) - clean[at].length);
  const [before, after] = compared.map((rows) => splitValues(rows));
  // An edit to a metric may have added a value, or dropped one.
  return [...new Set([...before.keys(), ...after.keys()])].map((metric): ScoreChange => {
    const columns = [before, after].map((values) => values.get(metric));
    // A judge may have left other pairs unrated in each run.
    const isKept = (id: string): boolean => shared.length === 0 || columns.every((values) => values?.has(id) ?? true);
    const [was, is] = columns.map((values = new Map()) =>
      [...values].flatMap(([id, value]) => (isKept(id) ? value : [])),
    );
    const [first, second] = [was, is].map((values) => (values.length > 0 ? describeSample(values).mean : null));
    const rated = shared.filter(({ id }) => isKept(id)).length;
    const isPaired = rated > 0 && was.length > 0 && was.length === is.length;
    const test = isPaired ? comparePaired(is, was, { seed: 42, resamples: 1000 }) : undefined;
    return {
      stage,
      metric,
      before: first,
      after: second,
      change: test ? dropNoise(test.difference, second ?? 0) : null,
      p: test && rated > 1 ? test.p : null,
      pairs: [old, now].map((side) => side?.rows.length ?? null),
      shared: rated,
      leaked: common.length > 0 ? common.length - shared.length : ownLeaks[0] + ownLeaks[1],
      audited: [old, now].every((side) => side?.audited ?? true),
    };
  });
});
