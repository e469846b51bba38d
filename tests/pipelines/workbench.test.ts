import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { parse } from "csv-parse/sync";
import { chromium } from "playwright-core";
import { findBrowser } from "../../bin/setup/browser.js";
import { writeStories } from "../../examples/sample/sites/stories.ts";
import { toLines } from "../formats/support.ts";
import { byId, createProject, withStatus } from "../support/cli.ts";
import { needsPython, python } from "../support/python.ts";

const markup = `</script><img src="x.png" onerror="document.title='run'"><!--run--> $& &amp;`;
const rows = writeStories(3, 80).map(({ sentences, summary }, n) => ({
  id: `r${n}`,
  source: `${markup} ${sentences.join(" ")}`,
  target: summary,
  split: n < 50 ? "train" : n < 56 ? "validation" : "test",
}));
rows[79].source = `${rows[4].source} Fine.`;
const tests = rows.slice(56);
const outsider = "=100% _llm_ & <b>";

const project = createProject({
  "news.jsonl": toLines([...rows, { id: markup, source: markup, target: "", split: "train" }]),
  "llm.jsonl": toLines(tests.map(({ id, target }) => ({ id, prediction: `${target} Lo dice Zebedeo, 99871 volte.` }))),
  "config.yaml": `
datasets: { news: { source: news.jsonl, shards: 1, language: it, clean: false } }
models: { tiny: { scratch: { vocabulary: 300, width: 16, layers: 1, heads: 2 } } }
train: { epochs: 2, batchSize: 8, learningRate: 0.01, maxSourceTokens: 48, maxTargetTokens: 12 }
baselines: { textRank: null, oracles: [] }
predictions: { ${JSON.stringify(outsider)}: { source: llm.jsonl } }`,
});
const run = "run finetune --config config.yaml";
const printed = await project.succeed(`${run} --json`);
const [first, { report }] = [byId(printed), JSON.parse(printed)];
const readTables = async (title) =>
  parse(await project.succeed("report --format csv --table", title), { columns: true, bom: true });

test("the report works in Chromium, offline, and shows markup as text", {
  skip: !findBrowser() && "there is no Chromium",
}, async (t) => {
  const browser = await chromium.launch({ executablePath: findBrowser() });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 375, height: 700 } });
  const [complaints, requests] = [[], []];
  page
    .on("console", (message) => complaints.push(message.text()))
    .on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(report).href);

  const view = page.locator("#example-view");
  assert.ok(
    (await view.locator(".card p").first().textContent()).includes(`<img src="x.png" onerror="document.title='run'">`),
  );
  assert.equal(await view.locator(".chosen").count(), 3);
  assert.ok((await view.locator("mark").count()) > 0);
  const readScore = async () => Number((await view.locator("[aria-pressed=true] small").textContent()).split(" ")[1]);
  assert.equal(await page.locator("#example-order option:checked").textContent(), "Random");
  await page.selectOption("#example-order", "Best first");
  const best = await readScore();
  await page.selectOption("#example-order", "Worst first");
  const scores = (await project.rows("evaluate:baseline:lead:news --output pairs")).map(({ rougeLsum }) =>
    Number(rougeLsum.toFixed(1)),
  );
  assert.deepEqual([await readScore(), best], [Math.min(...scores), Math.max(...scores)]);
  await page.selectOption("#example-system", outsider);
  await page.getByText("Next").click();
  assert.equal(await page.textContent("#example-place"), "2 of 24");

  assert.deepEqual([await page.locator("img").count(), await page.title()], [0, "Sunto report"]);
  assert.match(await page.textContent(".graph"), /train\s+\d+\.\d s/);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375);
  const readPaper = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await readPaper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await readPaper(), light);
  assert.deepEqual([complaints, requests], [[], [pathToFileURL(report).href]]);
});

test("a planted leak is found, and the clean part is scored", async () => {
  const leaks = await project.rows("audit:news");
  assert.deepEqual(
    leaks.map(({ id, dataset, trainingId }) => [id, dataset, trainingId]),
    [["r79", "news", "r4"]],
  );
  const clean = (await project.rows("evaluate:baseline:lead:news --output pairs")).filter(({ id }) => id !== "r79");
  const [{ value }] = await readTables("Without 1 leaked");
  assert.equal(value, (clean.reduce((sum, { rouge1 }) => sum + rouge1, 0) / 23).toFixed(2));
});

