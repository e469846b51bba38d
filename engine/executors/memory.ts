/** Tells a worker that ran out of memory from one that died of something else, and says so. */
import { readFileSync } from "node:fs";
import type { Readable } from "node:stream";
import type { Task } from "./task.ts";

/** V8's own limit on the heap, or that of the machine, container or job. */
export type Shortage = "heap" | "system";

export function describeShortage(
  { shard, shards }: Pick<Task, "shard" | "shards">,
  shortage: Shortage,
  remedy: string,
): string {
  const start = `It ran out of memory${shard === undefined ? "" : ` in shard ${shard + 1} of ${shards}`}`;
  const split = shard === undefined ? "" : " More shards make each one smaller.";
  if (shortage === "system") return `${start}. ${remedy}${split}`;
  return `${start}: Node's heap reached its limit. Raise that, in MB, as with NODE_OPTIONS=--max-old-space-size=16000.${split}`;
}

/** Where V8's last words begin. A native stack trace follows. */
const crashReport = /\n?<--- Last few GCs --->|FATAL ERROR: .*Allocation failed|#\s*\n# Fatal .*(out of memory|OOM)/;

/** Passes a worker's standard error on, less V8's report of a shortage. Gives a function that says what was lacking. */
export function watchErrors(errors: Readable): () => Shortage | undefined {
  let [report, latest] = [undefined as string | undefined, ""];
  errors.setEncoding("utf8").on("data", (text: string) => {
    latest = (latest + text).slice(-1000);
    if (report !== undefined) report = (report + text).slice(0, 10_000);
    else {
      const start = text.search(crashReport);
      process.stderr.write(start < 0 ? text : text.slice(0, start));
      if (start >= 0) report = text.slice(start);
    }
  });
  return () => {
    if (report !== undefined) return /JavaScript heap|JavaScript out of/.test(report) ? "heap" : "system";
    return latest.includes("std::bad_alloc") ? "system" : undefined;
  };
}

/** How many processes Linux has killed for want of memory, at a cgroup's limit too. NaN on other systems. */
function countKills(): number {
  try {
    return Number(/^oom_kill (\d+)/m.exec(readFileSync("/proc/vmstat", "utf8"))?.[1]);
  } catch {
    return Number.NaN;
  }
}

/** The count is the whole machine's, so only that of the last seconds says something of one process. */
export function watchKills(count = countKills): { isRecent(): boolean; stop(): void } {
  let counts = new Array<number>(2).fill(count());
  const timer = setInterval(() => {
    counts = [counts[1], count()];
  }, 10_000).unref();
  return { isRecent: () => count() > counts[0], stop: () => clearInterval(timer) };
}
