/** Runs each side of a comparison in a process of its own, in turn, and sets the results side by side. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { tensorEnvironment } from "../models/tensor/runtime.ts";

/** What a side prints. */
export interface Measure {
  /** Units of work a second, once for each repeat. */
  readonly rates: number[];
  /** The process's peak resident memory, in bytes. */
  readonly peak: number;
  readonly [figure: string]: unknown;
}

/** On a busy machine the wall clock measures the neighbours. Each side can then have one thread, and count its processor time. */
export const countsProcessor = process.env.SUNTO_BENCH_CLOCK === "processor";
const clockArguments = countsProcessor ? ["--import", join(import.meta.dirname, "sides", "processor-clock.ts")] : [];

/** Seconds. Processor time is that of the process `pid`, or else of this one's ended children. */
export function readClock(pid?: number): number {
  return countsProcessor ? readProcessorSeconds(pid) : performance.now() / 1000;
}

export function readProcessorSeconds(pid?: number): number {
  const fields = readFileSync(`/proc/${pid ?? "self"}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  const [user, system] = fields.slice(pid ? 11 : 13).map(Number);
  return (user + system) / 100;
}

export const threads = countsProcessor ? 1 : availableParallelism();
export const python = process.env.SUNTO_TEST_PYTHON as string;

function runSide(program: string, args: string[], input: object, variables = {}): Measure {
  const env = { ...process.env, ...tensorEnvironment(threads), CUDA_VISIBLE_DEVICES: "", ...variables };
  const start = readClock();
  const output = execFileSync(program, args, {
    input: JSON.stringify(input),
    env,
    encoding: "utf8",
    stdio: ["pipe", "pipe", "inherit"],
    maxBuffer: 2 ** 30,
  });
  return { ...JSON.parse(output.trimEnd().split("\n").at(-1) as string), seconds: readClock() - start };
}

/** With SUNTO_PEER_MALLOC=1 the peers get Sunto's allocator settings too, which trade memory for speed. */
const peerVariables = process.env.SUNTO_PEER_MALLOC
  ? {}
  : { MALLOC_MMAP_MAX_: undefined, MALLOC_MMAP_THRESHOLD_: undefined, MALLOC_TRIM_THRESHOLD_: undefined };

/** `bench` is this folder, or that of another version of Sunto. */
export const runOurs = (
  side: string,
  task: string,
  input: object,
  variables = {},
  bench = import.meta.dirname,
): Measure =>
  runSide(
    process.execPath,
    [...process.execArgv, ...clockArguments, join(bench, "sides", `${side}.ts`), task],
    input,
    variables,
  );

export const runPeer = (side: string, task: string, input: object): Measure =>
  runSide(python, ["-W", "ignore", join(import.meta.dirname, "sides", `${side}.py`), task], input, peerVariables);

/** Runs the sides in turn so many times, and pools each one's rates. A shared machine's speed drifts from minute to minute. */
export function alternate(rounds: number, ...sides: (() => Measure)[]): Measure[] {
  const all = Array.from({ length: rounds }, () => sides.map((side) => side()));
  return all[0].map((first, at) => ({ ...first, rates: all.flatMap((round) => round[at].rates) }));
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
}

const round = (value: number): string => Number(value.toPrecision(3)).toLocaleString("en");

function describe({ rates, peak }: Measure): string {
  const spread = rates.length > 1 ? ` (${round(Math.min(...rates))}–${round(Math.max(...rates))})` : "";
  return `${round(median(rates))}${spread} | ${peak ? (peak / 1e9).toFixed(2) : "–"}`;
}

export const header =
  "| Work | Peer | Sunto | GB | Peer's | GB | Ratio | Notes |\n| --- | --- | --: | --: | --: | --: | --: | --- |";

export function report(work: string, peer: string, ours: Measure, theirs: Measure, ...notes: string[]): void {
  const ratio = median(ours.rates) / median(theirs.rates);
  console.log(
    `| ${work} | ${peer} | ${describe(ours)} | ${describe(theirs)} | ${round(ratio)}× | ${notes.join("; ")} |`,
  );
}
