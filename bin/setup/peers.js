/** The Python packages that the tests compare Sunto with. Only tests and benchmarks use them. */
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { locatePart, packageFolder, providePart } from "./cache.js";
import { findProgram, runProgram } from "./programs.js";

/** @returns {Promise<string | undefined>} an interpreter that has the peers, unless there is no python3 */
export async function providePeers() {
  const python = findProgram("python3");
  if (!python) {
    console.error("There is no python3 on PATH, so the tests against Python's libraries will be skipped.");
    return undefined;
  }
  const requirements = join(packageFolder, "tests", "requirements.txt");
  const folder = locatePart("peers", readFileSync(requirements, "utf8"));
  const interpreter = join(folder, "bin", "python");
  await providePart("the tests' peers, on Python 3.11 or later", folder, async () => {
    await runProgram(python, ["-m", "venv", folder]);
    const options = ["--quiet", "--no-deps", "--no-compile"];
    await runProgram(interpreter, ["-m", "pip", "install", ...options, "--requirement", requirements]);
  });
  return interpreter;
}

/** @returns {Promise<string | undefined>} an interpreter that has the benchmarks' peers, and sees the tests' too */
export async function provideBenchmarkPeers() {
  const python = await providePeers();
  if (!python) return undefined;
  const requirements = join(packageFolder, "bench", "requirements.txt");
  const folder = locatePart("benchmark-peers", readFileSync(requirements, "utf8"), dirname(python));
  const interpreter = join(folder, "bin", "python");
  /** @param {string} program */
  const locatePackages = async (program) =>
    (await runProgram(program, ["-c", "import site; print(site.getsitepackages()[0])"])).trim();
  await providePart("the benchmarks' peers", folder, async () => {
    await runProgram(python, ["-m", "venv", folder]);
    await writeFile(join(await locatePackages(interpreter), "peers.pth"), await locatePackages(python));
    await runProgram(interpreter, ["-m", "pip", "install", "--quiet", "--requirement", requirements]);
  });
  return interpreter;
}
