import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import { createProject, root, withStatus } from "../../support/cli.ts";
import { makePairs, toJsonLines } from "../../support/news.ts";

const rows = makePairs(8).map((row, n) => ({ ...row, split: n < 2 ? "train" : "test" }));
rows[7].source = `${rows[0].source} Fine.`;
const tests = rows.slice(2);
// The outside system writes as many commas as a pair's number, and no word of the article.
const outside = tests.map(({ id }, n) => ({ id, prediction: `Niente${",".repeat(n)}` }));

const mine = (scale) => `import { defineMetric } from "sunto";
export default defineMetric({
  name: "commas", module: import.meta.url, better: "lower",
  score: ({ prediction }) => (prediction.split(",").length - 1) * ${scale},
});`;
const example = (name) => readFileSync(join(root, "examples", name), "utf8");
const project = createProject({
  "news.jsonl": toJsonLines(rows),
  "test.jsonl": toJsonLines(tests),
  "llm.jsonl": toJsonLines(outside),
  "mine.ts": mine(1e-4),
  "python-metric.ts": example("python-metric.ts"),
  "novelty.py": example("novelty.py"),
  "config.yaml": `
extensions: [mine.ts, python-metric.ts]
datasets: { news: { source: news.jsonl, shards: 1, language: en } }
models: {}
baselines: { textRank: null, oracles: [], bestLead: false }
predictions: { llm: { source: llm.jsonl } }
parts: { novelty: { n: [1, 2] } }`,
});
const run = "run finetune --config config.yaml";
const readFigures = async () => {
  const figures = parse(await project.succeed("report --format csv"), { columns: true, bom: true });
  return (table, row, column) =>
    figures.find((each) => each.table.startsWith(table) && each.row === row && each.column === column);
};

test("a user's metric is a column with an interval, significance and a clean part", async () => {
  assert.match(await project.succeed(run), /commas +novelty \(n=1\) +novelty \(n=2\)/);
  const find = await readFigures();
  const { value, low, high } = find("ROUGE F1 on news", "llm", "commas");
  assert.equal(value, "0.000250");
  assert.ok(0 < Number(low) && Number(low) < 0.00025 && 0.00025 < Number(high), `${low} ${high}`);
  assert.equal(find("Without 1 leaked", "llm", "commas").value, "0.000200");
  // SciPy's t test of 0, 1, 2, 3 and 4 commas gives 0.0474, and Holm's method multiplies the fifth of eight by 4.
  assert.equal(find("Against lead-3", "llm", "commas").printed, "'+0.000200, p 0.190");
  assert.deepEqual(
    ["ROUGE-1", "commas"].map((column) => find("ROUGE F1 on news", "llm", column).stage),
    ["evaluate:outside:llm:news", "metric:commas:outside:llm:news"],
  );
  assert.deepEqual(
    ["novelty (n=1)", "novelty (n=2)"].map((column) => find("ROUGE F1 on news", "llm", column).value),
    ["1.00", "0.00"],
  );
  // Only the metric that names a direction has a best value.
  const [lead] = (await project.succeed("report --table ROUGE")).match(/^\| lead-3 .*/m);
  assert.match(lead, /\| \*\*0\.00 \(0\.00–0\.00\)\*\* \| 0\.00 \(0\.00–0\.00\) \| 0\.00 /);
});

test("an edit reruns only its scores and the report, and diff shows its effect after gc", async () => {
  project.write("mine.ts", mine(2e-4));
  assert.deepEqual(withStatus(await project.stages(run), "ran").sort(), [
    "metric:commas:baseline:lead:news",
    "metric:commas:outside:llm:news",
    "report",
  ]);
  await project.succeed("gc --last 1 --delete");
  assert.match(
    await project.succeed("diff"),
    /metric:commas:outside:llm:news +commas +0\.000200 +0\.000400 +\+0\.000200 .* 5 clean, without 1 leaked/,
  );
});

test("an edit to the script reruns it, and a partial run's report has its scores", async () => {
  project.write("novelty.py", example("novelty.py").replace("novel / len", "novel / 4 / len"));
  await project.succeed(`${run} --until metric:novelty:outside`);
  assert.equal((await readFigures())("Scores on news", "outside:llm:news", "novelty (n=1)").value, "0.250");
});

test("score takes users' metrics", async () => {
  const line = "score --json --predictions llm.jsonl --references test.jsonl";
  const { metrics } = JSON.parse(await project.succeed(`${line} --extension mine.ts --extension python-metric.ts`));
  assert.ok(Math.abs(metrics.commas.mean - 0.0005) < 1e-12);
  assert.deepEqual(metrics.novelty, { mean: 0, low: 0, high: 0, signature: "metric:novelty|n:2" });
});

test("a metric may not take the heading of another column", async () => {
  const clashing = createProject({ "mine.ts": mine(1).replace('"commas"', '"ROUGE-1"') });
  await clashing.refuse("plan finetune --set extensions=mine.ts", /already have a column named ROUGE-1/);
});
