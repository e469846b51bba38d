/**
 * The files through which a run and its jobs talk. They outlive both, so a restarted run finds its jobs again.
 *
 * A pool is a folder under `jobs/`, with a file for each of its tasks and a log for each job. A job claims a task by
 * adding its own id to the file's name, and deletes the file once it has written the task's exit. Renaming and deleting
 * are decided by the file server, so they tell the truth even while a cache hides or still shows a file.
 */
import { existsSync } from "node:fs";
import { opendir, rename, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as Effect from "effect/Effect";
import { listFolder, unless } from "../../../artifacts/files.ts";
import { attempt, type Problem } from "../../../schemas/errors.ts";
import type { TaskExit } from "../task.ts";
import type { Paused } from "../worker.ts";

/** Which pool holds a task, and under what name. It is written before the task enters the pool. */
export interface Ticket {
  readonly pool: string;
  readonly entry: string;
  /** The hash of what the pool's jobs ask of the cluster. */
  readonly request: string;
}

/** `paused` is a checkpoint on a cluster that does not requeue. */
export type JobExit = (TaskExit | Paused) & { readonly job: string };

/** What the jobs of a pool are told. Times are in seconds. */
export interface JobOptions {
  readonly folder: string;
  /** For how long after its start a job takes further tasks. */
  readonly takesFor: number;
  /** For how long it waits for one. */
  readonly idlesFor: number;
  readonly lateFileSeconds: number;
}

export const memoryRemedy =
  "Raise its memoryGb under slurm.stages, or its cpus where the site gives memory by the core.";

export const jobFile = (workFolder: string, name: "ticket" | "progress" | "exit"): string =>
  join(workFolder, "job", `${name}.json`);

export const entryFile = (folder: string, entry: string, job?: string): string =>
  join(folder, "tasks", `${entry}${job ? `@${job}` : ""}.json`);

/** It says that no more tasks will come. */
export const closedFile = (folder: string): string => join(folder, "closed.json");

/** The entries of a pool, oldest first, each with the job that has claimed it. */
export function listEntries(folder: string): Effect.Effect<Map<string, string | undefined>, Problem> {
  return Effect.map(listFolder(join(folder, "tasks")), (names) => {
    const matches = names.map((name) => /^(\d+)(?:@(\w+))?\.json$/.exec(name)).filter((match) => match !== null);
    return new Map(matches.map(([, entry, job]) => [entry, job]));
  });
}

const wasThere = (change: () => Promise<void>): Effect.Effect<boolean, Problem> =>
  attempt(
    async () =>
      (await unless(
        ["ENOENT"],
        change().then(() => true),
      )) ?? false,
  );

/** False if another job, or the run, was first. */
export const claimEntry = (folder: string, entry: string, job: string): Effect.Effect<boolean, Problem> =>
  wasThere(() => rename(entryFile(folder, entry), entryFile(folder, entry, job)));

/** Asks the file server whether no job has claimed it, by claiming it for a moment. */
export const isUnclaimed = (folder: string, entry: string): Effect.Effect<boolean, Problem> =>
  wasThere(async () => {
    await rename(entryFile(folder, entry), entryFile(folder, entry, "run"));
    await rename(entryFile(folder, entry, "run"), entryFile(folder, entry));
  });

/** False if it has been claimed or finished meanwhile. */
export const removeEntry = (folder: string, entry: string, job?: string): Effect.Effect<boolean, Problem> =>
  wasThere(() => unlink(entryFile(folder, entry, job)));

/** NFS remembers that a name was missing, until it sees that the folder has changed. Opening the folder has it look. */
async function isVisible(path: string): Promise<boolean> {
  if (existsSync(path)) return true;
  if (!(await isVisible(dirname(path)))) return false;
  await (await opendir(dirname(path)).catch(() => undefined))?.close();
  return existsSync(path);
}

export const areVisible = (paths: readonly string[]): Effect.Effect<boolean> =>
  Effect.promise(async () => {
    for (const path of paths) if (!(await isVisible(path))) return false;
    return true;
  });
