/** The Node that Sunto runs on. conda-forge's comes first, because Node's ICU version enters cache keys. */
import module from "node:module";
import { join } from "node:path";
import { isComplete, locatePart } from "./cache.js";
import { findConda, installConda, provideEnvironment } from "./conda.js";

const spec = "nodejs=24.16";

/** @returns {Promise<string>} the path of a Node that runs TypeScript */
export async function provideNode() {
  if (process.platform === "win32") throw new Error("Sunto runs on Linux and macOS. On Windows, run it inside WSL 2.");
  const folder = locatePart("node", spec);
  if (isComplete(folder) || findConda()) {
    await provideEnvironment("Node 24", folder, spec);
    return join(folder, "bin", "node");
  }
  if (process.features.typescript && "stripTypeScriptTypes" in module && "registerHooks" in module) {
    return process.execPath;
  }
  throw new Error(
    `Node ${process.versions.node} cannot run TypeScript, and there is no micromamba, mamba or conda to fetch Node 24 ` +
      `with. ${installConda} Sunto sets up the rest.`,
  );
}
