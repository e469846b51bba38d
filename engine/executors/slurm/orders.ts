/** An order is a task that the run waits for. This follows it into a pool, to a job, and to its exit or its loss. */
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import { readSealed, writeSealed } from "../../../artifacts/files.ts";
import { hashValue } from "../../../artifacts/hashes.ts";
import { Store } from "../../../artifacts/store.ts";
import { attempt, type Problem, WorkError } from "../../../schemas/errors.ts";
import type { SlurmSettings } from "../../../schemas/slurm.ts";
import type { Outcome } from "../../cache/results.ts";
import { describeShortage } from "../memory.ts";
import { fromExit, type Progress, type Task } from "../task.ts";
import type { Assignment } from "../workers.ts";
import { logFile } from "./arrays.ts";
import { describeQueued, hasEnded } from "./commands.ts";
import { areVisible, entryFile, type JobExit, jobFile, memoryRemedy, removeEntry, type Ticket } from "./files.ts";
import type { Pool, View } from "./pools.ts";

export interface Order extends Assignment {
  readonly pool: Pool;
  readonly weight: number;
  readonly progress: Progress;
  readonly result: Deferred.Deferred<Outcome, Problem>;
  ticket?: Ticket;
  /** The job that was last seen to have it. */
  job?: string;
  /** A job has claimed it, though the pool's listing may not show that yet. */
  isClaimed?: boolean;
  /** How often a job ended without doing it. */
  losses: number;
  /** Since when its job is through with it, though what that wrote cannot be seen yet. */
  lateSince?: number;
}

export const removeJobFile = (task: Task, name: "ticket" | "progress" | "exit"): Effect.Effect<void, Problem> =>
  attempt(() => rm(jobFile(task.workFolder, name), { force: true }));

/** A failure in an earlier run's job does not count, since its settings or variables may have been mended. */
const isInOwnPool = ({ ticket, pool }: Order): boolean => ticket?.pool === pool.name;

const readExit = Effect.fnUntraced(function* (task: Task) {
  const file = jobFile(task.workFolder, "exit");
  return (yield* areVisible([file])) ? yield* readSealed<JobExit>(file) : undefined;
});

function listOutputs(task: Task, { outputs }: Outcome): string[] {
  const store = new Store(task.store);
  return Object.values(outputs).flatMap((each) => each.files.map(({ name }) => join(store.pathOf(each), name)));
}

async function quoteLog(path: string): Promise<string> {
  const log = await readFile(path, "utf8").catch(() => undefined);
  if (log === undefined) return "\nIt left no log. Check that the nodes see the store.";
  // What came before is about the job's earlier tasks.
  const lines = log
    .slice(log.lastIndexOf("\nStarting ") + 1)
    .trimEnd()
    .split("\n");
  return `\nIts log, ${path}, ends:\n${lines.slice(-20).join("\n").replace(/^/gm, "  ")}`;
}

/** Why a job's end would repeat itself, if it would. Where memory is only sampled, the log alone tells of it. */
function explainEnd(task: Task, state: string | undefined, log: string): string | undefined {
  if (state === "OUT_OF_MEMORY" || /slurmstepd.*(Exceeded \w+ memory limit|oom[-_]kill)/.test(log))
    return describeShortage(task, "system", memoryRemedy);
  if (state !== "TIMEOUT") return undefined;
  return "Its job ended as TIMEOUT. It saved no checkpoint in time: raise slurm.time, or the dataset's shards.";
}

export function openOrders(settings: SlurmSettings) {
  const orders = new Set<Order>();
  let entered = 0;

  const finish = (order: Order, result: Effect.Effect<Outcome, Problem>): Effect.Effect<void> =>
    Effect.suspend(() => (orders.delete(order) ? Effect.asVoid(Deferred.complete(order.result, result)) : Effect.void));

  const enter = Effect.fnUntraced(function* (order: Order) {
    const { task, environment, nodeFlags, pool } = order;
    const ticket = { pool: pool.name, entry: String(entered++).padStart(9, "0"), request: hashValue(pool.request) };
    Object.assign(order, { ticket, job: undefined, isClaimed: false, lateSince: undefined });
    yield* removeJobFile(task, "progress");
    yield* writeSealed(jobFile(task.workFolder, "ticket"), ticket);
    yield* writeSealed(entryFile(pool.options.folder, ticket.entry), { task, environment, nodeFlags });
  }, Effect.uninterruptible);

  const release = (order: Order): Effect.Effect<void, Problem> => {
    order.ticket = undefined;
    return removeJobFile(order.task, "ticket");
  };

  const lose = Effect.fnUntraced(function* (order: Order, view: View, job: string | undefined, cause?: string) {
    const isOwn = isInOwnPool(order);
    yield* release(order);
    const state = job && view.jobs.get(job)?.state;
    const log = job ? yield* attempt(() => quoteLog(logFile(view.folder, job))) : "";
    if (!isOwn) return;
    const lasting = explainEnd(order.task, state, log);
    if (!lasting && ++order.losses <= settings.retries) return;
    const message = lasting ?? cause ?? `Its job ended${state ? ` as ${state}` : ""}. Run again to resume.`;
    yield* finish(order, Effect.fail(new WorkError({ message: message + log })));
  });

  /** Its entry is gone, so a job has written its exit and outputs. A shared file system may show them late. */
  const collect = Effect.fnUntraced(function* (order: Order, view: View, exit: JobExit | undefined) {
    const { task } = order;
    order.lateSince ??= process.uptime();
    const isOverdue = process.uptime() - order.lateSince > settings.lateFileSeconds;
    const isShown = exit && (exit.kind !== "done" || (yield* areVisible(listOutputs(task, exit.outcome))));
    if (!isShown && !isOverdue) return order.progress(1, "waiting for the file system to show its result");
    if (exit?.kind === "done") return yield* finish(order, fromExit(exit));
    if (!exit) {
      const cause = `Its result did not appear in ${settings.lateFileSeconds} s. Raise slurm.lateFileSeconds.`;
      return yield* lose(order, view, order.job, cause);
    }
    const isOwn = isInOwnPool(order);
    yield* release(order);
    yield* removeJobFile(task, "exit");
    if (exit.kind === "paused" || !isOwn) return;
    const job = exit.fault === "work" && exit.job;
    const log = job ? yield* attempt(() => quoteLog(logFile(view.folder, job))) : "";
    yield* finish(order, fromExit({ ...exit, message: exit.message + log }));
  });

  /** Gives true if no job has claimed it yet. */
  const inspect = Effect.fnUntraced(function* (order: Order, { entry }: Ticket, view: View) {
    const job = view.entries.get(entry);
    if (view.entries.has(entry) && !job && !order.isClaimed) return true;
    order.job = job ?? order.job;
    order.pool.untried = undefined;
    const exit = yield* readExit(order.task);
    if (exit || !job) return void (yield* collect(order, view, exit));
    order.lateSince = undefined;
    const queued = view.jobs.get(job);
    if (queued && !hasEnded(queued)) {
      // On NFS, reading a file that has just been replaced can fail.
      const reading = readSealed<{ share: number; detail?: string }>(jobFile(order.task.workFolder, "progress"));
      const latest = yield* Effect.orElseSucceed(reading, () => undefined);
      return void order.progress(latest?.share ?? 0, describeQueued(queued) ?? latest?.detail);
    }
    // If the claim is gone, the listing was old, and the job has finished the task.
    if (yield* removeEntry(view.folder, entry, job)) yield* lose(order, view, job);
  });

  return { orders, finish, enter, release, lose, inspect };
}
