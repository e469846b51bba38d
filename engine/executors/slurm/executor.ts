/**
 * The Slurm executor. A task waits in a pool until one of the pool's jobs claims it. At each poll the executor looks
 * at the tasks, and submits the jobs that the pools lack. A task is done when its exit file is there, whatever Slurm says.
 */
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { readSealed, writeJson, writeSealed } from "../../../artifacts/files.ts";
import { Store } from "../../../artifacts/store.ts";
import { attempt, type Problem, WorkError } from "../../../schemas/errors.ts";
import type { SlurmSettings } from "../../../schemas/slurm.ts";
import type { Outcome } from "../../cache/results.ts";
import type { Executor } from "../executor.ts";
import { describeShortage } from "../memory.ts";
import { fromExit, type Progress, type Task } from "../task.ts";
import type { Assignment, Environment } from "../workers.ts";
import { allocate } from "./allocation.ts";
import { createSubmitter, type Launch, logFile } from "./arrays.ts";
import { callSlurm, hasEnded, isOwnLimit, isTransient, type QueuedJob, readArrayLimit, readQueue } from "./commands.ts";
import {
  areVisible,
  closedFile,
  entryFile,
  type JobExit,
  jobFile,
  listEntries,
  memoryRemedy,
  removeEntry,
  type Ticket,
} from "./files.ts";
import { countMissingJobs, isLight, labelPool, planPool, poolFolder, weigh } from "./pools.ts";

/** A pool of this run. One of an earlier run is only watched: it gets no new task or job. */
interface Pool extends Launch {
  /** The last job submitted, until a task is seen to be claimed. */
  untried?: string;
  busySince?: number;
  /** When to ask again after a refusal, unless the user's queue has shrunk below `queued`. */
  refused?: { readonly message: string; readonly until: number; readonly queued: number; readonly whileEmpty: number };
}

interface Order extends Assignment {
  readonly pool: Pool;
  readonly weight: number;
  readonly progress: Progress;
  readonly result: Deferred.Deferred<Outcome, Problem>;
  ticket?: Ticket;
  /** The job that was last seen to have it. */
  job?: string;
  /** How often a job ended without doing it. */
  losses: number;
  /** Since when its job is through with it, though what that wrote cannot be seen yet. */
  lateSince?: number;
}

/** A pool at one poll. The jobs are read before the entries, so a job that has ended changes no entry. */
interface View {
  readonly folder: string;
  readonly jobs: ReadonlyMap<string, QueuedJob>;
  readonly entries: ReadonlyMap<string, string | undefined>;
  readonly active: readonly QueuedJob[];
  /** The active jobs that have no task. */
  readonly free: readonly QueuedJob[];
}

interface Host {
  /** For the tasks that need the network. */
  readonly local: Executor;
  readonly onGpu: boolean;
  tensors(threads: number): Effect.Effect<Environment, Problem>;
}

const removeJobFile = (task: Task, name: "ticket" | "progress" | "exit"): Effect.Effect<void, Problem> =>
  attempt(() => rm(jobFile(task.workFolder, name), { force: true }));

const readExit = Effect.fnUntraced(function* (task: Task) {
  const file = jobFile(task.workFolder, "exit");
  return (yield* areVisible([file])) ? yield* readSealed<JobExit>(file) : undefined;
});

function listOutputs(task: Task, { outputs }: Outcome): string[] {
  const store = new Store(task.store);
  return Object.values(outputs).flatMap((each) => each.files.map(({ name }) => join(store.pathOf(each), name)));
}

const viewPool = Effect.fnUntraced(function* (
  folder: string,
  listed: readonly QueuedJob[] = [],
): Effect.fn.Return<View, Problem> {
  const entries = yield* listEntries(folder);
  const [active, owners] = [listed.filter((job) => !hasEnded(job)), new Set(entries.values())];
  const jobs = new Map(listed.map((job) => [job.id, job]));
  return { folder, jobs, entries, active, free: active.filter(({ id }) => !owners.has(id)) };
});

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

