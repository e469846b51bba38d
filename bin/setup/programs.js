/** Finds and runs other programs. None that is started here outlives this process, however it ends. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, dirname, resolve } from "node:path";

/**
 * The first of `names` that can be run: a path as it is, a bare name from PATH.
 * @param {...string} names
 * @returns {string | undefined}
 */
export function findProgram(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return names
    .flatMap((name) => (name.includes("/") ? [resolve(name)] : folders.map((folder) => resolve(folder, name))))
    .find(isRunnable);
}

/** @param {string} path */
function isRunnable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * This process's environment, with the folder of `program` first on PATH.
 * @param {string} program
 * @returns {NodeJS.ProcessEnv}
 */
export const prependPath = (program) => ({
  ...process.env,
  PATH: [dirname(program), process.env.PATH].filter(Boolean).join(delimiter),
});

/**
 * Starts a program in a process group of its own, which is killed if this process dies first. A shell watches a pipe
 * from this process, so that holds after a `kill -9`, and while the program is too busy to notice anything.
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} options
 */
export function startProgram(program, args, options) {
  const child = spawn(program, args, { ...options, detached: true });
  if (child.pid === undefined) return child;
  const watcher = spawn("/bin/sh", ["-c", `read line || kill -s KILL -- -${child.pid}`], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  child.once("exit", () => watcher.kill());
  return child;
}

/**
 * Runs a program quietly and returns its standard output. A failure quotes the end of what it printed.
 * @param {string} program
 * @param {string[]} args
 * @param {{ cwd?: string, env?: NodeJS.ProcessEnv }} [options]
 * @returns {Promise<string>}
 */
export async function runProgram(program, args, options) {
  const child = startProgram(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  let printed = "";
  child.stdout?.setEncoding("utf8").on("data", (text) => {
    output += text;
    printed += text;
  });
  child.stderr?.setEncoding("utf8").on("data", (text) => {
    printed += text;
  });
  const [code, signal] = await once(child, "close");
  if (code === 0) return output;
  const lines = printed.trim().split("\n").slice(-20);
  throw new Error([`${program} ended with ${signal ?? `exit code ${code}`}:`, ...lines].join("\n  "));
}
