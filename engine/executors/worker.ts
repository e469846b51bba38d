/** The entry point of a worker process: it does the tasks that its parent sends, one at a time, and dies with it. */
import { flushCompileCache } from "node:module";
import * as Effect from "effect/Effect";
import { addChecks, listChecks } from "../../artifacts/checks.ts";
import { performTask, type Task, type TaskExit, toExit } from "./task.ts";

/** The task stopped at a checkpoint, as it was asked to. */
export type Paused = { readonly kind: "paused" };

export type WorkerMessage =
  | ((TaskExit | Paused) & Pick<Task, "checks">)
  | { readonly kind: "progress"; readonly share: number; readonly detail?: string };

// A send fails only when the parent is gone, and "disconnect" deals with that.
const send = (message: WorkerMessage): unknown => process.send?.(message, () => {});

const die = (): unknown => process.kill(process.pid, "SIGKILL");
process.on("disconnect", die);
if (!process.connected) die();
// Ctrl-C reaches the whole process group. The parent decides what stops.
process.on("SIGINT", () => {});

let isDue = false;

process.on("message", async (task: Task | "pause") => {
  isDue = task === "pause";
  if (task === "pause") return;
  addChecks(task.checks);
  let reported = 0;
  const progress = (share: number, detail?: string): void => {
    if (Date.now() - reported < 250) return;
    reported = Date.now();
    send({ kind: "progress", share, detail });
  };
  // Slurm, where it has no cgroups, loses sight of a process with a space in its name.
  process.title = `sunto:${task.id.replace(/\s/g, "_")}`;
  const saved = Promise.withResolvers<Paused>();
  const deadline = { isDue: () => isDue, onSaved: () => void (isDue && saved.resolve({ kind: "paused" })) };
  const work = toExit(performTask(task, progress, deadline));
  const exit = await Effect.runPromise(
    Effect.raceFirst(
      work,
      Effect.promise(() => saved.promise),
    ),
  );
  process.title = "sunto";
  // Node would do it on exit, but a worker is killed.
  flushCompileCache();
  const written = exit.kind === "done" ? Object.values(exit.outcome.outputs).flatMap(({ files }) => files) : [];
  send({ ...exit, checks: listChecks([...Object.values(task.hashes), ...written.map(({ hash }) => hash)]) });
});
