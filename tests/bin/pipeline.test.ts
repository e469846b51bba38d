import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createMachine, isAlive, waitFor } from "./machine.ts";

const limit = { timeout: 120_000 };

test("arguments, input, output and the exit code pass through, and nothing is added", async () => {
  const main = `import { readFileSync } from "node:fs";
    console.log(JSON.stringify([process.argv.slice(2), readFileSync(0, "utf8") as string]));
    process.exitCode = 2;`;
  const { child, done } = createMachine({ main }).start(["run", "a b", "$HOME", "--help"]);
  child.stdin.end("perché");
  assert.deepEqual(await done, { stdout: '[["run","a b","$HOME","--help"],"perché"]\n', stderr: "", code: 2 });
});

test("a program that a signal kills gives the shell's code for it", async () => {
  const { code } = await createMachine({ main: 'process.kill(process.pid, "SIGKILL")' }).run();
  assert.equal(code, 137);
});

for (const [signal, target] of [
  ["SIGINT", "launcher"],
  ["SIGINT", "group"],
  ["SIGTERM", "launcher"],
]) {
  test(`${signal} to the ${target} reaches the program once, and gives 130`, limit, async () => {
    const main = `import { writeFileSync } from "node:fs";
      const alive = setInterval(() => {}, 1000);
      process.on("${signal}", () => {
        console.log("signal");
        setTimeout(() => clearInterval(alive), 300);
      });
      writeFileSync("ready", "");`;
    const machine = createMachine({ main });
    const { child, done } = machine.start();
    await waitFor(() => existsSync(join(machine.home, "ready")));
    process.kill(target === "group" ? -child.pid : child.pid, signal);
    assert.deepEqual(await done, { stdout: "signal\n", stderr: "", code: 130 });
  });
}

test("kill -9 of the launcher takes a busy program and its workers with it", limit, async () => {
  const main = `import { fork } from "node:child_process";
    import { renameSync, writeFileSync } from "node:fs";
    if (process.send) {
      writeFileSync("draft", JSON.stringify([process.ppid, process.pid]));
      renameSync("draft", "pids");
    } else fork(import.meta.filename);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200_000);`;
  const machine = createMachine({ main });
  const { child } = machine.start();
  await waitFor(() => existsSync(join(machine.home, "pids")));
  const pids = JSON.parse(readFileSync(join(machine.home, "pids"), "utf8"));
  assert.deepEqual(pids.map(isAlive), [true, true]);
  child.kill("SIGKILL");
  await waitFor(() => !pids.some(isAlive));
});

test("under node_modules the program and its workers run from the TypeScript source", async () => {
  const main = `import { fork } from "node:child_process";
    import { name } from "./name.ts";
    if (process.send) console.log(name);
    else fork(import.meta.filename);`;
  const machine = createMachine({ main, place: "my project/node_modules/sunto" });
  machine.write(join(machine.root, "cli", "name.ts"), 'export const name: string = "worker";');
  assert.deepEqual(await machine.run(), { stdout: "worker\n", stderr: "", code: 0 });
});
