/** Files that torch.save wrote past 4 GB, and from published weights. Needs 9 GB of memory and 5 GB of disk. */
import assert from "node:assert/strict";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scratchFolder } from "../../support/folders.ts";
import { needsPython } from "../../support/python.ts";
import { describeWeights, saveWithTorch } from "./support.ts";

for (const layout of ["zip", "legacy"]) {
  for (const [name, leastBytes, ...task] of [
    ["a file past 4 GB", 2 ** 32, "large"],
    ["facebook/bart-large-cnn", 1.6e9, "repack", "facebook/bart-large-cnn"],
  ]) {
    test(`${name}, ${layout}`, needsPython, (t) => {
      const folder = scratchFolder();
      t.after(() => rmSync(folder, { recursive: true }));
      const [expected, path] = [saveWithTorch(folder, ...task, layout), join(folder, "pytorch_model.bin")];
      t.diagnostic(`${statSync(path).size} bytes, ${Object.keys(expected).length} tensors`);
      assert.ok(statSync(path).size > leastBytes);
      assert.deepEqual(describeWeights([path]), expected);
    });
  }
}
