/** Tables with other hashes may hold the same rows, under another compression. */
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import { readShards } from "../../artifacts/shards.ts";
import type { Artifact, Store } from "../../artifacts/store.ts";
import { resultOf } from "../../engine/cache/records.ts";
import type { StepReport } from "../../engine/step-report.ts";
import type { Problem } from "../../schemas/errors.ts";

const readWhole = Effect.fnUntraced(function* (store: Store, stage: StepReport, output: string) {
  const result = yield* resultOf(store, stage);
  const table = result?.redacted?.[output] ? undefined : result?.outputs[output];
  return table && (yield* store.isSound(table)) ? table : undefined;
});

/** Of an output that has as many rows in both steps. Undefined if one is no longer stored as it was. */
export const haveSameRows = Effect.fnUntraced(function* (
  store: Store,
  steps: readonly [StepReport, StepReport],
  output: string,
): Effect.fn.Return<boolean | undefined, Problem> {
  const [before, after] = yield* Effect.forEach(steps, (stage) => readWhole(store, stage, output));
  if (!before || !after) return undefined;
  const readRows = (table: Artifact): Stream.Stream<unknown, Problem> =>
    Stream.flattenIterable(readShards(table.files.map(({ name }) => join(store.pathOf(table), name))));
  const pairs = Stream.zip(readRows(before), readRows(after));
  return (yield* Stream.runHead(Stream.filter(pairs, ([was, is]) => !isDeepStrictEqual(was, is))))._tag === "None";
});
