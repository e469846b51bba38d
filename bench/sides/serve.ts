/** Our side's protocol: the task's name as an argument, its input on standard input, and a Measure on standard output. */
import { readFileSync } from "node:fs";

export async function serve(tasks: Record<string, (input: never) => object | Promise<object>>): Promise<void> {
  const result = await tasks[process.argv[2]](JSON.parse(readFileSync(0, "utf8")) as never);
  // getrusage would count the parent's memory too.
  const peak = 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1]);
  console.log(JSON.stringify({ ...result, peak }));
}

/** Units a second, for each of so many repeats. */
export async function time(units: number, repeats: number, work: () => unknown): Promise<number[]> {
  const rates = [];
  while (rates.length < repeats) {
    const start = performance.now();
    await work();
    rates.push((1000 * units) / (performance.now() - start));
  }
  return rates;
}
