/** Temporary folders that go when the test process ends. */
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = realpathSync(mkdtempSync(join(tmpdir(), "sunto-test-")));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

export const scratchFolder = () => mkdtempSync(join(root, "case-"));
