import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { createProject, root } from "../support/cli.ts";

test("wiring an output to an input of another row type does not compile", () => {
  const lines = [
    `import { step } from "${root}/engine/pipeline.ts";`,
    `import { filter } from "${root}/stages/filter/stage.ts";`,
    "const settings = { enabled: true, threshold: 0.9 };",
    "const { kept, rejected } = step(filter, [], { rows: null as never }, settings).outputs;",
    "step(filter, [], { rows: kept }, settings);",
    "step(filter, [], { rows: rejected }, settings);",
    'step(filter, [], { rows: kept }, { enabled: true, threshold: "high" });',
  ];
  const { folder } = createProject({
    "wired.ts": lines.join("\n"),
    "tsconfig.json": JSON.stringify({ extends: join(root, "tsconfig.json"), include: ["wired.ts"] }),
  });
  const { stdout } = spawnSync(process.execPath, [join(root, "node_modules/.bin/tsc")], {
    cwd: folder,
    encoding: "utf8",
  });
  assert.deepEqual(stdout.match(/^\S+\(\d+/gm), ["wired.ts(6", "wired.ts(7"], stdout);
});
