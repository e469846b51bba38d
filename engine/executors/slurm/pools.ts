/** A pool is the tasks that ask the same of the cluster, and the jobs that take them. This decides how many jobs. */
import { randomBytes } from "node:crypto";
import { basename, join } from "node:path";
import * as Effect from "effect/Effect";
import { type Problem, WorkError } from "../../../schemas/errors.ts";
import type { SlurmSettings } from "../../../schemas/slurm.ts";
import { isSmall, type Needs } from "../executor.ts";
import type { Task } from "../task.ts";
import type { Request } from "./allocation.ts";
import type { Launch } from "./arrays.ts";
import { hasEnded, listJobs, type QueuedJob } from "./commands.ts";
import { listEntries } from "./files.ts";

/** A pool of this run. One of an earlier run is only watched: it gets no new task or job. */
export interface Pool extends Launch {
  /** The last job submitted, until a task is seen to be claimed. */
  untried?: string;
  busySince?: number;
  /** When to ask again after a refusal, unless the user's queue has shrunk below `queued`. */
  refused?: { readonly message: string; readonly until: number; readonly queued: number; readonly whileEmpty: number };
}

/** A pool at one poll. The jobs are read before the entries, so a job that has ended changes no entry. */
export interface View {
  readonly folder: string;
  readonly jobs: ReadonlyMap<string, QueuedJob>;
  readonly entries: ReadonlyMap<string, string | undefined>;
  readonly active: readonly QueuedJob[];
  /** The active jobs that have no task. */
  readonly free: readonly QueuedJob[];
}

/** Light tasks get a job for so many bytes of input. */
const bytesPerJob = 16e6;
/** When light tasks have waited so long with every job at work, they were not so light, and the jobs are doubled. */
const backlogSeconds = 30;

/** The share of a job that a task is expected to fill. One of less than 1 is light. */
export const weigh = (needs: Needs): number => (isSmall(needs) ? Math.min(1, needs.inputBytes / bytesPerJob) : 1);

/** Light tasks of all steps share a pool. Others have their step's, whose jobs bear its name. */
export const labelPool = (task: Task, needs: Needs): string =>
  weigh(needs) < 1 ? "light+" : task.id.replace(/[^\w:.-]/g, "_").slice(0, 60);

export const isLight = (pool: string): boolean => pool.startsWith("sunto-light+");

export const poolFolder = (store: string, pool: string): string => join(store, "jobs", pool);

export function planPool(settings: SlurmSettings, store: string, label: string, request: Request): Launch {
  const name = `sunto-${label}-${randomBytes(6).toString("hex")}`;
  const options = {
    folder: poolFolder(store, name),
    // So each task has at least nine tenths of the time limit. A job's start takes some seconds.
    takesFor: Math.max(request.seconds / 10, 5),
    // Long enough for the run to see a task done, and to give out those that follow it.
    idlesFor: isLight(name) ? 15 + 3 * settings.pollSeconds : 0,
    lateFileSeconds: settings.lateFileSeconds,
  };
  return { name, request, options };
}

export const viewPool = Effect.fnUntraced(function* (
  folder: string,
  listed: readonly QueuedJob[] = [],
): Effect.fn.Return<View, Problem> {
  const entries = yield* listEntries(folder);
  const [active, owners] = [listed.filter((job) => !hasEnded(job)), new Set(entries.values())];
  const jobs = new Map(listed.map((job) => [job.id, job]));
  return { folder, jobs, entries, active, free: active.filter(({ id }) => !owners.has(id)) };
});

/** Fails if a job, which a killed run has left, may still do a task of one of these pools. */
export const refuseLiveJobs = Effect.fnUntraced(function* (
  folders: readonly string[],
): Effect.fn.Return<void, Problem> {
  const busy = yield* Effect.filter(folders, (folder) => Effect.map(listEntries(folder), ({ size }) => size > 0));
  if (busy.length === 0) return;
  const listed = yield* Effect.mapError(listJobs(`--name=${busy.map((folder) => basename(folder))}`), () => {
    const remedy = `Try again on the cluster's login node. If they have ended, delete ${busy.join(" and ")}.`;
    return new WorkError({ message: `A run has left Slurm jobs, and squeue does not say how they are. ${remedy}` });
  });
  const live = listed.filter((job) => !hasEnded(job)).map(({ id }) => id);
  if (live.length === 0) return;
  const remedy = `Wait for them, or end them with \`scancel ${live.join(" ")}\`, and try again.`;
  return yield* new WorkError({ message: `A run has left Slurm jobs, which may still write to the store. ${remedy}` });
});

export interface Load {
  /** Of the tasks that wait or are under way. */
  readonly weights: readonly number[];
  readonly waiting: number;
  /** The jobs that are queued or running, and those of them that have no task. */
  readonly active: number;
  readonly free: number;
  /** For how long tasks have waited with no job free. */
  readonly backlog: number;
}

export function countMissingJobs({ weights, waiting, active, free, backlog }: Load): number {
  // With two, one slow task holds up no other.
  const wanted = Math.max(
    2,
    Math.ceil(weights.reduce((sum, weight) => sum + weight, 0)),
    backlog > backlogSeconds ? 2 * active : 0,
  );
  return Math.max(0, Math.min(wanted - active, waiting - free));
}
