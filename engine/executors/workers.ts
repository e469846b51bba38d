/** The worker processes of a machine or of a cluster's job. Each does one task at a time, and is kept for the next. */
import { type ChildProcess, fork } from "node:child_process";
import type { Socket } from "node:net";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { addChecks, listChecks } from "../../artifacts/checks.ts";
import { isBuiltIn } from "../graph/stage.ts";
import { describeShortage, type Shortage, watchErrors, watchKills } from "./memory.ts";
import type { Progress, Task, TaskExit } from "./task.ts";
import type { Paused, WorkerMessage } from "./worker.ts";

export type Environment = Readonly<Record<string, string>>;

/** A task, with what its worker must be started with. */
export interface Assignment {
  readonly task: Task;
  readonly environment: Environment;
  readonly nodeFlags: readonly string[];
}

/** A worker that ran out of memory has failed its task. `died` is for any other death, whose cause may pass. */
export type WorkerExit = TaskExit | Paused | { readonly kind: "died"; readonly message: string };

export interface Workers {
  perform(assignment: Assignment, progress: Progress): Effect.Effect<WorkerExit>;
  /** Asks the tasks under way to stop at their next checkpoint. */
  pause(): void;
}

interface Worker {
  readonly child: ChildProcess;
  /** It serves only tasks of the same kind. */
  readonly kind: string;
  readonly isWatched: boolean;
  readonly findShortage: () => Shortage | undefined;
}

/** An idle worker still holds its memory, which no claim accounts for. */
const idleMilliseconds = 10_000;

/** Rows stream through a small heap, which V8 would otherwise collect in full five times a second. */
const heapFlags = ["--max-semi-space-size=16", "--initial-old-space-size=128"];
/** A task has claimed one core, for which more of V8's helper threads would only compete. */
const threadFlag = "--v8-pool-size=1";

function startWorker({ environment, nodeFlags }: Assignment): Pick<Worker, "child" | "findShortage"> {
  // What a stage prints must not mix with results on standard output.
  const child = fork(join(import.meta.dirname, "worker.ts"), {
    env: { ...process.env, ...environment },
    execArgv: [...process.execArgv, ...heapFlags, threadFlag, ...nodeFlags],
    stdio: ["ignore", 2, "pipe", "ipc"],
  });
  // A program that a stage started may hold the pipe open for longer than the run lasts.
  return { child, findShortage: watchErrors((child.stderr as Socket).unref()) };
}

/** `remedy` is for a task that the system had too little memory for. */
export const openWorkers = Effect.fnUntraced(function* (
  remedy: string,
  { mostIdle = Number.POSITIVE_INFINITY, hasSpare = false } = {},
): Effect.fn.Return<Workers, never, Scope.Scope> {
  const [idle, busy] = [new Map<Worker, NodeJS.Timeout>(), new Set<Worker>()];

  const takeIdle = (worker: Worker): Worker => {
    clearTimeout(idle.get(worker));
    idle.delete(worker);
    return worker;
  };
  const stop = (worker: Worker): void => void takeIdle(worker).child.kill("SIGKILL");
  const rest = (worker: Worker): unknown => idle.set(worker, setTimeout(stop, idleMilliseconds, worker));
  yield* Effect.addFinalizer(() => Effect.sync(() => [...idle.keys()].forEach(stop)));

  function acquire(assignment: Assignment): Worker {
    const { task, environment, nodeFlags } = assignment;
    const isWatched = !isBuiltIn(task);
    const kind = JSON.stringify([environment, nodeFlags, isWatched && task.id]);
    for (const worker of idle.keys()) if (worker.kind === kind && worker.child.connected) return takeIdle(worker);
    // A worker that has served a user's step can serve no other.
    for (const worker of idle.keys()) if (worker.isWatched || idle.size > mostIdle) stop(worker);
    // Later rounds have several tasks, so the next worker starts beside the first.
    if (hasSpare && task.round && busy.size === 0) rest({ ...startWorker(assignment), kind, isWatched });
    return { ...startWorker(assignment), kind, isWatched };
  }

  function send(worker: Worker, task: Task, progress: Progress): Effect.Effect<WorkerExit> {
    const { child } = worker;
    const kills = watchKills();
    const runOut = (shortage: Shortage): WorkerExit => ({
      kind: "failed",
      fault: "work",
      message: describeShortage(task, shortage, remedy),
    });
    return Effect.callback<WorkerExit>((resume) => {
      const onMessage = (message: WorkerMessage): void => {
        if (message.kind === "progress") {
          progress(message.share, message.detail);
          return;
        }
        child.off("message", onMessage).off("exit", onExit);
        const { checks, ...exit } = message;
        addChecks(checks);
        const isRefused = exit.kind === "failed" && exit.message === "Array buffer allocation failed";
        resume(Effect.succeed(isRefused ? runOut("system") : exit));
      };
      const onExit = async (code: number | null, signal: string | null): Promise<void> => {
        // Its last words may still be on their way.
        await Promise.race([finished(child.stderr as Socket).catch(() => {}), sleep(1000)]);
        const shortage = signal === "SIGKILL" && kills.isRecent() ? "system" : worker.findShortage();
        const hint = signal === "SIGKILL" ? ` If memory ran out: ${remedy}` : "";
        const message = `Its worker process died (${signal ?? `exit code ${code}`}).${hint} Run again to resume.`;
        resume(Effect.succeed(shortage ? runOut(shortage) : { kind: "died", message }));
      };
      // A send fails only when the worker has died, and "exit" reports that.
      child
        .on("message", onMessage)
        .on("exit", onExit)
        .send({ ...task, checks: listChecks(Object.values(task.hashes)) }, () => {});
      busy.add(worker);
    }).pipe(Effect.ensuring(Effect.sync(kills.stop)));
  }

  return {
    perform: (assignment, progress) =>
      Effect.acquireUseRelease(
        Effect.sync(() => acquire(assignment)),
        (worker) => send(worker, assignment.task, progress),
        (worker, exit) =>
          Effect.sync(() => {
            busy.delete(worker);
            // A task that did not finish may have left files and tensors open.
            if (exit._tag === "Failure" || exit.value.kind !== "done") stop(worker);
            else rest(worker);
          }),
      ),
    pause() {
      for (const { child } of busy) child.send("pause", () => {});
    },
  };
});
