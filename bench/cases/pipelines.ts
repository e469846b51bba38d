/** A whole command, from start to exit: a run with nothing to do. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "../../tests/support/folders.ts";
import { python, report } from "../measure.ts";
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

export const pipelineCases = { cached: compareCached };
