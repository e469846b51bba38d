import assert from "node:assert/strict";
import { test } from "node:test";
import { watchKills } from "../../engine/executors/memory.ts";
import { createToy, hungry } from "./toy.ts";

test("a worker that fills its heap is reported with its stage and shard, and no stack", async () => {
  const toy = createToy(hungry);
  toy.env.NODE_OPTIONS = "--max-old-space-size=100";
  const { code, stderr } = await toy.call("run toy.ts --until scale --jobs 1");
  assert.match(stderr, /scale failed: It ran out of memory in shard \d of 8: Node's heap reached its limit/);
  assert.doesNotMatch(stderr, /0x[\da-f]+|FATAL/);
  assert.equal(code, 1);
});

test("so is one that the kernel kills for memory", async () => {
  // The run reads the kernel's count from a file that the stage raises.
  const toy = createToy({
    vmstat: "pgfault 1\noom_kill 3\n",
    "kernel.ts": `import fs from "node:fs";
      const { readFileSync } = fs;
      fs.readFileSync = (path, ...rest) => readFileSync(path === "/proc/vmstat" ? "vmstat" : path, ...rest);
      (await import("node:module")).syncBuiltinESMExports();`,
    "helper.ts": `import { writeFileSync } from "node:fs";
      export function grow(value) {
        if (value > 0) return value;
        writeFileSync("vmstat", "pgfault 1\\noom_kill 4\\n");
        process.kill(process.pid, "SIGKILL");
      }`,
  });
  toy.env.NODE_OPTIONS = "--import=./kernel.ts";
  const { stderr } = await toy.call("run toy.ts --until scale --jobs 1");
  assert.match(stderr, /scale failed: It ran out of memory in shard \d of 8\. Lower --jobs/);
});

test("a kill of long ago says nothing of a worker", (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  let count = 0;
  const kills = watchKills(() => count);
  count++;
  const verdicts = [0, 10_000, 10_000].map((milliseconds) => t.mock.timers.tick(milliseconds) ?? kills.isRecent());
  assert.deepEqual(verdicts, [true, true, false]);
});
