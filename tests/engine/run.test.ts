import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { byId, hashesOf, root, waitUntil, withStatus } from "../support/cli.ts";
import { createToy, header, readLog, stalling } from "./toy.ts";

const read = (toy, name) => (existsSync(join(toy.folder, name)) ? readFileSync(join(toy.folder, name), "utf8") : "");
const shardsDone = (toy) => read(toy, "shards.log").split("\n").length - 1;
const heldLocks = (toy) => readdirSync(join(toy.folder, ".pipeline/locks")).length;
const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

async function startAndStall(toy) {
  const running = toy.start("run toy.ts --until total --jobs 2 --json");
  // Two locks are left: the stalled shard's and the whole stage's.
  await waitUntil(() => read(toy, "stalled") && shardsDone(toy) === 7 && heldLocks(toy) === 2);
  return running;
}

test("after kill -9 no partial output shows, the dead owner's locks free themselves, and only one shard reruns", async () => {
  const toy = createToy(stalling());
  const { child, done } = await startAndStall(toy);
  child.kill("SIGKILL");
  await done;
  await waitUntil(() => !isAlive(read(toy, "stalled")));
  await toy.refuse("show scale", /No stage named scale has run/);

  rmSync(join(toy.folder, "hold"));
  const resumed = await toy.stages("run toy.ts");
  assert.deepEqual(resumed.scale.shards, { ran: 1, cached: 7 });
  assert.deepEqual(hashesOf(resumed), hashesOf(await toy.stages("run toy.ts --store undisturbed --jobs 1")));
  assert.deepEqual(readdirSync(join(toy.folder, ".pipeline/work")), []);
});

test("a second run waits for the key that the first is making, and reuses it", async () => {
  const toy = createToy(stalling());
  const first = await startAndStall(toy);
  const second = toy.start("run toy.ts --until total --json");
  await waitUntil(() => heldLocks(toy) === 3);
  rmSync(join(toy.folder, "hold"));
  const runs = await Promise.all([first.done, second.done]);
  assert.deepEqual(
    runs.map(({ stdout }) => byId(stdout).scale.status),
    ["ran", "cached"],
  );
  assert.equal(shardsDone(toy), 8);
});

test("an interrupt exits with 130, stops the workers and frees the locks", async () => {
  const toy = createToy(stalling());
  const { child, done } = await startAndStall(toy);
  child.kill("SIGINT");
  assert.equal((await done).code, 130);
  await waitUntil(() => !isAlive(read(toy, "stalled")));
  assert.equal(heldLocks(toy), 0);
  const [record] = readdirSync(join(toy.folder, ".pipeline/runs"));
  assert.equal(byId(read(toy, `.pipeline/runs/${record}`)).scale.reason, "interrupted");
});

test("a worker that dies fails its stage", async () => {
  const toy = createToy(stalling());
  const { done } = await startAndStall(toy);
  process.kill(Number(read(toy, "stalled")), "SIGKILL");
  const { code, stderr } = await done;
  assert.equal(code, 1);
  assert.match(stderr, /scale failed: Its worker process died \(SIGKILL\)/);
});

test("a failed stage stops only what depends on it", async () => {
  const toy = createToy({ "helper.ts": 'export const grow = () => { throw new Error("no growth"); };' });
  const { code, stdout, stderr } = await toy.call("run toy.ts --json");
  const stages = byId(stdout);
  assert.equal(code, 1);
  assert.deepEqual(withStatus(stages, "ran"), ["numbers", "label"]);
  assert.deepEqual([stages.scale.status, stages.scale.reason], ["failed", "no growth"]);
  assert.deepEqual([stages.total.status, stages.total.reason], ["skipped", "scale failed"]);
  assert.equal(stderr.match(/no growth/g).length, 1);
});

