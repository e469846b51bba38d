/** What differs between two runs, from their records and the ingredients of their results. */
import * as Effect from "effect/Effect";
import type { Store } from "../../artifacts/store.ts";
import { changedNames, describeValues, listSome } from "../../engine/keys.ts";
import type { Result } from "../../engine/results.ts";
import type { PairScores } from "../../schemas/prediction.ts";
import { readAll } from "../../stages/export/history.ts";
import { metrics } from "../../text/rouge.ts";
import { comparePaired, describeSample } from "../../text/significance.ts";
import { type RunRecord, resultOf } from "./records.ts";

export interface ScoreChange {
  readonly stage: string;
  readonly metric: string;
  readonly before: number | null;
  readonly after: number | null;
  readonly pairs: readonly (number | null)[];
  /** Of the paired bootstrap, where both runs scored the same pairs. */
  readonly p: number | null;
}

const readScores = Effect.fnUntraced(function* (store: Store, result: Result | undefined) {
  if (result?.ingredients.stage !== "evaluate") return undefined;
  const rows = yield* readAll<PairScores>(store, result.outputs.pairs);
  return rows.length > 0 ? rows.sort((a, b) => (a.id < b.id ? -1 : 1)) : undefined;
});

const compareScores = Effect.fnUntraced(function* (
  store: Store,
  stage: string,
  results: readonly (Result | undefined)[],
) {
  const sides = yield* Effect.forEach(results, (result) => readScores(store, result));
  const [old, now] = sides;
  if (!old && !now) return [];
  const isPaired = old?.length === now?.length && old?.every(({ id }, at) => id === now?.[at].id);
  return metrics.map((metric): ScoreChange => {
    const [was, is] = sides.map((rows) => rows?.map((row) => row[metric]));
    const [before, after] = [was, is].map((values) => (values ? describeSample(values).mean : null));
    const p = isPaired && was && is ? comparePaired(is, was, { seed: 42, resamples: 1000 }).p : null;
    return { stage, metric, before, after, pairs: sides.map((rows) => rows?.length ?? null), p };
  });
});

export const compareRuns = Effect.fnUntraced(function* (store: Store, before: RunRecord, after: RunRecord) {
  const [old, now] = [before, after].map(
    ({ stages }) => new Map(stages.flatMap((stage) => (stage.key ? [[stage.id, stage]] : []))),
  );
  const [code, data, scores] = [new Set<string>(), [] as string[], [] as ScoreChange[]];
  const kinds: Record<string, string[]> = {
    "only in the first": [],
    "only in the second": [],
    "other outputs": [],
    "no longer stored": [],
  };
  for (const id of new Set([...now.keys(), ...old.keys()])) {
    const [first, second] = [old.get(id), now.get(id)];
    if (first?.key === second?.key) continue;
    const [was, is] = [yield* resultOf(store, first), yield* resultOf(store, second)];
    const changed =
      first && second
        ? Object.keys(second.outputs).filter((name) => first.outputs[name]?.hash !== second.outputs[name].hash)
        : undefined;
    if (!changed || changed.length > 0) {
      kinds[changed ? "other outputs" : first ? "only in the first" : "only in the second"].push(id);
      scores.push(...(yield* compareScores(store, id, [was, is])));
    }
    if ((first && !was) || (second && !is)) kinds["no longer stored"].push(id);
    if (!was || !is || !first || !second) continue;

    for (const name of changedNames(was.ingredients.modules, is.ingredients.modules)) code.add(name);
    for (const line of describeValues(was.ingredients.libraries, is.ingredients.libraries, "")) code.add(line);
    for (const name of changedNames(was.ingredients.inputs, is.ingredients.inputs)) {
      if (second.sources?.includes(name)) data.push(`${id}: its input "${name}" differs`);
    }
    for (const name of is.ingredients.stage === "split" ? (changed ?? []) : []) {
      data.push(`${id} ${name}: ${first.outputs[name]?.rows} → ${second.outputs[name].rows} rows`);
    }
  }
  const request = ({ pipeline, profile, config }: RunRecord): object => ({ pipeline, profile, ...config, live: null });
  const stages = Object.entries(kinds).flatMap(([kind, ids]) => (ids.length > 0 ? `${kind}: ${listSome(ids)}` : []));
  return { settings: describeValues(request(before), request(after), ""), code: [...code], data, stages, scores };
});
