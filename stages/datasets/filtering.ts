/** A filter gives the reason for dropping a pair, or nothing to keep it. Filters run before the split. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../engine/graph/ports.ts";
import { defineStage, type Stage, type StageContext } from "../../engine/graph/stage.ts";
import type { Problem } from "../../schemas/errors.ts";
import { Pair, Rejected } from "../../schemas/pair.ts";
import type { Part } from "../../schemas/part.ts";
import { plural } from "../../text/plural.ts";
import {
  type Awaitable,
  askPart,
  checkDefinition,
  type Definition,
  declareStage,
  type Fields,
  refuseAnswer,
  type SettingsOf,
} from "../part.ts";

const Reason = Schema.Union([
  Schema.String,
  Schema.Struct({ reason: Schema.NonEmptyString, detail: Schema.optional(Schema.String) }),
]);
const isReason = Schema.is(Reason);

/** Rows are counted by their reason, so what is particular to one goes in its `detail`. */
export type Verdict = typeof Reason.Type | undefined | null | false;

/** It has one of `reject` and `rejectBatch`. */
export interface FilterDefinition<F extends Fields = Fields> extends Definition<F> {
  reject?(pair: Pair, settings: SettingsOf<F>): Awaitable<Verdict>;
  rejectBatch?(pairs: Pair[], settings: SettingsOf<F>): Awaitable<readonly Verdict[]>;
  readonly batchSize?: number;
  /** What it drops a pair for, in the run's note. */
  explain?(settings: SettingsOf<F>): string;
}

export const filterPorts = {
  inputs: { rows: table(Pair) },
  shardBy: ["rows"],
  outputs: { kept: table(Pair), rejected: table(Rejected) },
  // So a filter that drops nothing gives its input's files, which are stored once.
  compressedLike: "rows",
} as const;
type Ports = typeof filterPorts;

export interface Filter extends Part {
  readonly kind: "filter";
  readonly stage: Stage<Ports["inputs"], Ports["outputs"], object>;
}

const findRejected = Effect.fnUntraced(function* (filter: FilterDefinition, pairs: readonly Pair[], settings: never) {
  const { name, reject, rejectBatch, batchSize } = filter;
  const part = { kind: "filter", name } as const;
  const verdicts = yield* askPart(part, pairs, {
    each: reject && ((pair) => reject.call(filter, pair, settings)),
    batch: rejectBatch && ((some) => rejectBatch.call(filter, some, settings)),
    batchSize,
  });
  const rejected: Rejected[] = [];
  for (const [at, verdict] of verdicts.entries()) {
    if (!verdict) continue;
    if (!isReason(verdict))
      return yield* refuseAnswer(part, pairs[at].id, verdict, "the reason as a string, or undefined to keep the pair");
    const { reason, detail = `by the filter ${name}` } = typeof verdict === "string" ? { reason: verdict } : verdict;
    rejected.push({ ...pairs[at], reason, detail });
  }
  return rejected;
});

/** The body of a stage that applies the filters in turn. Unless `drops`, it only counts what they would drop. */
export function runFilters(
  filters: readonly FilterDefinition[],
  { inputs, outputs, settings, count, progress }: StageContext<Ports["inputs"], Ports["outputs"], object>,
  drops = true,
): Effect.Effect<void, Problem> {
  let done = 0;
  return Stream.runForEach(
    inputs.rows.batches,
    Effect.fnUntraced(function* (pairs) {
      let kept = pairs;
      for (const filter of filters) {
        const rejected = yield* findRejected(filter, kept, settings as never);
        const ids = new Set(rejected.map(({ id }) => id));
        kept = kept.filter(({ id }) => !ids.has(id));
        if (drops) yield* outputs.rejected.write(rejected);
      }
      yield* outputs.kept.write(drops ? kept : pairs);
      count("pairs", pairs.length);
      count("rejected", pairs.length - kept.length);
      done += pairs.length;
      progress(done / inputs.rows.rows);
    }),
  );
}

/** Such as "3 of 80 pairs, for a copied sentence". */
export function describeRejected(
  filters: readonly FilterDefinition[],
  { pairs = 0, rejected = 0 }: Readonly<Record<string, number>>,
  settings: object,
): string {
  const causes = filters.flatMap((filter) => filter.explain?.(settings as never) ?? []);
  return `${rejected} of ${plural(pairs, "pair")}${causes.length > 0 ? `, for ${causes.join(" or ")}` : ""}`;
}

export function defineFilter<F extends Fields = Record<never, never>>(definition: FilterDefinition<F>): Filter {
  checkDefinition("filter", definition, ["reject", "rejectBatch"]);
  const filters = [definition as FilterDefinition];
  const stage = defineStage({
    ...declareStage("filter", definition),
    ...filterPorts,
    run: (context) => runFilters(filters, context),
    describe: (counts, settings) => `Dropped ${describeRejected(filters, counts, settings)}.`,
  });
  return { ...definition, kind: "filter", stage };
}
