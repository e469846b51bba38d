import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import * as Effect from "effect/Effect";
import { chromium } from "playwright-core";
import { findBrowser } from "../../../bin/setup/browser.js";
import { checkSummaries } from "../../../stages/metrics/faithfulness.ts";
import { listWindows } from "../../../text/faithfulness.ts";
import { splitSentences } from "../../../text/sentences.ts";
import { toLines } from "../../formats/support.ts";
import { writeArticles } from "../../models/articles.ts";
import { createProject } from "../../support/cli.ts";
import { createDoubter } from "./support.ts";

test("a near copy meets its evidence, any other sentence all of a long article, and a copy no model", async () => {
  const findWords = (text) => text.toLowerCase().match(/\w+/g) ?? [];
  const asked = [];
  const entailer = {
    room: 40,
    countTokens: (texts) => Effect.succeed(texts.map((text) => findWords(text).length)),
    entail(pairs) {
      asked.push(...pairs);
      const judge = ([premise, claim]) => Number(findWords(claim).every((word) => findWords(premise).includes(word)));
      return Effect.succeed(pairs.map(judge).map((entailment) => ({ entailment, support: entailment })));
    },
  };
  const filler = Array.from({ length: 200 }, (_, at) => `Line ${at} says little.`);
  const article = ["The old bridge over the river closes in May.", ...filler, "Rossi is the mayor.", "She resigned."];
  const sentences = [
    "She  resigned.",
    "The old bridge over the river closes.",
    "Resigned mayor Rossi.",
    "Zebedeo paid twelve euros.",
    "Rossi is the mayor over the river.",
  ];
  const prediction = `<s> ${sentences.join("<n>")} ... </s>`;
  const [checks] = await Effect.runPromise(
    checkSummaries(entailer, [{ prediction, source: article.join(" "), language: "en" }]),
  );
  assert.deepEqual(
    checks.map(({ support, evidence }) => [support, evidence]),
    [
      [100, [202]],
      [100, [0]],
      [50, [201]],
      [0, []],
      [50, [0, 201]],
    ],
  );
  assert.deepEqual(
    checks.map(({ supported }) => supported),
    [true, true, true, false, true],
  );
  const premisesOf = (at) =>
    asked.filter(([, claim]) => claim.startsWith(sentences[at].slice(0, -1))).map(([premise]) => premise);
  assert.deepEqual([premisesOf(0), premisesOf(1)], [[], [article[0]]]);
  assert.ok(article.every((sentence) => premisesOf(3).some((premise) => premise.includes(sentence))));
  assert.ok(asked.every((pair) => findWords(pair.join(" ")).length <= 40));
});

test("a sentence that the model leaves open is unsupported, whatever its score", async () => {
  const entailer = {
    room: 40,
    countTokens: (texts) => Effect.succeed(texts.map(() => 4)),
    entail: (pairs) => Effect.succeed(pairs.map(() => ({ entailment: 0.25, support: 0.625 }))),
  };
  const summary = { prediction: "Zebedeo paid.", source: "It rains.", language: "en" };
  const [[{ support, supported }]] = await Effect.runPromise(checkSummaries(entailer, [summary]));
  assert.deepEqual([support, supported], [62.5, false]);
});

test("windows overlap where they can, and a sentence too long for one stands alone", () => {
  assert.deepEqual(listWindows([4, 4, 4, 30, 9, 2], 10), [
    [0, 2],
    [1, 3],
    [3, 4],
    [4, 5],
    [5, 6],
  ]);
  assert.deepEqual(listWindows([], 10), []);
});

