/** What differs between two runs, from their records. Where a record cannot tell, it says so, and never "the same". */

import * as Effect from "effect/Effect";
import type { Store } from "../../artifacts/store.ts";
import { changedNames, describeValues, listSome, parseKey } from "../../engine/cache/keys.ts";
import { type RunRecord, resultOf } from "../../engine/cache/records.ts";
import { printBareId } from "../../engine/graph/identity.ts";
import { listOutside, type StepReport } from "../../engine/step-report.ts";
import { isMetric } from "../../formats/exports/kinds.ts";
import type { Problem } from "../../schemas/errors.ts";
import { splitNames } from "../../schemas/pair.ts";
import { correctHolm } from "../../text/significance.ts";
import { haveSameRows } from "./same-rows.ts";
import { areAlike, compareScores, type ScoreChange } from "./score-changes.ts";

export interface Comparison {
  readonly settings: string[];
  readonly code: string[];
  readonly data: string[];
  readonly stages: string[];
  readonly scores: ScoreChange[];
  /** The steps whose code, data or scores could not be compared: one run left them out, or they are no longer stored. */
  readonly unknown: Readonly<Record<"code" | "data" | "scores", string[]>>;
}

type Match = readonly [before: StepReport | undefined, after: StepReport | undefined];

/** A step of a single run is set against each of its variants in a sweep. */
function matchSteps(before: RunRecord, after: RunRecord): Match[] {
  const old = Map.groupBy(before.stages, ({ identity }) => printBareId(identity));
  const matches = after.stages.flatMap((stage): Match[] => {
    const alike =
      old.get(printBareId(stage.identity))?.filter(({ identity }) => areAlike(identity, stage.identity)) ?? [];
    return alike.length > 0 ? alike.map((each) => [each, stage]) : [[undefined, stage]];
  });
  const matched = new Set(matches.map(([first]) => first));
  return [
    ...matches,
    ...before.stages.filter((stage) => !matched.has(stage)).map((stage): Match => [stage, undefined]),
  ];
}

const nameMatch = (match: Match): string => [...new Set(match.flatMap((stage) => stage?.id ?? []))].join(" → ");

/** The first release recorded less, but its results have the rest for as long as they are stored. */
const complete = Effect.fnUntraced(function* (store: Store, record: RunRecord) {
  if (record.code && record.libraries) return { ...record, code: record.code, libraries: record.libraries };
  const [code, libraries, stages] = [{}, {}, [] as StepReport[]];
  for (const stage of record.stages) {
    const result = yield* resultOf(store, stage);
    Object.assign(code, result?.ingredients.modules);
    Object.assign(libraries, result?.ingredients.libraries);
    stages.push({ ...stage, outside: result && listOutside(result, stage.sources ?? []) });
  }
  return { ...record, code, libraries, stages };
});

/** A module or library that only one run has is no change of code: that run had other stages. */
function keepShared(one: object, other: object): object {
  return Object.fromEntries(Object.entries(one).filter(([name]) => name in other));
}

const holdsData = ({ identity, sources = [], outside = {} }: StepReport): boolean =>
  ["ingest", "split"].includes(identity.stage) || sources.length + Object.keys(outside).length > 0;

export const compareRuns = Effect.fnUntraced(function* (
  store: Store,
  first: RunRecord,
  second: RunRecord,
): Effect.fn.Return<Comparison, Problem> {
  const [before, after] = [yield* complete(store, first), yield* complete(store, second)];
  const code = new Set([
    // The first release hashed modules in another way.
    ...(!first.code === !second.code
      ? changedNames(keepShared(before.code, after.code), keepShared(after.code, before.code))
      : ["another release of Sunto"]),
    ...describeValues(keepShared(before.libraries, after.libraries), keepShared(after.libraries, before.libraries), ""),
  ]);
  const [data, scores, kinds] = [[] as string[], [] as ScoreChange[], new Map<string, string[]>()];
  const unknown: Comparison["unknown"] = { code: [], data: [], scores: [] };
  const list = (kind: string, name: string): unknown => kinds.set(kind, [...(kinds.get(kind) ?? []), name]);

  const compareData = Effect.fnUntraced(function* (
    name: string,
    was: StepReport,
    is: StepReport,
    changed: readonly string[],
  ) {
    if (was.outside && is.outside) {
      for (const read of changedNames(was.outside, is.outside)) {
        if (/^(code|library|import) /.test(read)) code.add(read.replace(/^\w+ /, ""));
        else data.push(`${name}: its ${read} differs`);
      }
    } else {
      const [old, now] = [was, is].map(({ key = "" }) => parseKey(key));
      if (old.work !== now.work && is.sources?.length) unknown.data.push(name);
      if (old.code !== now.code) unknown.code.push(name);
    }
    const tables = { ingest: ["pairs"], split: [...splitNames, "rejected"], audit: ["leaks"] };
    for (const output of tables[is.identity.stage as keyof typeof tables] ?? []) {
      const [from, to] = [was, is].map(({ outputs }) => outputs[output]?.rows);
      // Leaks are no data of their own, and only their number is news.
      if (!changed.includes(output) || (output === "leaks" && from === to)) continue;
      const line = `${name} ${output}: ${from} → ${to} rows`;
      const isSame = from === to && was.codec !== is.codec && (yield* haveSameRows(store, [was, is], output));
      const doubt = isSame === undefined ? ", unless only their compression differs" : "";
      if (!isSame) data.push(from === to ? `${line}, but other ones or in another order${doubt}` : line);
    }
  });

  for (const match of matchSteps(before, after)) {
    const [[was, is], name] = [match, nameMatch(match)];
    const [made, hasScores] = [
      match.filter((stage) => stage?.key) as StepReport[],
      match.some((stage) => stage && isMetric(stage.identity.stage, stage.outputs)),
    ];
    if (was?.key === is?.key && JSON.stringify(listHashes(was)) === JSON.stringify(listHashes(is)) && made.length > 0)
      continue;
    if (made.length === 0 || (was && is && made.length === 1)) {
      if (made.length === 1) list(`not run in the ${was?.key ? "second" : "first"}`, name);
      if (holdsData(made[0] ?? was ?? is)) unknown.data.push(name);
      if (hasScores) unknown.scores.push(name);
      continue;
    }
    if (was && is) {
      const changed = changedNames(keepShared(listHashes(was), is.outputs), keepShared(listHashes(is), was.outputs));
      yield* compareData(name, was, is, changed);
      if (changed.length === 0) continue;
      list("other outputs", name);
    } else {
      list(`only in the ${was ? "first" : "second"}`, name);
      if (holdsData(made[0])) data.push(`${name}: only in the ${was ? "first" : "second"}`);
    }
    const changes = hasScores
      ? yield* compareScores(store, name, [
          [before, was],
          [after, is],
        ])
      : [];
    if (changes) scores.push(...changes);
    else unknown.scores.push(name);
  }
  const request = ({ pipeline, profile, config }: RunRecord): object => ({ pipeline, profile, ...config, live: null });
  const stages = [...kinds].map(([kind, ids]) => `${kind}: ${listSome(ids)}`);
  const corrected = correctHolm(scores.flatMap(({ p }) => p ?? []));
  return {
    settings: describeValues(request(before), request(after), ""),
    code: [...code],
    data,
    stages,
    scores: scores.map((change) => ({ ...change, p: change.p === null ? null : (corrected.shift() as number) })),
    unknown,
  };
});

function listHashes(stage: StepReport | undefined): Record<string, string> {
  return Object.fromEntries(Object.entries(stage?.outputs ?? {}).map(([name, { hash }]) => [name, hash]));
}
