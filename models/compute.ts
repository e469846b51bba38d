/** Tensor work as an Effect. */
import { setImmediate } from "node:timers/promises";
import * as Effect from "effect/Effect";
import { type Problem, toProblem } from "../schemas/errors.ts";

/** Ops block the event loop, so it first gets a turn: messages flow and an interruption lands between two pieces of work. */
export function compute<A>(work: () => A): Effect.Effect<A, Problem> {
  return Effect.andThen(
    Effect.promise(() => setImmediate()),
    Effect.try({ try: work, catch: toProblem }),
  );
}