test("checkpoints outlive a failure, and the page archive outlives --force and a change of code", async () => {
  const fetcher = (name) => `${header}
    import { mkdirSync, readFileSync } from "node:fs";
    const fetch = defineStage({
      ...common, name: "fetch", inputs: {}, outputs: { rows: Numbers },
      run: Effect.fnUntraced(function* ({ outputs }) {
        const [archive, checkpoint] = [(yield* PageArchive).folder, (yield* Checkpoints).folder + "/position"];
        mkdirSync(archive, { recursive: true });
        appendFileSync(archive + "/pages", "x");
        appendFileSync(checkpoint, "x");
        if (existsSync("fail")) throw new Error("cut off");
        const sizes = { ${name}: archive + "/pages", checkpoint };
        yield* outputs.rows.write(Object.entries(sizes).map(([id, file]) => ({ id, value: readFileSync(file).length })));
      }),
    });
    export default { steps: [step(fetch, [], {}, {}, { shards: 1 })] };`;
  const toy = createToy({ "fetch.ts": fetcher("pages"), fail: "" });
  const sizes = async () => (await toy.rows("fetch")).map(({ value }) => value);
  assert.equal((await toy.call("run fetch.ts")).code, 1);
  rmSync(join(toy.folder, "fail"));
  await toy.succeed("run fetch.ts");
  assert.deepEqual(await sizes(), [2, 2]);
  toy.write("fetch.ts", fetcher("renamed"));
  await toy.succeed("run fetch.ts --force");
  assert.deepEqual(await sizes(), [3, 1]);
});

test("code that is edited during a run does not pass for the code in the key", async () => {
  const toy = createToy({
    "numbers.ts": `${header}
      export const numbers = defineStage({
        ...common, name: "numbers", inputs: {}, outputs: { rows: Numbers },
        run: () => Effect.sync(() => writeFileSync("helper.ts", "export const grow = () => 0;")),
      });`,
  });
  const { code, stderr } = await toy.call("run toy.ts");
  assert.equal(code, 1);
  assert.match(stderr, /helper.ts was edited during this run/);
});

/** `meddle` runs before the stage reads its input, and `restore` after. The text passes through the memo. */
function createCopier(meddle, restore) {
  const pipeline = `${header}
    import { linkSync, readFileSync } from "node:fs";
    import { fileSource } from "${pathToFileURL(join(root, "engine/graph/sources.ts"))}";
    const Text = files("text");
    export const copy = defineStage({
      ...common, name: "copy", inputs: { text: Text }, outputs: { rows: table(Schema.Struct({ text: Schema.String })) },
      run: Effect.fnUntraced(function* ({ inputs, outputs }) {
        appendFileSync("attempts.log", "began\\n");
        const attempt = readFileSync("attempts.log", "utf8").length / 6;
        ${meddle};
        const [text] = yield* (yield* Memo).answer([0], () => Effect.sync(() => [readFileSync(inputs.text, "utf8")]));
        ${restore};
        yield* outputs.rows.write([{ text }]);
      }),
    });
    export default { steps: [step(copy, [], { text: fileSource(Text, "a.txt") }, {})] };`;
  return createToy({ "copy.ts": pipeline, "a.txt": "original" });
}
const writeInput = (text, attempts) => `if (attempt <= ${attempts}) writeFileSync(inputs.text, "${text}")`;

test("an input that is edited and put back while its task runs is read again, and the memo keeps nothing of the edit", async () => {
  const toy = createCopier(writeInput("edited", 1), writeInput("original", 1));
  await toy.succeed("run copy.ts");
  assert.deepEqual([await toy.rows("copy"), readLog(toy, "attempts.log").length], [[{ text: "original" }], 2]);
});

test("an input that is edited during both attempts is refused", async () => {
  const toy = createCopier(writeInput("edited", 2), writeInput("original", 2));
  const { code, stderr } = await toy.call("run copy.ts");
  assert.equal(code, 2);
  assert.match(stderr, /written while it was being read, twice/);
  await toy.succeed("run copy.ts");
  assert.deepEqual(await toy.rows("copy"), [{ text: "original" }]);
});

test("a stage may link its input", async () => {
  const toy = createCopier('linkSync(inputs.text, "link" + attempt)', "");
  await toy.succeed("run copy.ts");
  assert.deepEqual(await toy.rows("copy"), [{ text: "original" }]);
});