export const openSlurmExecutor = Effect.fnUntraced(function* (
  settings: SlurmSettings,
  host: Host,
): Effect.fn.Return<Executor, Problem, Scope.Scope> {
  const submit = createSubmitter(Math.min(yield* readArrayLimit, settings.maxArraySize ?? Number.POSITIVE_INFINITY));
  const [orders, abandoned, pools] = [new Set<Order>(), [] as Order[], new Map<string, Pool>()];
  /** The folder of each pool that may have jobs, by its name. */
  const watched = new Map<string, string>();
  /** A task that is asked for again had an outcome that would not do. */
  const asked = new Set<string>();
  let entered = 0;

  const finish = (order: Order, result: Effect.Effect<Outcome, Problem>): Effect.Effect<void> =>
    Effect.suspend(() => (orders.delete(order) ? Effect.asVoid(Deferred.complete(order.result, result)) : Effect.void));

  const enter = Effect.fnUntraced(function* (order: Order) {
    const { task, environment, nodeFlags, pool } = order;
    const ticket = { pool: pool.name, entry: String(entered++).padStart(9, "0") };
    Object.assign(order, { ticket, job: undefined, lateSince: undefined });
    watched.set(pool.name, pool.options.folder);
    yield* removeJobFile(task, "progress");
    yield* writeSealed(jobFile(task.workFolder, "ticket"), ticket);
    yield* writeSealed(entryFile(pool.options.folder, ticket.entry), { task, environment, nodeFlags });
  }, Effect.uninterruptible);

  const release = (order: Order): Effect.Effect<void, Problem> => {
    order.ticket = undefined;
    return removeJobFile(order.task, "ticket");
  };

  const lose = Effect.fnUntraced(function* (order: Order, view: View, job: string | undefined, cause?: string) {
    const isOwn = order.ticket?.pool === order.pool.name;
    yield* release(order);
    const state = job && view.jobs.get(job)?.state;
    const log = job ? yield* attempt(() => quoteLog(logFile(view.folder, job))) : "";
    // The settings of an earlier run may have been mended since.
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
    yield* release(order);
    yield* removeJobFile(task, "exit");
    if (exit.kind === "paused") return;
    const job = exit.fault === "work" && exit.job;
    const log = job ? yield* attempt(() => quoteLog(logFile(view.folder, job))) : "";
    yield* finish(order, fromExit({ ...exit, message: exit.message + log }));
  });

  /** Gives true if no job has claimed it yet. */
  const inspect = Effect.fnUntraced(function* (order: Order, { entry }: Ticket, view: View) {
    const job = view.entries.get(entry);
    if (view.entries.has(entry) && !job) return true;
    order.job = job ?? order.job;
    order.pool.untried = undefined;
    const exit = yield* readExit(order.task);
    if (exit || !job) return void (yield* collect(order, view, exit));
    order.lateSince = undefined;
    const queued = view.jobs.get(job);
    if (queued && !hasEnded(queued)) {
      const latest = yield* readSealed<{ share: number; detail?: string }>(jobFile(order.task.workFolder, "progress"));
      return void order.progress(latest?.share ?? 0, describeQueued(queued) ?? latest?.detail);
    }
    // If the claim is gone, the listing was old, and the job has finished the task.
    if (yield* removeEntry(view.folder, entry, job)) yield* lose(order, view, job);
  });

  /** Submits the jobs that a pool of this run lacks. `queued` counts all the user's jobs. */
  const staff = Effect.fnUntraced(function* (pool: Pool, view: View, waiting: readonly Order[], queued: number) {
    const { active, free } = view;
    const withdraw = (then: (order: Order) => Effect.Effect<void, Problem>) =>
      Effect.forEach(
        waiting,
        (order) =>
          Effect.when(
            Effect.suspend(() => then(order)),
            removeEntry(view.folder, (order.ticket as Ticket).entry),
          ),
        { discard: true },
      );
    const { untried, refused } = pool;
    if (untried && active.length === 0) {
      // Its jobs ended before they took any task.
      pool.untried = undefined;
      return yield* withdraw((order) => lose(order, view, untried));
    }
    const now = process.uptime();
    pool.busySince = waiting.length > 0 && free.length === 0 ? (pool.busySince ?? now) : undefined;
    const missing = countMissingJobs({
      weights: [...orders].flatMap((order) => (order.pool === pool ? order.weight : [])),
      waiting: waiting.length,
      active: active.length,
      free: free.length,
      backlog: now - (pool.busySince ?? now),
    });
    if (missing > 0 && (!refused || now > refused.until || queued < refused.queued)) {
      const { jobs, refusal } = yield* Effect.uninterruptible(submit(pool, missing));
      if (jobs.length > 0) Object.assign(pool, { untried: jobs.at(-1), busySince: undefined });
      queued += jobs.length;
      const whileEmpty = refusal && isOwnLimit(refusal) && queued === 0 ? (refused?.whileEmpty ?? 0) + 1 : 0;
      pool.refused = refusal && { message: refusal.message, until: now + 6 * settings.pollSeconds, queued, whileEmpty };
      if (refusal && (!isTransient(refusal) || whileEmpty > 2)) {
        const remedy = whileEmpty
          ? "\nYou have no job in the queue, so your limit is 0. Check slurm.account and the QOS."
          : "";
        const failure = Effect.fail(remedy ? new WorkError({ message: refusal.message + remedy }) : refusal);
        pool.refused = undefined;
        return yield* withdraw((order) => Effect.andThen(release(order), finish(order, failure)));
      }
    }
    const detail =
      free.map(describeQueued).find(Boolean) ??
      (active.length === 0 ? pool.refused?.message.split("\n")[0] : undefined);
    for (const order of waiting) order.progress(0, detail ?? "waiting for a job");
  });

  /** An earlier run's pool keeps as many tasks as it has jobs for, and with them their place in the queue. */
  const takeOver = Effect.fnUntraced(function* (view: View, waiting: readonly Order[]) {
    for (const [at, order] of waiting.entries()) {
      if (at < view.free.length) order.progress(0, describeQueued(view.free[at]));
      else if (yield* removeEntry(view.folder, (order.ticket as Ticket).entry)) yield* release(order);
    }
  });

  /** Takes abandoned tasks out of their pools, and cancels the jobs that have one, and those that have nothing to do. */
  const cancel = Effect.fnUntraced(
    function* (queue: ReadonlyMap<string, QueuedJob[]>, isLast: boolean) {
      const given = Map.groupBy(abandoned.splice(0), ({ ticket }) => ticket?.pool);
      const wanted = new Set([...orders].flatMap(({ ticket, pool }) => [ticket?.pool, pool.name]));
      const jobs: QueuedJob[] = [];
      for (const [name, folder] of watched) {
        const dropped = (given.get(name) ?? []).map(({ task, ticket }) => ({ task, ...(ticket as Ticket) }));
        const isOver = !wanted.has(name) && (isLast || !isLight(name));
        if (dropped.length === 0 && !isOver) continue;
        for (const { entry } of dropped) yield* removeEntry(folder, entry);
        const view = yield* viewPool(folder, queue.get(name));
        const owners = new Set(dropped.map(({ entry }) => view.entries.get(entry)));
        jobs.push(...view.active.filter(({ id }) => owners.has(id)));
        // A finished task keeps its exit file for the next run.
        for (const { task } of dropped) yield* removeJobFile(task, "ticket");
        if (!isOver) continue;
        // A free job that runs ends by itself. A task that still waits is another run's.
        if (![...view.entries.values()].includes(undefined))
          jobs.push(...view.free.filter(({ state }) => state === "PENDING"));
        if (isLight(name)) yield* writeJson(closedFile(folder), {});
        for (const pool of pools.values()) if (pool.name === name) pool.untried = undefined;
        watched.delete(name);
      }
      if (jobs.length > 0)
        yield* callSlurm(
          "scancel",
          jobs.map(({ id }) => id),
        );
    },
    Effect.catch(warnOfJobs),
    Effect.uninterruptible,
  );

  const poll = Effect.gen(function* () {
    if (orders.size + abandoned.length === 0) return;
    const listed = yield* readQueue;
    const [queue, queued] = [Map.groupBy(listed, ({ name }) => name), listed.filter((job) => !hasEnded(job)).length];
    const guard = <A>(order: Order, work: Effect.Effect<A, Problem>) =>
      Effect.catch(work, (problem) => finish(order, Effect.fail(problem)));
    yield* cancel(queue, false);
    for (const order of [...orders]) if (!order.ticket) yield* guard(order, enter(order));
    for (const [name, members] of Map.groupBy([...orders], ({ ticket }) => ticket?.pool)) {
      if (name === undefined) continue;
      const view = yield* viewPool(poolFolder(members[0].task.store, name), queue.get(name));
      const waiting: Order[] = [];
      for (const order of members)
        if (yield* guard(order, inspect(order, order.ticket as Ticket, view))) waiting.push(order);
      const { pool } = members[0];
      yield* pool.name === name ? staff(pool, view, waiting, queued) : takeOver(view, waiting);
    }
  }).pipe(
    // The jobs go on while the controller is away.
    Effect.catch(({ message }) => Effect.sync(() => orders.forEach((order) => void order.progress(0, message)))),
    Effect.catchDefect((defect) =>
      Effect.forEach([...orders], (order) => finish(order, Effect.fail(new WorkError({ message: String(defect) })))),
    ),
  );
  const close = Effect.gen(function* () {
    if (watched.size > 0)
      yield* cancel(
        Map.groupBy(yield* readQueue, ({ name }) => name),
        true,
      );
  });
  yield* Effect.addFinalizer(() => Effect.catch(close, warnOfJobs));
  yield* poll.pipe(Effect.delay(settings.pollSeconds * 1000), Effect.forever, Effect.forkScoped);

  return {
    execute: Effect.fnUntraced(function* (task, needs, progress) {
      if (needs.network) return yield* host.local.execute(task, needs, progress);
      const onGpu = host.onGpu && needs.tensors === true;
      const request = allocate(settings, task.id, needs, onGpu);
      const environment = {
        ...(needs.tensors && (yield* host.tensors(request.cpus))),
        ...(!onGpu && { CUDA_VISIBLE_DEVICES: "" }),
      };
      const hadExit = existsSync(jobFile(task.workFolder, "exit"));
      const earlier = yield* readSealed<JobExit>(jobFile(task.workFolder, "exit"));
      const isRepeated = asked.has(task.workFolder);
      asked.add(task.workFolder);
      if (earlier?.kind === "done" && !isRepeated) return earlier.outcome;
      // An earlier run's failure may have been mended since.
      if (earlier || hadExit) yield* Effect.andThen(removeJobFile(task, "ticket"), removeJobFile(task, "exit"));
      const found = yield* readSealed<Ticket>(jobFile(task.workFolder, "ticket"));
      const ticket = found?.pool && existsSync(poolFolder(task.store, found.pool)) ? found : undefined;
      if (ticket) watched.set(ticket.pool, poolFolder(task.store, ticket.pool));

      const label = labelPool(task, needs);
      const key = JSON.stringify([label, request]);
      const pool = pools.get(key) ?? planPool(settings, task.store, label, request);
      pools.set(key, pool);
      const result = yield* Deferred.make<Outcome, Problem>();
      const order: Order = {
        task,
        environment,
        nodeFlags: needs.nodeFlags ?? [],
        pool,
        weight: weigh(needs),
        progress,
        result,
        ticket,
        losses: 0,
      };
      orders.add(order);
      progress(0);
      return yield* Effect.onInterrupt(Deferred.await(result), () =>
        Effect.sync(() => orders.delete(order) && abandoned.push(order)),
      );
    }),
  };
});

const describeQueued = ({ id, state, reason }: QueuedJob): string | undefined =>
  state === "PENDING" ? `job ${id} is queued (${reason})` : undefined;

function warnOfJobs({ message }: Problem): Effect.Effect<void> {
  return Effect.sync(() => console.error(`Some jobs may still be running. ${message}`));
}
