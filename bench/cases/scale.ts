/** `datasets` at the Fanpage corpus's size and at ten times that: time, memory across all its processes, and disk. */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../tests/support/folders.ts";
import { writeCorpus } from "../corpus.ts";
import { type Measure, report } from "../measure.ts";

/** Resident bytes of a process and all below it. Pages that they share count once for each. */
function measureTree(pid: string): number {
  try {
    const own = 1024 * Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    return children.reduce((sum, child) => sum + measureTree(child), own);
  } catch {
    return 0;
  }
}

async function build(count: number): Promise<Measure & { seconds: number; disk: number }> {
  const cwd = scratchFolder();
  await writeCorpus(join(cwd, "news.jsonl"), count);
  const command = "run datasets --data news=news.jsonl --set filter.enabled=true --jobs 2".split(" ");
  const started = performance.now();
  const child = spawn(process.execPath, [join(import.meta.dirname, "../../bin/pipeline.js"), ...command], {
    cwd,
    stdio: ["ignore", "ignore", "inherit"],
  });
  let peak = 0;
  const timer = setInterval(() => {
    peak = Math.max(peak, measureTree(String(child.pid)));
  }, 100);
  const [code] = await once(child, "exit");
  clearInterval(timer);
  assert.equal(code, 0);
  const seconds = (performance.now() - started) / 1000;
  const disk = Number.parseInt(execFileSync("du", ["-sb", ".pipeline"], { cwd, encoding: "utf8" }), 10);
  rmSync(cwd, { recursive: true });
  return { rates: [count / seconds], peak, seconds, disk };
}

async function compareSizes(): Promise<void> {
  const [small, large] = [await build(84_308), await build(843_080)];
  const times = `${large.seconds.toFixed(0)} s against ${small.seconds.toFixed(0)} s, ${(large.seconds / small.seconds).toFixed(1)} times as long`;
  report(
    "A dataset of 843,080 pairs, pairs/s",
    "Sunto on 84,308",
    large,
    small,
    times,
    `a store of ${(large.disk / 1e9).toFixed(1)} GB`,
  );
}

export const scaleCases = { scale: compareSizes };
