/** Loaded into each of a run's processes. A worker logs the processor time of each task, and whether it was one of several. */
import { appendFileSync } from "node:fs";
import type { Task } from "../../engine/executors/task.ts";

const send = process.send?.bind(process) as (message: { kind: string }, ...rest: unknown[]) => boolean;
let [task, before] = [undefined as Task | undefined, process.cpuUsage()];

if (process.send) {
  // A listener of its own would take the first task before the worker listens.
  const emit = process.emit.bind(process) as (event: string, ...values: unknown[]) => boolean;
  process.emit = ((event: string, ...values: unknown[]) => {
    if (event === "message") [task, before] = [values[0] as Task, process.cpuUsage()];
    return emit(event, ...values);
  }) as typeof process.emit;
  process.send = (message: { kind: string }, ...rest: unknown[]): boolean => {
    if (message.kind === "done" && task) {
      const { user, system } = process.cpuUsage(before);
      const isShared = task.round ? task.round.tasks > 1 : task.shard !== undefined && task.shards > 1;
      const line = { stage: task.stage, isShared, seconds: (user + system) / 1e6 };
      appendFileSync(process.env.SUNTO_BENCH_TASKS as string, `${JSON.stringify(line)}\n`);
    }
    return send(message, ...rest);
  };
}