const rows = writeArticles(8, 1).map((row, at) => ({ ...row, id: `r${at}`, split: "test" }));
const invented = "Zebedeo ha pagato <blink>dodici</blink> milioni per il ponte e per la spesa.";
const model = await createDoubter(rows.map(({ source }) => source));
const summaries = rows.map(({ id, source }, at) => ({
  id,
  prediction: at === 7 ? "" : `${at % 2 ? `${invented} ` : ""}${splitSentences(source, "it")[0]}`,
  people: at === 6 ? null : 5 - 3 * (at % 2),
}));
const project = createProject({
  "news.jsonl": toLines(rows),
  "articles.jsonl": toLines(rows.map(({ id, source }) => ({ id, source }))),
  "twice.jsonl": toLines(rows.map((row) => ({ ...row, article: row.source, source: "ANSA" }))),
  "targets.txt": rows.map(({ target }) => `${target}\n`).join(""),
  "llm.jsonl": toLines(summaries.toReversed()),
  "config.yaml": `
datasets: { news: { source: news.jsonl, shards: 1, language: it, testOnly: true } }
filter: { enabled: false }
models: {}
baselines: { lead: 1, bestLead: false, textRank: null, oracles: [] }
predictions: { llm: { source: llm.jsonl } }
metrics: [rouge, chrf++, faithfulness]
faithfulness: { model: ${model} }`,
});
const readPairs = () =>
  readFileSync(join(project.folder, "pairs.jsonl"), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
const score = "score --predictions llm.jsonl --references";

test("in a run and in `score`", async (t) => {
  const { report } = JSON.parse(await project.succeed("run finetune --config config.yaml --json"));

  await t.test("both give the same values, and `score` correlates them with a column of ratings", async () => {
    const line = `${score} articles.jsonl --metric faithfulness --metric-model ${model} --pairs pairs.jsonl --ratings People --json`;
    const { metrics, correlations, rouge1 } = JSON.parse(await project.succeed(line));
    const [ours, stored] = [readPairs(), await project.rows("faithfulness:outside --output pairs")];
    assert.deepEqual(
      ours.map(({ id, faithfulness_unsupported }) => [id, faithfulness_unsupported]),
      rows.map(({ id }, at) => [id, at === 7 ? 100 : 50 * (at % 2)]),
    );
    for (const { id, faithfulness } of stored)
      assert.ok(Math.abs(faithfulness - ours.find((each) => each.id === id).faithfulness) < 1e-3);
    assert.deepEqual(
      ours[1].sentences.map(({ supported }) => supported),
      [false, true],
    );
    assert.equal(rouge1, undefined);
    assert.ok(metrics.faithfulness.low < metrics.faithfulness.mean && stored.length === 8);
    assert.deepEqual(
      correlations.map(({ metric, summaries, spearman }) => [metric, summaries, Math.sign(spearman.value)]),
      [
        ["faithfulness", 7, 1],
        ["faithfulness_unsupported", 7, -1],
      ],
    );
  });

  await t.test(
    "the browser marks the sentence, shows its evidence and sorts",
    { skip: !findBrowser() && "there is no Chromium" },
    async () => {
      const browser = await chromium.launch({ executablePath: findBrowser() });
      t.after(() => browser.close());
      const page = await browser.newPage();
      await page.goto(pathToFileURL(report).href);
      assert.match(await page.locator("thead").first().textContent(), /chrF\+\+\s*Faithfulness\s*Unsupported %/);
      const view = page.locator("#example-view");
      await page.selectOption("#example-system", "llm");
      await page.selectOption("#example-order", "Most faithful first");
      assert.equal(await view.locator(".unsupported").count(), 0);
      await page.selectOption("#example-order", "Least faithful first");
      await page.getByText("Next").click();
      assert.equal(await view.locator(".unsupported").textContent(), invented);
      assert.ok(
        (await view.locator("blockquote").textContent()).includes(
          await view.locator(".evidence").first().textContent(),
        ),
      );
    },
  );
});

test("a metric that lacks what it needs says so before any work", async () => {
  await Promise.all([
    project.refuse(
      `${score} targets.txt --pair-by position --metric faithfulness --metric-model nowhere/model`,
      /faithfulness reads the article/,
    ),
    project.refuse(`${score} twice.jsonl --metric faithfulness --metric-model ${model}`, /--source-column/),
    project.refuse(`${score} news.jsonl --metric faithfullness`, /Did you mean faithfulness\?/),
    project.refuse(`${score} news.jsonl --metric chrf --metric-model ${model}`, /none of the chosen metrics runs one/),
    project.refuse(`${score} news.jsonl --ratings prediction`, /llm\.jsonl, line \d: "prediction" is "/),
    project.refuse(
      "plan finetune --config config.yaml --set bertScore.enabled=true --set bertScore.rescale=true --set bertScore.layer=3",
      /no baseline for bert-base-multilingual-cased at layer 3 in it/,
    ),
  ]);
});
