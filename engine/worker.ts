/** The entry point of a worker process: it does the tasks that its parent sends, one at a time, and dies with it. */
import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import { toProblem } from "../schemas/errors.ts";
import type { Outcome } from "./results.ts";
import { performTask, type Task } from "./task.ts";

export type WorkerMessage =
  | { readonly kind: "progress"; readonly share: number; readonly detail?: string }
  | { readonly kind: "done"; readonly outcome: Outcome }
  | { readonly kind: "failed"; readonly badInput: boolean; readonly message: string };

// A send fails only when the parent is gone, and "disconnect" deals with that.
const send = (message: WorkerMessage): unknown => process.send?.(message, () => {});

process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
// Ctrl-C reaches the whole process group. The parent decides what stops.
process.on("SIGINT", () => {});

process.on("message", (task: Task) => {
  let reported = 0;
  const progress = (share: number, detail?: string): void => {
    if (Date.now() - reported < 100) return;
    reported = Date.now();
    send({ kind: "progress", share, detail });
  };
  performTask(task, progress).pipe(
    Effect.matchCause({
      onSuccess: (outcome) => send({ kind: "done", outcome }),
      onFailure: (cause) => {
        const problem = toProblem(Cause.squash(cause));
        return send({ kind: "failed", badInput: problem._tag === "InputError", message: problem.message });
      },
    }),
    Effect.runFork,
  );
});
