import assert from "node:assert/strict";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createProject, hashesOf, withStatus } from "../support/cli.ts";
import { createToy, header, wiring } from "./toy.ts";

test("a change reruns only what it touches, and says why", async (t) => {
  const toy = createToy();
  const first = await toy.stages("run toy.ts");
  assert.deepEqual(withStatus(first, "ran"), ["numbers", "scale", "total", "label"]);
  assert.deepEqual(await toy.rows("total"), [{ sum: 1560 }]);

  await t.test("comments, formatting and types rerun nothing", async () => {
    const edited = `// Doubles.\nimport type { X } from "./nowhere.ts";\nexport const grow = (value) =>\n  (value*2) as X`;
    toy.write("helper.ts", edited);
    assert.deepEqual(withStatus(await toy.stages("run toy.ts"), "ran"), []);
  });

  await t.test("a rerun that writes the same content stops the change there", async () => {
    toy.write("helper.ts", "export const grow = (value) => value + value;");
    const plan = await toy.stages("plan toy.ts");
    assert.deepEqual(withStatus(plan, "stale"), ["scale", "total"]);
    assert.deepEqual([plan.scale.reason, plan.total.reason], ["code changed: helper.ts", "waits for scale"]);
    assert.ok(plan.scale.seconds > 0);
    assert.deepEqual(withStatus(await toy.stages("run toy.ts"), "ran"), ["scale"]);
  });

  await t.test("an edited helper reruns its users", async () => {
    toy.write("helper.ts", "export const grow = (value) => value * 3;");
    const stages = await toy.stages("run toy.ts");
    assert.deepEqual(withStatus(stages, "ran"), ["scale", "total"]);
    assert.deepEqual([stages.scale.reason, stages.total.reason], ["code changed: helper.ts", "input changed: rows"]);
    assert.deepEqual(await toy.rows("total"), [{ sum: 2340 }]);
  });

  await t.test("a new row costs one shard, and one row of the memo", async () => {
    toy.write("toy.ts", wiring({ count: 41 }));
    toy.write("labelled.log", "");
    const stages = await toy.stages("run toy.ts");
    assert.equal(stages.numbers.reason, "count: 40 → 41");
    assert.deepEqual(stages.scale.shards, { ran: 1, cached: 7 });
    assert.equal(readFileSync(join(toy.folder, "labelled.log"), "utf8"), "n40\n");
    assert.equal((await toy.rows("label")).filter(({ id, value }) => id === `n${-value}`).length, 41);
  });

  await t.test("--trust keeps outputs across a change of code, for good, and the record says so", async () => {
    toy.write("helper.ts", "export const grow = (value) => value * 3 + 0;");
    const { run, stages } = JSON.parse(await toy.succeed("run toy.ts --trust scale --json"));
    assert.ok(stages.every(({ status }) => status === "cached"));
    const record = JSON.parse(readFileSync(join(toy.folder, ".pipeline/runs", `${run}.json`), "utf8"));
    assert.deepEqual([record.stages[1].trusted, record.stages[1].reason], [true, "trusted: code changed: helper.ts"]);

    assert.deepEqual(withStatus(await toy.stages("run toy.ts"), "ran"), []);
    toy.write("toy.ts", wiring({ count: 42 }));
    assert.deepEqual((await toy.stages("run toy.ts --trust scale")).scale.shards, { ran: 1, cached: 7 });
  });

  await t.test("going back finds the old results, also in a copy of the project and its store", async () => {
    const copy = createToy();
    cpSync(join(toy.folder, ".pipeline"), join(copy.folder, "moved"), { recursive: true });
    const stages = await copy.stages("run toy.ts --store moved --jobs 1");
    assert.deepEqual(withStatus(stages, "ran"), []);
    assert.deepEqual(hashesOf(stages), hashesOf(first));
  });

  await t.test("a deleted output is made again", async () => {
    const { total } = await toy.stages("run toy.ts");
    rmSync(join(total.outputs.sum.path, "part-00000.parquet"));
    const again = await toy.stages("run toy.ts");
    assert.deepEqual(
      [withStatus(again, "ran"), again.total.reason],
      [["total"], "its stored output is missing or damaged"],
    );
    assert.equal((await toy.rows("total")).length, 1);
  });
});

test("a library's version is part of the key", async () => {
  const project = createProject({
    "own/node_modules/lib/package.json": '{ "name": "lib", "version": "1.0.0", "main": "index.js" }',
    "own/node_modules/lib/index.js": "",
    "own/uses.ts": `${header} import "lib";
      const uses = defineStage({ ...common, name: "uses", inputs: {}, outputs: { rows: Numbers }, run: () => Effect.void });
      export default { steps: [step(uses, [], {}, {})] };`,
  });
  await project.stages("run own/uses.ts");
  project.write("own/node_modules/lib/package.json", '{ "name": "lib", "version": "1.1.0", "main": "index.js" }');
  assert.equal((await project.stages("plan own/uses.ts")).uses.reason, "lib: 1.0.0 → 1.1.0");
});

test("--only, --from, --until and --force choose stages", async () => {
  const toy = createToy();
  await toy.refuse("run toy.ts --only total", /not up to date:\n {2}numbers \(first run\)\n {2}scale/);
  await toy.refuse("run toy.ts --only totl", /matches no stage. Did you mean total\?/);
  const until = await toy.stages("run toy.ts --until sc*");
  assert.deepEqual(
    [withStatus(until, "ran"), withStatus(until, "skipped")],
    [
      ["numbers", "scale"],
      ["total", "label"],
    ],
  );
  assert.deepEqual(withStatus(await toy.stages("run toy.ts --only total"), "ran"), ["total"]);
  const from = await toy.stages("run toy.ts --from scale --force");
  assert.deepEqual([withStatus(from, "ran"), withStatus(from, "cached")], [["scale", "total"], ["numbers"]]);
  assert.deepEqual([from.scale.reason, from.scale.shards], ["forced", { ran: 8, cached: 0 }]);
});

test("a store of a newer format is refused", async () => {
  const toy = createToy({ ".pipeline/format.json": '{ "version": 2 }' });
  await toy.refuse("run toy.ts", /format version 2, and this Sunto reads version 1/);
});

test("a stage that follows its input's shards names their old number, also where that was one", async () => {
  const inShards = (shards) => wiring().replace("{ count: 40 }", `{ count: 40 }, { shards: ${shards} }`);
  const toy = createToy({ "toy.ts": inShards(4) });
  await toy.stages("run toy.ts");
  for (const [shards, change] of [
    [1, "4 → 1"],
    [2, "1 → 2"],
  ]) {
    toy.write("toy.ts", inShards(shards));
    assert.equal((await toy.stages("run toy.ts")).total.reason, `shards: ${change}; input changed: rows`);
  }
});
