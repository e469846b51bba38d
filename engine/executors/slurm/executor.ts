/**
 * The Slurm executor. A task waits in a pool until one of the pool's jobs claims it. At each poll the executor looks
 * at the tasks, and submits the jobs that the pools lack. A task is done when its exit file is there, whatever Slurm says.
 */
import { existsSync } from "node:fs";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { readSealed, writeJson } from "../../../artifacts/files.ts";
import { hashValue } from "../../../artifacts/hashes.ts";
import { type Problem, WorkError } from "../../../schemas/errors.ts";
import type { SlurmSettings } from "../../../schemas/slurm.ts";
import type { Outcome } from "../../cache/results.ts";
import type { Executor } from "../executor.ts";
import type { Environment } from "../workers.ts";
import { allocate } from "./allocation.ts";
import { createSubmitter } from "./arrays.ts";
import {
  callSlurm,
  describeQueued,
  hasEnded,
  isOwnLimit,
  isTransient,
  type QueuedJob,
  readArrayLimit,
  readQueue,
} from "./commands.ts";
import { closedFile, isUnclaimed, type JobExit, jobFile, removeEntry, type Ticket } from "./files.ts";
import { type Order, openOrders, removeJobFile } from "./orders.ts";
import {
  countMissingJobs,
  isLight,
  labelPool,
  type Pool,
  planPool,
  poolFolder,
  type View,
  viewPool,
  weigh,
} from "./pools.ts";

interface Host {
  /** For the tasks that need the network. */
  readonly local: Executor;
  readonly onGpu: boolean;
  tensors(threads: number): Effect.Effect<Environment, Problem>;
}

export const openSlurmExecutor = Effect.fnUntraced(function* (
  settings: SlurmSettings,
  host: Host,
): Effect.fn.Return<Executor, Problem, Scope.Scope> {
  const submit = createSubmitter(Math.min(yield* readArrayLimit, settings.maxArraySize ?? Number.POSITIVE_INFINITY));
  const { orders, finish, enter, release, lose, inspect } = openOrders(settings);
  const [abandoned, pools] = [[] as Order[], new Map<string, Pool>()];
  /** The folder of each pool that may have jobs, by its name. */
  const watched = new Map<string, string>();
  /** A task that is asked for again had an outcome that would not do. */
  const asked = new Set<string>();
  /** All the user's jobs that count towards a submit limit. */
  let queued = 0;

  /** Submits the jobs that a pool of this run lacks. */
  const staff = Effect.fnUntraced(function* (pool: Pool, view: View, waiting: readonly Order[]) {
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
      if (view.jobs.size > active.length && (yield* isListingOld(view, waiting))) return;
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

  /** An earlier run's pool keeps as many tasks as it has jobs for, and with them their place in the queue, if those ask for the same. */
  const takeOver = Effect.fnUntraced(function* (view: View, waiting: readonly Order[]) {
    for (const [at, order] of waiting.entries()) {
      const { entry, request } = order.ticket as Ticket;
      if (at < view.free.length && request === hashValue(order.pool.request))
        order.progress(0, describeQueued(view.free[at]));
      else if (yield* removeEntry(view.folder, entry)) yield* release(order);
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
        if (isLight(name) && view.active.length > 0) yield* writeJson(closedFile(folder), {});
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
    const queue = Map.groupBy(listed, ({ name }) => name);
    queued = listed.filter((job) => !hasEnded(job)).length;
    const guard = <A>(order: Order, work: Effect.Effect<A, Problem>) =>
      Effect.catch(work, (problem) => finish(order, Effect.fail(problem)));
    yield* cancel(queue, false);
    for (const order of [...orders].filter(({ ticket }) => !ticket)) {
      watched.set(order.pool.name, order.pool.options.folder);
      yield* guard(order, enter(order));
    }
    for (const [name, members] of Map.groupBy([...orders], ({ ticket }) => ticket?.pool)) {
      if (name === undefined) continue;
      const view = yield* viewPool(poolFolder(members[0].task.store, name), queue.get(name));
      const waiting: Order[] = [];
      for (const order of members)
        if (yield* guard(order, inspect(order, order.ticket as Ticket, view))) waiting.push(order);
      const { pool } = members[0];
      yield* pool.name === name ? staff(pool, view, waiting) : takeOver(view, waiting);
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

/** An old listing shows tasks as waiting whose jobs have come and gone. Jobs claim the oldest first, so this marks those. */
const isListingOld = Effect.fnUntraced(function* (view: View, waiting: readonly Order[]) {
  for (const order of waiting) {
    if (yield* isUnclaimed(view.folder, (order.ticket as Ticket).entry)) break;
    order.isClaimed = true;
  }
  return waiting.some(({ isClaimed }) => isClaimed);
}, Effect.uninterruptible);

function warnOfJobs({ message }: Problem): Effect.Effect<void> {
  return Effect.sync(() => console.error(`Some jobs may still be running. ${message}`));
}
