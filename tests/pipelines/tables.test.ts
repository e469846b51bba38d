import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import { resolveSettings } from "../../config/merge.ts";
import { withAncestors } from "../../engine/graph/pipeline.ts";
import { catalogue } from "../../pipelines/catalogue.ts";
import { sweep } from "../../pipelines/sweep.ts";
import { createProject } from "../support/cli.ts";
import { makePairs, toJsonLines } from "../support/news.ts";

async function wire(name, flags) {
  const { variants, config } = await resolveSettings({ pipeline: name, set: [], ...flags });
  const built = variants.map(({ labels, config }) => ({ labels, pipeline: catalogue[name](config) }));
  return Object.fromEntries(withAncestors(sweep(built, config).steps).map((step) => [step.id, step]));
}
const named = { data: ["news=news.csv"], model: ["lab/t5"] };

test("data that the user names is used whole, unless they ask for a cap", async () => {
  const capsOf = async (flags) => Object.values((await resolveSettings({ set: [], ...flags })).config.maxRows);
  assert.deepEqual(await capsOf(named), [null, null, null]);
  assert.deepEqual(await capsOf({ crawl: ["ilpost"] }), [null, null, null]);
  assert.deepEqual(await capsOf({ set: ["datasets.a.source=a.csv", "maxRows.test=5"] }), [null, null, 5]);
  assert.deepEqual(await capsOf({ ...named, profile: "laptop" }), [2000, 200, 300]);
  assert.deepEqual(await capsOf({ model: ["lab/t5"] }), [2000, 200, 300]);
  const { epochs, learningRate } = (await wire("finetune", named))["train:t5:news"].settings;
  assert.deepEqual([epochs, learningRate], [1, 3e-4]);
});

test("a ready-made model reads up to its own limit, unless the user sets one", async () => {
  const limitOf = async (...set) =>
    (await wire("finetune", { ...named, set }))["predict:t5:news"].settings.maxSourceTokens;
  const ready = "models.t5.evaluateOnly=true";
  assert.equal(await limitOf(ready), null);
  assert.equal(await limitOf(ready, "train.maxSourceTokens=512"), 512);
  assert.equal(await limitOf(ready, "models.t5.train.maxSourceTokens=700"), 700);
  assert.equal(await limitOf(), 512);
});

test("the authors' MLSum checkpoints meet their own test set, and never ours", async () => {
  for (const pipeline of ["finetune", "italian", "full"]) {
    const steps = await wire(pipeline, { profile: "paper" });
    for (const model of ["artelab-it5-mlsum", "artelab-mbart-mlsum"]) {
      assert.deepEqual(
        [`predict:${model}:mlsum-it` in steps, `predict:${model}:mlsum-it-artelab` in steps],
        [false, true],
      );
    }
    assert.equal(steps["split:mlsum-it-artelab"].settings.keepPublished, true);
    assert.deepEqual(
      Object.keys(steps).filter((id) => /^train.*artelab$/.test(id)),
      [],
    );
    assert.match(steps.report.settings.skipped[0], /artelab-it5-mlsum and artelab-mbart-mlsum on mlsum-it,/);
  }
});

test("a mistyped report.against is refused, in a sweep too", async () => {
  const against = (name, ...set) => wire("finetune", { ...named, set: [`report.against=${name}`, ...set] });
  await assert.rejects(against("textrank3"), { _tag: "InputError", message: /Did you mean textrank-3\?/ });
  await assert.rejects(against("lead-1"), { message: /best on validation is lead-best/ });
  await assert.rejects(against("t5 on news", "train.epochs=[1,2]"), { message: /t5 on news \(epochs=1\)/ });
  await against("t5 on news", "seed=[1,2]");
  await against("t5 on news (seed=2)", "seed=[1,2]");
});

