/** Whole commands, from start to exit: a run with nothing to do, and the making of a dataset. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "../../tests/support/folders.ts";
import { writeCorpus } from "../corpus.ts";
import { python, report, runPeer } from "../measure.ts";
import { time } from "../sides/serve.ts";

const launcher = join(import.meta.dirname, "../../bin/pipeline.js");

function call(cwd: string, program: string, ...args: string[]): string {
  const env = { ...process.env, DVC_NO_ANALYTICS: "1" };
  return execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 30 });
}

async function compareCached(): Promise<void> {
  const [mine, theirs, dvc] = [scratchFolder(), scratchFolder(), join(dirname(python), "dvc")];
  const { length } = JSON.parse(call(mine, process.execPath, launcher, "run", "full", "--json")).stages;
  const stages = Array.from({ length }, (_, at) => {
    const input = at === 0 ? "input" : `out${(at - 1) >> 1}`;
    return [`s${at}`, { cmd: `cp ${input} out${at}`, deps: [input], outs: [`out${at}`] }];
  });
  writeFileSync(join(theirs, "input"), "a row\n");
  writeFileSync(join(theirs, "dvc.yaml"), JSON.stringify({ stages: Object.fromEntries(stages) }));
  for (let at = 0; at < length; at++) writeFileSync(join(theirs, `out${at}`), "a row\n");
  call(theirs, dvc, "init", "--no-scm");
  call(theirs, dvc, "config", "core.check_update", "false");
  call(theirs, dvc, "commit", "--force");
  const ours = await time(1, 6, () => call(mine, process.execPath, launcher, "run", "full"));
  const peer = await time(1, 4, () => call(theirs, dvc, "repro"));
  report(
    "`run full`, all cached, runs/s",
    "`dvc repro`",
    { rates: ours.slice(1), peak: 0 },
    { rates: peer.slice(1), peak: 0 },
    `${length} stages each`,
  );
}

async function compareDatasets(): Promise<void> {
  const [folder, count, part] = [scratchFolder(), 84_308, 3828];
  await Promise.all([count, part].map((rows) => writeCorpus(join(folder, `${rows}.jsonl`), rows)));
  const flags = ["--data", `news=${count}.jsonl`, "--set", "filter.enabled=true", "--jobs", "2"];
  const rates = await time(count, 1, () => call(folder, process.execPath, launcher, "run", "datasets", ...flags));
  const theirs = runPeer("text", "build", { path: join(folder, `${part}.jsonl`), processes: 2 });
  report(
    "A dataset of 84,308 pairs, two processes, pairs/s",
    "`datasets.map` with rouge-score",
    { rates, peak: 0 },
    { ...theirs, peak: 0 },
    "the peer on 3,828 pairs",
  );
}

export const pipelineCases = { cached: compareCached, datasets: compareDatasets };
