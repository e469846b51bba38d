/** Runs the `pipeline` command as a user would, in a folder of its own. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";
import { scratchFolder } from "./folders.ts";

const nodeFlags = [
  "--disable-warning=ExperimentalWarning",
  `--import=${import.meta.resolve("../../engine/graph/resolution-cache.ts")}`,
];

export const root = join(import.meta.dirname, "../..");

/** A folder with the given files, from which the project's libraries can be imported. */
export function createProject(files = {}, env = {}) {
  const folder = scratchFolder();
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
  const write = (name, content) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  };
  for (const [name, content] of Object.entries({ "package.json": '{"type":"module"}', ...files })) write(name, content);

  /** `line` is split at spaces; further arguments are passed whole. */
  const start = (line, ...whole) => {
    const args = [...nodeFlags, join(root, "cli/main.ts"), ...line.split(" "), ...whole];
    const child = spawn(process.execPath, args, { cwd: folder, env: { ...process.env, ...env } });
    // A failed test must not leave a stalled run behind.
    after(() => child.kill("SIGKILL"));
    const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
    return { child, done: ended.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
  };
  const call = (line, ...whole) => {
    const { child, done } = start(line, ...whole);
    child.stdin.end();
    return done;
  };
  const succeed = async (line, ...whole) => {
    const { code, stdout, stderr } = await call(line, ...whole);
    assert.equal(code, 0, stderr);
    return stdout;
  };
  return {
    folder,
    env,
    write,
    start,
    call,
    succeed,
    /** The stages of a `run` or `plan`, by id. */
    stages: async (line, ...whole) => byId(await succeed(`${line} --json`, ...whole)),
    rows: async (line) =>
      (await succeed(`show ${line} --json`))
        .split("\n")
        .filter(Boolean)
        .map((row) => JSON.parse(row)),
    /** Expects exit code 2 and one message without a stack. */
    async refuse(line, pattern, ...whole) {
      const { code, stderr } = await call(line, ...whole);
      assert.match(stderr, pattern);
      assert.doesNotMatch(stderr, /\n\s+at .*:\d+/);
      assert.equal(code, 2, stderr);
    },
  };
}

export const byId = (json) => Object.fromEntries(JSON.parse(json).stages.map((stage) => [stage.id, stage]));

export const withStatus = (stages, status) => Object.keys(stages).filter((id) => stages[id].status === status);

export const hashesOf = (stages) =>
  Object.values(stages).flatMap(({ id, outputs }) =>
    Object.entries(outputs).map(([name, { hash }]) => [id, name, hash]),
  );

export async function waitUntil(condition) {
  for (const end = Date.now() + Number(process.env.SUNTO_TEST_PATIENCE ?? 240) * 1000; !condition(); ) {
    assert.ok(Date.now() < end, `Gave up waiting for ${condition}`);
    await setTimeout(20);
  }
}