test("each row of a sweep has its own caps, and each model its recipe", async () => {
  const { tables, models } = (await wire("finetune", { ...named, set: ["maxRows.train=[10,20]"] })).report.settings;
  const capsOf = (system) => tables[0].rows.find(({ name }) => name === system).caps;
  assert.deepEqual([capsOf("lead-3"), capsOf("t5 on news (train=20)")], [[], ["subset:train:train=20:news"]]);
  const { recipe, checkpoints } = models.find(({ name }) => name === "t5 on news (train=20)");
  assert.match(recipe.join(), /^train: epochs=1, .*learningRate=0\.0003.*predict: .*maxTokens=128/);
  assert.equal(checkpoints.length, 1);
});

test("the tables say what was done", async (t) => {
  // Validation references are the first two sentences, and test references the first alone.
  const rows = makePairs(24).map(({ id, source }, n) => {
    const split = n < 10 ? "train" : n < 14 ? "validation" : "test";
    const target = source.split(/(?<=\.) /, split === "test" ? 1 : 2).join(" ");
    return { id, source, target, split, topic: "\u001b[2Jsport" };
  });
  const tests = rows.slice(14);
  // Two test articles stand in the training set of another dataset, and the outside system knows only those.
  const other = [...tests.slice(0, 2), ...makePairs(2, 50)].map((row, n) => ({
    ...row,
    split: n < 3 ? "train" : "test",
  }));
  const project = createProject({
    "news.jsonl": toJsonLines(rows),
    "other.jsonl": toJsonLines(other),
    "llm.jsonl": toJsonLines(tests.map(({ id, target }, n) => ({ id, prediction: n < 2 ? target : "Niente." }))),
    "config.yaml": `
datasets:
  news: { source: news.jsonl, shards: 1, language: it }
  other: { source: other.jsonl, shards: 1, language: en }
models: { it5-small: null }
maxRows: { validation: 3, test: 500 }
baselines: { textRank: null, oracles: [greedy] }
predictions: { llm: { source: llm.jsonl, dataset: news } }`,
  });
  const printed = await project.succeed("run finetune --config config.yaml");
  const figures = parse(await project.succeed("report --format csv"), { columns: true, bom: true });
  const find = (table, row, column = "ROUGE-1") =>
    figures.find((each) => each.table.startsWith(table) && each.row === row && each.column === column);

  await t.test("the best lead is chosen on validation, and the others are tested against it", () => {
    assert.ok(Number(find("ROUGE F1 on news", "lead-2, best on validation").value) < 70);
    assert.match(find("Against lead-2, best on validation: ROUGE F1 on news", "lead-3").printed, /^'-\d/);
    assert.match(
      find("ROUGE F1 on other", "lead-3").notes,
      /No lead-k was chosen, since other has no validation pairs/,
    );
    assert.equal(figures.filter(({ table, row }) => table.includes("on other") && row.includes("best")).length, 0);
  });

  await t.test("an outside system is scored without what it may have learnt", () => {
    assert.deepEqual([find("ROUGE F1 on news", "llm").value, find("Without 2 leaked", "llm").value], ["20.00", "0.00"]);
  });

  await t.test(
    "caps that cut, leaks and the signature go with each table; unicode stands outside English",
    async () => {
      const latex = await project.succeed("report --format latex --table ROUGE");
      assert.match(latex, /\\caption\{Without 2 leaked/);
      for (const text of [printed, latex, find("ROUGE F1 on news", "llm").notes, find("Without", "llm").notes]) {
        assert.match(text, /only 3 of the 4 validation pairs of news \(maxRows\.validation\)\./);
        assert.match(text, /Leaked: 2 of the 10 test pairs of news, from the training set of other/);
        assert.match(text, /dialect:rouge-score/);
        assert.doesNotMatch(text, /maxRows\.test/);
      }
      assert.equal(find("ROUGE F1 on news", "llm", "Uni-1").value, "20.00");
      assert.equal(find("ROUGE F1 on other", "lead-3", "Uni-1"), undefined);
      assert.match(latex, /^lead-2, best on validation & \\textbf/m);
      assert.match(latex, /^oracle, greedy & 100\.00/m);
    },
  );

  await t.test("a topic's terminal escape is inert in the report and the dataset card", async () => {
    await project.succeed("export news --to data");
    const [, page] = /Report: (.*)/.exec(printed);
    for (const path of [page, page.replace(/html$/, "md"), join(project.folder, "data/README.md")]) {
      const text = readFileSync(path, "utf8");
      assert.deepEqual([text.includes("sport"), text.includes("\u001b")], [true, false], path);
    }
  });

  await t.test("a system that a table lacks is not replaced by another", async () => {
    const again = await project.succeed("run finetune --config config.yaml --set report.against=llm");
    assert.match(again, /No significance test for ROUGE F1 on other: it lacks llm/);
    const titles = (await project.succeed("report --table Against")).match(/^## .*/gm);
    assert.deepEqual(titles, ["## Against llm: ROUGE F1 on news"]);
  });
});

test("test pairs in a model's trainOn file are leaks, in a sweep and in diff too", async () => {
  const pairs = makePairs(14).map((pair, at) => ({ ...pair, split: at < 8 ? "train" : "test" }));
  const model = { scratch: { family: "t5", vocabulary: 200, width: 8, layers: 1, heads: 2 }, trainOn: "first.jsonl" };
  const project = createProject({
    "news.jsonl": toJsonLines(pairs),
    "first.jsonl": toJsonLines([...makePairs(6, 100), ...makePairs(14).slice(-2)]),
    "c.json": JSON.stringify({
      datasets: { news: { source: "news.jsonl" } },
      models: { tiny: model },
      train: { maxSteps: 1, maxSourceTokens: 16, maxTargetTokens: 4 },
    }),
  });
  for (const flags of ["", " --set seed=[1,2]"]) {
    const printed = await project.succeed(`run finetune --config c.json${flags}`);
    assert.match(
      printed.replace(/\s+/g, " "),
      /Leaked: 2 of the 6 test pairs of news, from the \w+ set of tiny's trainOn/,
    );
    assert.match(printed, /Without 2 leaked/);
  }

  const run = "run finetune --config c.json --set baselines.lead=1";
  await project.succeed(run);
  const scored = await project.rows("evaluate:baseline:lead --output pairs");
  const clean = scored.filter(({ id }) => pairs.slice(8, 12).some((pair) => pair.id === id));
  await project.succeed("gc --last 1 --delete");
  const { scores } = JSON.parse(await project.succeed("diff last~2 last --json"));
  const lead = scores.find(({ stage, metric }) => stage === "evaluate:baseline:lead:news" && metric === "rouge1");
  assert.deepEqual([lead.shared, lead.leaked, lead.audited], [4, 2, true]);
  assert.ok(Math.abs(lead.after - clean.reduce((sum, row) => sum + row.rouge1, 0) / 4) < 1e-9);

  project.write("first.jsonl", toJsonLines(makePairs(6, 100)));
  await project.succeed(run.replace("lead=1", "lead=2"));
  await project.succeed("gc --last 1 --delete");
  assert.match(await project.succeed("diff"), /audit:news leaks: 2 → 0 rows.*4 clean, without 2 leaked, of 6 → 6/s);
  await project.succeed(`${run} --until evaluate:baseline`);
  assert.match(await project.succeed("diff"), / 6; a run has no audit for leaks/);
});

test("diff tells of changed rows though their number is the same", async () => {
  const project = createProject({ "news.jsonl": toJsonLines(makePairs(14)) });
  const run = "run datasets --data news=news.jsonl --until ingest";
  await project.succeed(run);
  project.write("news.jsonl", toJsonLines(makePairs(14, 100)));
  await project.succeed(run);
  assert.match(await project.succeed("diff"), /ingest:news pairs: 14 → 14 rows, but other ones or in another order/);
});

test("a site's password is refused, and not printed", async () => {
  const sites = { g: { origin: "https://me:pa55@giornale.example" } };
  const { code, stderr } = await createProject({ "c.json": JSON.stringify({ sites }) }).call(
    "plan datasets --config c.json",
  );
  assert.equal(code, 2);
  assert.match(stderr, /origin is "https:\/\/me:\[password\]@giornale\.example".*no user or password/);
});
