/** A stand-in machine: a copy of the launcher, an empty cache, and a PATH that holds only what a test puts there. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchFolder } from "../support/folders.ts";

export const repository = join(import.meta.dirname, "..", "..");

export const needsRuntime = {
  skip: process.env.SUNTO_RUNTIME ? false : "SUNTO_RUNTIME does not name a tensor runtime",
};

export async function waitFor(condition) {
  for (let tries = 0; !condition(); tries++) {
    if (tries > 3000) throw new Error(`This never came true: ${condition}`);
    await sleep(20);
  }
}

/** A zombie counts as dead, since a container may have nothing that reaps it. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export function createMachine({ main = 'console.log("ran" as string)', place = "my clone" } = {}) {
  const home = scratchFolder();
  const root = join(home, place);
  const env = { HOME: home, PATH: join(home, "programs") };
  const write = (path, content) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o755 });
  };
  for (const path of ["bin", "engine/graph/resolution-cache.ts", "engine/graph/resolution.ts"])
    cpSync(join(repository, path), join(root, path), { recursive: true });
  write(join(root, "package.json"), '{ "type": "module" }');
  write(join(root, "cli", "main.ts"), main);

  const machine = {
    home,
    root,
    write,
    /** Puts a program on PATH that records its calls and then runs `script`, with `fs` and `args` in scope. */
    install(name, script = "") {
      const log = JSON.stringify(join(home, `${name}.calls`));
      write(
        join(env.PATH, name),
        `#!${process.execPath}
        const fs = require("node:fs");
        const args = process.argv.slice(2);
        fs.appendFileSync(${log}, JSON.stringify({ pid: process.pid, args }) + "\\n");
        ${script}`,
      );
      return join(env.PATH, name);
    },
    calls(name) {
      const log = join(home, `${name}.calls`);
      const lines = existsSync(log) ? readFileSync(log, "utf8").split("\n").slice(0, -1) : [];
      return lines.map((line) => JSON.parse(line));
    },
    /** Starts Node in a process group of its own, as a shell would. */
    node(args, variables = {}) {
      const child = spawn(process.execPath, args, { cwd: home, env: { ...env, ...variables }, detached: true });
      const done = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
        ([stdout, stderr, [code]]) => ({ stdout, stderr, code }),
      );
      return { child, done };
    },
    start: (args = [], variables = {}) => machine.node([join(root, "bin", "pipeline.js"), ...args], variables),
    run: (args = [], variables = {}) => machine.start(args, variables).done,
  };
  return machine;
}
