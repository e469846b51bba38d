import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { listDataFiles } from "../../formats/folders.ts";
import { pickFormats } from "../../formats/format.ts";
import { readSummaries } from "../../formats/summaries/summaries.ts";
import { defineFilter } from "../../stages/datasets/filtering.ts";
import { defineFormat } from "../../stages/datasets/ingest/format.ts";
import { runProgram } from "../../stages/program.ts";
import { defineSystem } from "../../stages/systems/system.ts";
import { ingestFiles, save, saveFolder } from "../formats/support.ts";
import { makePairs } from "../support/news.ts";

let defined = 0;
const define = (maker, definition) => maker({ name: `p${defined++}`, module: import.meta.url, ...definition });
const pairs = makePairs(5).map((pair) => ({ ...pair, language: "it", title: null, url: null, topic: null }));

/** The rows that a part's stage writes, by output. */
async function runStage({ stage }, settings = {}) {
  const written = Object.fromEntries(Object.keys(stage.outputs).map((name) => [name, []]));
  const outputs = Object.fromEntries(
    Object.entries(written).map(([name, all]) => [name, { write: (rows) => Effect.sync(() => all.push(...rows)) }]),
  );
  const rows = { rows: pairs.length, batches: Stream.make(pairs), all: Effect.succeed(pairs) };
  await Effect.runPromise(stage.run({ inputs: { rows }, outputs, settings, progress() {}, count() {} }));
  return written;
}

test("a system never sees a reference, alone, in batches or as a program", async () => {
  const script = `for await (const line of require("readline").createInterface(process.stdin))
    console.log(JSON.stringify({ id: JSON.parse(line).id, prediction: line }))`;
  for (const way of [
    { summarize: (article) => JSON.stringify(article) },
    { summarizeBatch: (articles) => articles.map((article) => JSON.stringify(article)) },
    { command: [process.execPath, "-e", `(async () => { ${script} })()`] },
  ]) {
    const { predictions } = await runStage(define(defineSystem, way));
    assert.deepEqual(
      predictions.map(({ prediction, target }) => [JSON.parse(prediction), target]),
      pairs.map(({ target, ...article }) => [article, target]),
    );
  }
});

test("batches have their size and their settings, and a part cannot alter a pair", async () => {
  const sizes = [];
  const rejectBatch = (batch, { unwanted }) => {
    sizes.push(batch.length);
    for (const pair of batch) pair.source = "";
    return batch.map(({ id }) => id === unwanted && { reason: "unwanted", detail: id });
  };
  const { kept, rejected } = await runStage(define(defineFilter, { rejectBatch, batchSize: 2 }), { unwanted: "n3" });
  assert.deepEqual(sizes, [2, 2, 1]);
  assert.deepEqual(kept, pairs.toSpliced(3, 1));
  assert.deepEqual(rejected, [{ ...pairs[3], reason: "unwanted", detail: "n3" }]);
});

test("a wrong definition or answer is refused by the part's name", async () => {
  assert.throws(() => defineSystem({ name: "a:b" }), /needs a name/);
  assert.throws(() => defineSystem({ name: "a", summarize: () => "" }), /system a needs module: import\.meta\.url/);
  assert.throws(() => define(defineFilter, {}), /exactly one of reject, rejectBatch/);
  assert.throws(() => define(defineSystem, { command: "python3 mine.py" }), /a command such as/);
  assert.throws(() => define(defineFormat, { read: () => [] }), /endings/);
  for (const [maker, way, message] of [
    [defineSystem, { summarize: ({ title }) => title }, /gave null for n0\. Return its summary/],
    [defineSystem, { summarizeBatch: () => ["one"] }, /gave 1 answer for a batch of 5/],
    [defineSystem, { select: () => [4] }, /gave \[4\] for n0.*from 0 to 3/],
    [defineFilter, { reject: () => true }, /gave true for n0\. Return the reason/],
    [defineFilter, { reject: ({ title }) => title.length }, /filter p\d+ failed on n0: Cannot read/],
  ])
    await assert.rejects(runStage(define(maker, way)), message);
});

test("a program's answers are matched by id, and each fault is told with its last words", async () => {
  const module = pathToFileURL(join(saveFolder({}), "mine.ts")).href;
  const run = (script, more = {}) => {
    const part = { kind: "metric", name: "m", module, command: ["sh", "-c", `echo oops >&2; ${script}`], ...more };
    const answer = Schema.Struct({ n: Schema.Finite });
    return Effect.runPromise(runProgram(part, [{ id: "a" }, { id: "b" }], answer, { n: 7, id: "a" }));
  };
  const print = (...ids) => ids.map((id) => `echo '{"id":"${id}","n":1}'`).join("; ");
  assert.deepEqual(await run(`${print("b")}; echo $SUNTO_SETTINGS`), [{ n: 7 }, { n: 1 }]);
  for (const [script, message] of [
    [`${print("a", "b")}; exit 3`, /exited with code 3\.\n.*\n {2}oops$/],
    [print("a"), /answered 1 of 2 rows, and not b.*oops$/s],
    [print("a", "b", "c"), /line 3, but no row has that id/],
    [print("a", "a"), /line 2, its second answer/],
    ["echo Loading", /printed Loading on line 1, which is no JSON object/],
    [`echo '{"id":"a","n":"x"}'`, /on line 1\. Expected number/],
  ])
    await assert.rejects(run(script), message);
  await assert.rejects(run("", { command: ["no-such-program"] }), /cannot start: there is no program no-such-program/);
  await assert.rejects(run("", { files: ["words.txt"] }), /lists words\.txt in its files, but there is no/);
});

test("a format's rows are read beside the built-in ones, and scored", async () => {
  const formats = pickFormats([
    define(defineFormat, {
      endings: [".bars"],
      async *read(file) {
        for await (const line of file.lines()) {
          const [, id, article, summary] = /(.*)\|(.*)\|(.*)/.exec(line);
          yield { ID: id, "Article Text": article, Summary: summary };
        }
      },
    }),
  ]);
  const folder = saveFolder({ "train.csv": "id,source,target\na,Uno.,1\n", "test.BARS": "b|Due.|2\n" });
  const read = async (path) =>
    (await ingestFiles(await listDataFiles(path, formats), { clean: true, formats })).pairs.map(
      ({ id, source, target, split }) => [id, source, target, split],
    );
  assert.deepEqual(await read(folder), [
    ["b", "Due.", "2", "test"],
    ["a", "Uno.", "1", "train"],
  ]);
  await assert.rejects(read(save("x.bars", "b|Due.|2\nbroken\n")), /x\.bars, after row 1: the format p\d+ cannot read/);
  const files = { predictions: save("p.txt", "due\n"), references: join(folder, "test.BARS"), formats };
  const [{ prediction, references }] = (await readSummaries(files)).summaries;
  assert.deepEqual([prediction, references], ["due", ["2"]]);
});
