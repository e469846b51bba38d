/** The two failures that users see. Each message is whole: the place, the cause and a remedy. No stack is printed. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";

/** The user's files, settings or arguments are wrong. The command exits with 2. */
export class InputError extends Schema.TaggedError<InputError>()("InputError", { message: Schema.String }) {}

/** The work itself failed: a NaN loss, a dead worker, an unreachable server. The command exits with 1. */
export class WorkError extends Schema.TaggedError<WorkError>()("WorkError", { message: Schema.String }) {}

export type Problem = InputError | WorkError;

/** Keeps a known problem as it is, and gives any other thrown value its message (with SUNTO_DEBUG, its stack). */
export function toProblem(cause: unknown): Problem {
  if (cause instanceof InputError || cause instanceof WorkError) return cause;
  if (!(cause instanceof Error)) return new WorkError({ message: String(cause) });
  if (/\b(ENOSPC|EDQUOT)\b/.test(cause.message)) {
    const remedy = "Make room, as with `pipeline gc`, and run again: finished work is kept.";
    return new WorkError({ message: `The disk is full (${cause.message}). ${remedy}` });
  }
  return new WorkError({ message: (process.env.SUNTO_DEBUG && cause.stack) || cause.message });
}

/** A promise as an Effect whose rejection is a problem. */
export function attempt<A>(work: (signal: AbortSignal) => PromiseLike<A>): Effect.Effect<A, Problem> {
  return Effect.tryPromise({ try: work, catch: toProblem });
}
