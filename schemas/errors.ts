/** The failures that users see. Each message is whole: the place, the cause and a remedy. No stack is printed. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";

const fields = { message: Schema.String };

/** The user's files, settings or arguments are wrong. The command exits with 2. */
export class InputError extends Schema.TaggedError<InputError>()("InputError", fields) {}

/** The work itself failed: a NaN loss, a dead worker, an unreachable server. The command exits with 1. */
export class WorkError extends Schema.TaggedError<WorkError>()("WorkError", fields) {}

/** The Hub, or HF_HUB_OFFLINE, withholds a repository. A plan goes on without it. */
export class HubRefusedError extends Schema.TaggedError<HubRefusedError>()("HubRefusedError", fields) {}

/** The Hub gave no usable answer, however often it was asked. Its cache may serve instead. */
export class HubUnreachableError extends Schema.TaggedError<HubUnreachableError>()("HubUnreachableError", {
  ...fields,
  /** A rate limit or a proxy stands in the way, and the Hub may well be up. */
  isBarred: Schema.optionalKey(Schema.Boolean),
}) {}

/** An archived page fails its check. A crawl fetches it again. */
export class DamagedRecordError extends Schema.TaggedError<DamagedRecordError>()("DamagedRecordError", fields) {}

/** A stored result is missing or damaged. The run makes it again. */
export class DamagedResultError extends Schema.TaggedError<DamagedResultError>()("DamagedResultError", fields) {}

export type Problem =
  InputError | WorkError | HubRefusedError | HubUnreachableError | DamagedRecordError | DamagedResultError;

/**
 * Any failure or thrown value as one of the two kinds that decide the exit code. An unexpected error is known by its
 * message, or with SUNTO_DEBUG by its stack.
 */
export function toProblem(cause: unknown): InputError | WorkError {
  if (cause instanceof InputError || cause instanceof WorkError) return cause;
  if (cause instanceof HubRefusedError) return new InputError({ message: cause.message });
  if (!(cause instanceof Error)) return new WorkError({ message: String(cause) });
  if (/\b(ENOSPC|EDQUOT)\b/.test(cause.message)) {
    const remedy = "Make room, as with `pipeline gc`, and run again: finished work is kept.";
    return new WorkError({ message: `The disk is full (${cause.message}). ${remedy}` });
  }
  return new WorkError({ message: (process.env.SUNTO_DEBUG && cause.stack) || cause.message });
}

/** A promise as an Effect whose rejection is a problem. */
export function attempt<A>(work: (signal: AbortSignal) => PromiseLike<A>): Effect.Effect<A, InputError | WorkError> {
  return Effect.tryPromise({ try: work, catch: toProblem });
}
