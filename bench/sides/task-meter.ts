/** Preloaded into a command and its workers: appends the processor time and peak memory of each task to SUNTO_METER. */
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";

/** A command's own process has no task. */
export interface Reading {
  readonly task?: string;
  readonly seconds: number;
  readonly peak: number;
}

let [task, counted] = [undefined as string | undefined, 0];

function takeReading(): Reading {
  const { user, system } = process.cpuUsage();
  const seconds = (user + system - counted) / 1e6;
  counted = user + system;
  return { task, seconds, peak: 1024 * Number(/VmHWM:\s+(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1]) };
}

const record = (): void => appendFileSync(process.env.SUNTO_METER as string, `${JSON.stringify(takeReading())}\n`);

if (process.send) {
  // A worker is killed when it is no longer needed, so it records before each answer.
  const [emit, send] = [process.emit, process.send];
  process.emit = ((...args: [string, { id: string }]) => {
    if (args[0] === "message") {
      takeReading();
      task = args[1].id;
      // Linux then measures the peak anew.
      writeFileSync("/proc/self/clear_refs", "5");
    }
    return Reflect.apply(emit, process, args);
  }) as typeof emit;
  process.send = (...args: unknown[]) => {
    record();
    return Reflect.apply(send, process, args);
  };
} else process.on("exit", record);
