/**
 * Two pieces of work side by side on a CPU, each with half of the threads. Threads that share a small op spend much of
 * their time in meeting after it, and those of different lanes never meet.
 */
import { availableParallelism } from "node:os";
import { loadRuntime } from "./runtime.ts";

const MAX_THREADS = 127;

let lanes: number[] | undefined;
let current: number | undefined;

/** The lane in which compiled functions are now queued, if any. */
export const findLane = (): number | undefined => current;

/** Work is cut for lanes on any CPU, so that its results do not depend on the number of threads. */
export const hasLanes = (): boolean => process.env.SUNTO_DEVICE !== "cuda";

/** None for a single thread. */
function findLanes(): number[] {
  const threads = Number(process.env.TF_NUM_INTRAOP_THREADS) || availableParallelism();
  const each = Math.min(Math.ceil(threads / 2), MAX_THREADS);
  lanes ??= hasLanes() && threads > 1 ? [each, each].map((count) => loadRuntime().openLane(count)) : [];
  return lanes;
}

/**
 * Does two lists of jobs, each in its order. The compiled functions that a job calls are queued and return at once, so
 * their results have only the sizes that a trace knows. Any other op on such a result waits for it, and so holds up the
 * jobs that are not yet queued.
 */
export function runInLanes<A>(jobs: readonly (readonly (() => A)[])[]): A[][] {
  // A lone job has all the threads.
  const used = jobs.every(({ length }) => length > 0) ? findLanes() : [];
  const results: A[][] = jobs.map(() => []);
  try {
    // The lanes take turns, so that both start early.
    for (let place = 0; jobs.some(({ length }) => place < length); place++) {
      for (const [at, list] of jobs.entries()) {
        current = used[at];
        if (place < list.length) results[at].push(list[place]());
      }
    }
    return results;
  } finally {
    current = undefined;
    loadRuntime().awaitLanes();
  }
}
