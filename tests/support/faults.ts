/** Damage and kills. */
import { readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { createRandom } from "../../text/random.ts";
import { byId } from "./cli.ts";

/** `at` is a share of the file's length. */
export function flipByte(path, { at = 0.5, keepTime = false } = {}) {
  const [bytes, { atime, mtime }] = [readFileSync(path), statSync(path)];
  bytes[Math.floor(at * bytes.length)] ^= 1;
  writeFileSync(path, bytes);
  if (keepTime) utimesSync(path, atime, mtime);
}

function readProcess(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** A busy worker's title names its step. */
const listWorkers = (driver) =>
  readProcess(driver, `task/${driver}/children`)
    .split(" ")
    .flatMap((pid) => {
      const kind = /^sunto:([\w-]+)/.exec(pid && readProcess(pid, "cmdline"))?.[1];
      return kind ? { pid: Number(pid), kind } : [];
    });

/**
 * Runs a pipeline to its end, and kills its driver or a worker with -9 up to `perKind` times in each kind of stage,
 * after a seeded wait of up to `longest` seconds. Returns the last run's stages and the kills.
 */
export async function runWithKills(project, line, { seed, perKind = 1, longest = 1, kinds = /./ }) {
  const [random, kills] = [createRandom(seed), []];
  const countKills = (kind) => kills.filter((kill) => kill.kind === kind).length;
  for (;;) {
    const { child, done } = project.start(`${line} --json`);
    const before = kills.length;
    while (child.exitCode === null && child.signalCode === null) {
      await setTimeout(2);
      const target = listWorkers(child.pid).find(({ kind }) => kinds.test(kind) && countKills(kind) < perKind);
      if (!target) continue;
      // Most tasks last under a tenth of a second, and a few for many seconds.
      await setTimeout(1000 * longest * 200 ** -random());
      if (!listWorkers(child.pid).some(({ pid, kind }) => pid === target.pid && kind === target.kind)) continue;
      const victim = random() < 0.5 ? "driver" : "worker";
      process.kill(victim === "driver" ? child.pid : target.pid, "SIGKILL");
      kills.push({ kind: target.kind, victim });
      if (victim === "driver") break;
    }
    const { code, stdout, stderr } = await done;
    if (code === 0) return { stages: byId(stdout), kills };
    if (kills.length === before || /failed: (?!Its worker process died)/.test(stderr)) throw new Error(stderr);
  }
}
