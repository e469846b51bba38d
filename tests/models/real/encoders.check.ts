/** The published encoders and classifiers beside transformers, and BERTScore's defaults beside the package's. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { toLines } from "../../formats/support.ts";
import { createProject } from "../../support/cli.ts";
import { needsData } from "../../support/data.ts";
import { needsPython } from "../../support/python.ts";
import { readRows } from "../../text/corpora.ts";
import { ask, compareLogits, compareStates, findGap, oddPairs } from "../encoders/support.ts";

const needs = { skip: needsData.skip || needsPython.skip };

test("ids, states and logits are transformers'", needs, async (t) => {
  const [english, italian] = ["qags/xsum.jsonl", "italian/fanpage-2020.jsonl"].map((name) => readRows(name, 1)[0]);
  const pairs = [
    ...oddPairs,
    [english.source.slice(0, 300), english.prediction],
    [italian.source.slice(0, 600), italian.target],
  ];
  const models = [
    ["FacebookAI/roberta-base", false],
    ["FacebookAI/xlm-roberta-base", false],
    ["facebook/bart-large-mnli", true],
    ["MoritzLaurer/mDeBERTa-v3-base-mnli-xnli", true],
    ["MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", true],
  ];
  const answers = ask(
    ...models.flatMap(([name, head]) => [
      ["download", { name }],
      ["run", { folder: name, pairs, head }],
    ]),
  );
  for (const [at, [name, head]] of models.entries()) {
    await t.test(name, async () => {
      const gap = await (head ? compareLogits : compareStates)(answers[2 * at], pairs, answers[2 * at + 1]);
      assert.ok(gap < 1e-3, `${gap}`);
      t.diagnostic(`${name}: largest gap ${gap}`);
    });
  }
});

test("BERTScore's default models, with idf and rescaling, are the package's", needs, async (t) => {
  const sets = [
    [
      "en",
      "FacebookAI/roberta-large",
      readRows("cnndm/test.jsonl.gz", 9).map(({ highlights }) => highlights.slice(0, 150)),
    ],
    [
      "it",
      "google-bert/bert-base-multilingual-cased",
      readRows("italian/fanpage-2020.jsonl", 9).map(({ target }) => target),
    ],
  ].map(([lang, folder, texts]) => ({
    lang,
    folder,
    name: folder.split("/")[1],
    references: texts.slice(1),
    predictions: texts.slice(1).map((text, at) => `${text.slice(0, 70)} ${texts[at].slice(0, 50)}`),
  }));
  const answers = ask(...sets.map((set) => ["bert_score", { ...set, idf: true, rescale_with_baseline: true }]));
  for (const [at, { lang, predictions, references }] of sets.entries()) {
    const project = createProject({
      "a.jsonl": toLines(references.map((target, n) => ({ target, prediction: predictions[n] }))),
    });
    await project.succeed(
      `score --predictions a.jsonl --references a.jsonl --language ${lang} --metric bertscore --set bertScore.idf=true --set bertScore.rescale=true --pairs out.jsonl`,
    );
    const rows = readFileSync(join(project.folder, "out.jsonl"), "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    const ours = ["bertscore_precision", "bertscore_recall", "bertscore"].flatMap((name) =>
      rows.map((row) => row[name] / 100),
    );
    const gap = findGap(ours, answers[at].flat());
    assert.ok(gap < 1e-3, `${gap}`);
    t.diagnostic(`${lang}: largest gap ${gap}`);
  }
});
