/** The Python packages that the tests compare Sunto with. Only tests use them. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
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
