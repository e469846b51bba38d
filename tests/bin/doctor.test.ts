import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { createMachine, needsRuntime, repository } from "./machine.ts";

const runDoctor = (machine, args, variables) =>
  machine.node([join(repository, "cli", "main.ts"), "doctor", ...args], variables).done;

const listStatuses = (json) => Object.entries(JSON.parse(json)).map(([name, { status }]) => `${name} ${status}`);

/** The folder where this machine's tensor runtime belongs. */
async function locateRuntime(machine) {
  const tensors = JSON.stringify(join(repository, "bin", "setup", "tensors.js"));
  const { stdout } = await machine.node(["--print", `require(${tensors}).chooseTensorRuntime("cpu").folder`]).done;
  return stdout.trim();
}

test("a bare machine has no fault, and is told what it could add", async () => {
  const { stdout, code } = await runDoctor(createMachine(), []);
  assert.equal(code, 0);
  assert.match(stdout, /^conda +absent .*\n +Install micromamba/m);
  assert.match(stdout, /^tensors +absent .*set up when a model first runs/m);
  assert.match(stdout, /^browser +absent .*\n +Install Chromium/m);
});

test("programs are run and the tensor runtime is loaded", needsRuntime, async () => {
  const machine = createMachine();
  machine.install("clang++", 'console.log("clang version 18")');
  machine.install("chromium", 'console.log("Chromium 156")');
  const folder = await locateRuntime(machine);
  mkdirSync(dirname(folder), { recursive: true });
  symlinkSync(process.env.SUNTO_RUNTIME, folder);
  const { tensors, compiler, browser } = JSON.parse((await runDoctor(machine, ["--json"])).stdout);
  assert.match(tensors.detail, /loads and computes/);
  assert.match(compiler.detail, /^clang version 18 \(/);
  assert.match(browser.detail, /^Chromium 156 \(/);
});

test("every fault has a remedy, and the command exits with 1", async () => {
  const machine = createMachine();
  for (const name of ["conda", "c++", "nvidia-smi"]) machine.install(name, "process.exit(9)");
  machine.write(join(await locateRuntime(machine), ".complete"), "");
  const { stdout, code } = await runDoctor(machine, ["--json"], { SUNTO_BROWSER: "/opt/no browser" });
  const faults = ["conda", "compiler", "tensors", "device", "browser"];
  assert.deepEqual(listStatuses(stdout), ["node ok", "cache ok", ...faults.map((name) => `${name} fault`)]);
  for (const name of faults) assert.match(JSON.parse(stdout)[name].remedy, /Install|Repair|Delete|Give/);
  assert.equal(code, 1);
});
