/** `datasets` beside its peers, and at sizes far apart: time, memory across all its processes, and disk. */
import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../tests/support/folders.ts";
import { writeAlikePairs, writeCorpus, writeShortPairs } from "../corpus.ts";
import { countsProcessor, type Measure, readProcessorSeconds, report, runPeer } from "../measure.ts";

const fanpageRows = 84_308;

/** Resident bytes of a process and all below it, where shared pages count for each. It notes the processor seconds of each. */
function measureTree(pid: string, used: Map<string, number>): number {
  try {
    const own = 1024 * Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
    used.set(pid, readProcessorSeconds(Number(pid)));
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    return children.reduce((sum, child) => sum + measureTree(child, used), own);
  } catch {
    return 0;
  }
}

const sum = (values: Iterable<number>): number => [...values].reduce((total, value) => total + value, 0);

interface Build extends Measure {
  readonly notes: string[];
}

function startRun(path: string, cwd: string, variables: NodeJS.ProcessEnv = {}): ChildProcess {
  const command = ["run", "datasets", "--data", `news=${path}`, "--set", "filter.enabled=true", "--jobs", "2"];
  return spawn(process.execPath, [join(import.meta.dirname, "../../bin/pipeline.js"), ...command], {
    cwd,
    env: { ...process.env, ...variables },
    stdio: ["ignore", "ignore", "inherit"],
  });
}

/** Pairs a second by the clock, with nothing watching the run, as nothing watches a peer. */
async function timeBuild(path: string, count: number): Promise<number> {
  const [cwd, started] = [scratchFolder(), performance.now()];
  const [code] = await once(startRun(path, cwd), "exit");
  const seconds = (performance.now() - started) / 1000;
  assert.equal(code, 0);
  rmSync(cwd, { recursive: true });
  return count / seconds;
}

/** `path` holds so many pairs. */
async function build(path: string, count: number): Promise<Build> {
  const cwd = scratchFolder();
  const clock = import.meta.resolve("../sides/task-clock.ts");
  const [log, started] = [join(cwd, "tasks.jsonl"), performance.now()];
  const child = startRun(path, cwd, { NODE_OPTIONS: `--import=${clock}`, SUNTO_BENCH_TASKS: log });
  const used = new Map<string, number>();
  let peak = 0;
  const timer = setInterval(() => {
    peak = Math.max(peak, measureTree(String(child.pid), used));
  }, 100);
  const [code] = await once(child, "exit");
  clearInterval(timer);
  assert.equal(code, 0);
  const [seconds, processor] = [(performance.now() - started) / 1000, sum(used.values())];
  const tasks: { stage: string; isShared: boolean; seconds: number }[] = readFileSync(log, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const shared = sum(tasks.flatMap((task) => (task.isShared ? task.seconds : [])));
  const byStage = Array.from(
    Map.groupBy(tasks, ({ stage }) => stage),
    ([stage, all]) => `${stage} ${sum(all.map((task) => task.seconds)).toFixed(1)}`,
  );
  const disk = Number.parseInt(execFileSync("du", ["-sb", ".pipeline"], { cwd, encoding: "utf8" }), 10);
  rmSync(cwd, { recursive: true });
  const notes = [
    `${seconds.toFixed(0)} s, and ${processor.toFixed(0)} s of processor (${byStage.join(", ")})`,
    `${(100 * (1 - shared / processor)).toFixed(1)}% of that outside sharded tasks`,
    `a store of ${(disk / 1e9).toFixed(1)} GB`,
  ];
  return { rates: [count / (countsProcessor ? processor : seconds)], peak, notes };
}

const describeWork = (count: number, kind: string): string =>
  `A dataset of ${count.toLocaleString("en")} ${kind}, two processes, pairs/s`;

/**
 * A shared machine's speed drifts, so Sunto runs before and after each turn of a peer. On fewer pairs, a peer's start would
 * count against it.
 */
async function comparePeers(): Promise<void> {
  const path = join(scratchFolder(), "news.jsonl");
  await writeCorpus(path, fanpageRows);
  const peers = [
    { task: "by_datasets", name: "`datasets.map` with rouge-score", rates: [] as number[], peak: 0 },
    { task: "by_datatrove", name: "datatrove with MinHash", rates: [] as number[], peak: 0 },
  ];
  const first = await build(path, fanpageRows);
  const ours = { ...first, rates: [...first.rates] };
  for (let turn = 0; turn < 3; turn++) {
    for (const { task, rates } of peers) {
      rates.push(...runPeer("corpora", task, { path, processes: 2 }).rates);
      ours.rates.push(countsProcessor ? (await build(path, fanpageRows)).rates[0] : await timeBuild(path, fanpageRows));
    }
  }
  for (const peer of peers) report(describeWork(fanpageRows, "pairs"), peer.name, ours, peer, ...ours.notes);
}

/** SUNTO_BENCH_ROWS gives another size. The other side is Sunto itself on a tenth of the rows. */
function compareSizes(kind: string, write: typeof writeCorpus, usual: number): () => Promise<void> {
  return async () => {
    const count = Number(process.env.SUNTO_BENCH_ROWS ?? usual);
    const tenth = Math.round(count / 10);
    const path = join(scratchFolder(), "news.jsonl");
    const measure = (rows: number): Promise<Build> => write(path, rows).then(() => build(path, rows));
    const [small, large] = [await measure(tenth), await measure(count)];
    report(describeWork(count, kind), `Sunto on ${tenth.toLocaleString("en")}`, large, small, ...large.notes);
  };
}

export const scaleCases = {
  datasets: comparePeers,
  scale: compareSizes("pairs", writeCorpus, 10 * fanpageRows),
  "short-pairs": compareSizes("short pairs", writeShortPairs, 20e6),
  "alike-pairs": compareSizes("pairs with one body", writeAlikePairs, 200_000),
};
