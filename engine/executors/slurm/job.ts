/** The entry point of a job. It does its pool's tasks and, as the time limit nears, stops at a checkpoint and is requeued. */
import { join } from "node:path";
import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import * as Effect from "effect/Effect";
import { readSealed, writeSealed } from "../../../artifacts/files.ts";
import { holdLock } from "../../../artifacts/locks.ts";
import { toProblem, WorkError } from "../../../schemas/errors.ts";
import type { Progress, Task } from "../task.ts";
import { type Assignment, openWorkers, type Workers } from "../workers.ts";
import { callSlurm } from "./commands.ts";
import {
  areVisible,
  claimEntry,
  closedFile,
  entryFile,
  type JobOptions,
  jobFile,
  listEntries,
  memoryRemedy,
  removeEntry,
} from "./files.ts";

const { folder, takesFor, idlesFor, lateFileSeconds }: JobOptions = JSON.parse(process.argv[2]);
const job = `${process.env.SLURM_ARRAY_JOB_ID}_${process.env.SLURM_ARRAY_TASK_ID}`;

let isDue = false;
process.on("SIGUSR2", () => {
  isDue = true;
  console.error("The time limit is near: stopping at the next checkpoint.");
});

function reportTo(file: string): Progress {
  let reported = Date.now();
  return (share, detail) => {
    if (Date.now() - reported < 5000) return;
    reported = Date.now();
    Effect.runFork(Effect.ignore(writeSealed(file, { share, detail })));
  };
}

let patience = lateFileSeconds;

/** Other nodes have just written them. Gives false for files that stay missing, after which this job waits for no others. */
const awaitFiles = Effect.fnUntraced(function* (paths: readonly string[]) {
  const end = process.uptime() + patience;
  while (!(yield* areVisible(paths))) {
    if (process.uptime() >= end) {
      patience = 0;
      return false;
    }
    yield* Effect.sleep("1 second");
  }
  return true;
});

/** A job that was requeued finds its own claim again. */
const claimNext = Effect.gen(function* () {
  const entries = [...(yield* listEntries(folder))];
  for (const [entry, owner] of entries) if (owner === job) return entry;
  for (const [entry, owner] of entries) if (!owner && (yield* claimEntry(folder, entry, job))) return entry;
  return undefined;
});

/** This node sees at once that a lock's owner is dead, where another would wait for its silence. */
const freeLock = ({ workFolder }: Task): Effect.Effect<void> =>
  holdLock(join(workFolder, "lock")).pipe(
    Effect.scoped,
    Effect.interruptible,
    Effect.timeout("2 seconds"),
    Effect.ignore,
  );

const perform = Effect.fnUntraced(function* (workers: Workers, assignment: Assignment) {
  const { task } = assignment;
  const [ticket, exitFile] = [jobFile(task.workFolder, "ticket"), jobFile(task.workFolder, "exit")];
  // A later run may have done it by other means.
  if (!(yield* awaitFiles([ticket])) || (yield* readSealed(exitFile))) return;
  console.error(`Starting ${task.id}${task.shard === undefined ? "" : `, shard ${task.shard + 1} of ${task.shards}`}.`);
  yield* awaitFiles(Object.keys(task.hashes));
  const relayPause = Effect.forever(
    Effect.delay(
      Effect.sync(() => isDue && workers.pause()),
      100,
    ),
  );
  const work = workers.perform(assignment, reportTo(jobFile(task.workFolder, "progress")));
  const exit = yield* Effect.onExit(Effect.raceFirst(work, relayPause), (ended) =>
    ended._tag === "Success" && ended.value.kind === "done" ? Effect.void : freeLock(task),
  );
  // The claim stays, and the run decides whether to try again.
  if (exit.kind === "died") return yield* new WorkError({ message: exit.message });
  if (exit.kind === "paused") {
    // Requeueing kills this job, and may kill scontrol before it answers.
    const isRequeued = yield* Effect.isSuccess(callSlurm("scontrol", ["requeue", job]));
    yield* Effect.sleep("20 seconds");
    if (isRequeued) return yield* Effect.interrupt;
  }
  if (exit.kind === "failed") console.error(exit.message);
  yield* writeSealed(exitFile, { ...exit, job });
});

Effect.gen(function* () {
  // The job's memory has room for one task's worker, and for a small idle one.
  const workers = yield* openWorkers(memoryRemedy, { mostIdle: idlesFor > 0 ? 1 : 0 });
  yield* awaitFiles([folder]);
  let idleSince = process.uptime();
  do {
    const entry = yield* claimNext;
    if (entry === undefined) {
      if (process.uptime() - idleSince >= idlesFor || (yield* areVisible([closedFile(folder)]))) return;
      yield* Effect.sleep(250);
      continue;
    }
    const assignment = yield* readSealed<Assignment>(entryFile(folder, entry, job));
    if (!assignment) return yield* new WorkError({ message: `${entryFile(folder, entry, job)} is damaged.` });
    yield* perform(workers, assignment);
    yield* removeEntry(folder, entry, job);
    idleSince = process.uptime();
  } while (!isDue && process.uptime() < takesFor);
}).pipe(
  Effect.scoped,
  Effect.catch((problem) =>
    Effect.sync(() => {
      console.error(toProblem(problem).message);
      process.exit(1);
    }),
  ),
  NodeRuntime.runMain,
);