test("an outside system is a row, with its significance", async () => {
  const [scored] = (await readTables("ROUGE")).filter(({ row }) => row === `'${outsider}`);
  assert.ok(Number(scored.low) > 60 && scored.stage.startsWith("evaluate:outside"));
  assert.match((await readTables("Against lead-3")).at(-1).printed, /^'\+\d\d\.\d\d, p 0\.001$/);
  assert.match(
    await project.succeed("report --format latex --table ROUGE"),
    /\\midrule\n.*=100\\% \\_llm\\_ \\& \\textless\{\}b\\textgreater\{\} & \\textbf\{\d/s,
  );

  project.write("short.csv", "ID;Prediction\nr56;Uno\n");
  await project.refuse(
    `${run} --until outside --set predictions.short.source=short.csv`,
    /short\.csv lacks 23 of the 24 test pairs/,
  );
  await project.refuse(
    `${run} --set predictions.a.source=llm.jsonl --set predictions.a.dataset=old`,
    /predictions\.a\.dataset/,
  );
});

test("TensorBoard reads the training log", needsPython, async () => {
  const [folder] = globSync(join(project.folder, ".pipeline/logs/train*/*"));
  const reader = `
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator(json.load(sys.stdin)).Reload()
print(json.dumps([[[each.step, each.value] for each in events.Scalars(tag)] for tag in ["train/loss", "eval/loss"]]))`;
  const history = await project.rows("train --output history");
  const listed = ["trainLoss", "validationLoss"].map((name) =>
    history.filter((row) => row[name] !== null).map((row) => [row.step, Math.fround(row[name])]),
  );
  assert.deepEqual(python(reader, folder), listed);
});

test("a sweep shares all upstream work, and seeds give a mean and a spread", async () => {
  const stages = await project.stages(`${run} --set train.learningRate=[0.01,0.03] --set seed=[42,7]`);
  const trained = Object.keys(stages).filter((id) => id.startsWith("train:"));
  assert.equal(trained.length, 4);
  assert.deepEqual(stages["train:tiny:seed=42:learningRate=0.01:news"].key, first["train:tiny:news"].key);
  assert.deepEqual(
    withStatus(stages, "ran").filter((id) => /^(ingest|filter|split|baseline|outside)/.test(id)),
    [],
  );
  const [one, other] = await Promise.all(
    [42, 7].map(async (seed) => (await project.rows(`evaluate:tiny:news:seed=${seed}:learningRate=0.03:news`))[0].f),
  );
  const spread = (await readTables("Over seeds")).find(({ row }) => row === "tiny on news (learningRate=0.03)");
  assert.equal(
    spread.printed,
    `${((one + other) / 2).toFixed(2)} ± ${(Math.abs(one - other) / Math.SQRT2).toFixed(2)}`,
  );
  const tested = (await readTables("Against lead-3")).filter(
    ({ row, column }) => /^tiny/.test(row) && column === "ROUGE-1",
  );
  assert.deepEqual(
    tested.map(({ row }) => row),
    [0.01, 0.03].map((rate) => `tiny on news (learningRate=${rate}), 2 seeds`),
  );
  const shown = (await readTables("ROUGE")).filter(({ column }) => column === "ROUGE-1");
  assert.deepEqual(
    Array.from(
      Map.groupBy(shown, ({ table }) => table.split(":")[0]),
      ([title, { length }]) => [title, length],
    ),
    [
      ["ROUGE F1 on news", 6],
      ["Over seeds", 4],
      ["Without 1 leaked", 6],
    ],
  );
  await project.refuse(`${run} --set train.epochs=[1,-1]`, /train\.epochs is -1/);
});

test("a sweep over the data gives each version its own table", async () => {
  await project.succeed(`${run} --set filter.enabled=true --set filter.threshold=[0.5,1]`);
  const titles = new Set((await readTables("ROUGE")).map(({ table }) => table.split(":")[0]));
  assert.deepEqual(
    [...titles],
    ["ROUGE F1 on news (threshold=0.5)", "Without 1 leaked", "ROUGE F1 on news (threshold=1)"],
  );
});

test("diff names the settings and data that changed, and their effect; trace leads back to the file", async () => {
  project.write("news.jsonl", readFileSync(join(project.folder, "news.jsonl"), "utf8").replace('"r0"', '"renamed"'));
  await project.succeed(`${run} --set baselines.lead=1 --until evaluate:baseline`);
  const { runs } = JSON.parse(await project.succeed("runs --json"));
  const { settings, code, data, scores } = JSON.parse(await project.succeed(`diff ${runs[0].run} last --json`));
  assert.deepEqual([settings, code], [["baselines.lead: 3 → 1"], []]);
  assert.ok(data.includes('ingest:news: its input "data" differs'));
  const change = scores.find(({ stage }) => stage === "evaluate:baseline:lead:news");
  const clean = (await project.rows("evaluate:baseline:lead:news --output pairs")).filter(({ id }) => id !== "r79");
  assert.ok(Math.abs(change.after - clean.reduce((sum, row) => sum + row.rouge1, 0) / 23) < 1e-9);
  assert.ok(change.before !== change.after && change.p > 0);
  assert.match(
    await project.succeed("diff last last"),
    /Scores\n {2}not compared, .*: evaluate:best-lead:news, [^\n]*\n$/,
  );
  await project.refuse("diff 1999", /There is no run 1999/);
  assert.match(
    await project.succeed("trace evaluate:baseline:lead:news"),
    /"sentences":1.*\ningest:news\n.*reads +input "data" [\da-f]{64}\n$/s,
  );
});

test("diff scores a system that only one run has on its clean part", async () => {
  await project.succeed(`${run} --set predictions.other.source=llm.jsonl --set predictions.other.dataset=news`);
  const [first] = JSON.parse(await project.succeed("runs --json")).runs;
  const { scores } = JSON.parse(await project.succeed(`diff ${first.run} last --json`));
  const { stage, before, after } = scores.find((each) => each.stage.startsWith("evaluate:outside:other"));
  const clean = (await project.rows(`${stage} --output pairs`)).filter(({ id }) => id !== "r79");
  assert.equal(before, null);
  assert.ok(Math.abs(after - clean.reduce((sum, row) => sum + row.rouge1, 0) / 23) < 1e-9);
  assert.match(await project.succeed(`diff ${first.run} last`), /outside:other.* 23 clean, without 1 leaked, of 24\n/);
});
