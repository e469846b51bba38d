import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import { readMark, writeInstruction } from "../../../text/rubric.ts";
import { toLines } from "../../formats/support.ts";
import { writeArticles } from "../../models/articles.ts";
import { createTiny } from "../../models/support.ts";
import { completion, startChatServer } from "../../support/chat-server.ts";
import { createProject } from "../../support/cli.ts";

test("a mark is read only where the answer leaves no doubt", () => {
  const read = (answer, isCut = false) => readMark(answer, isCut, [1, 5]);
  const clear = [
    "4",
    " 4.",
    "**4/5**",
    "Score: 4 out of 5",
    '{"score": 4}',
    "It has 2 errors.\n\nVoto: 4",
    "Rating: 4. It is short.",
  ];
  for (const answer of clear) assert.equal(read(answer), 4, answer);
  assert.deepEqual([read("3,5"), read("4\nBecause it", true), read("4", true)], [3.5, 4, null]);
  const unclear = [
    "",
    "Good.",
    "7",
    "0",
    "4/10",
    "3-4",
    "3 or 4",
    "3\n4",
    "1. It omits the date.",
    "It has 2 errors.",
    "Score: 3 - or 4",
    "-2",
  ];
  for (const answer of unclear) assert.equal(read(answer), null, answer);
});

test("a summary that spells a placeholder stays text", () => {
  const rubric = { rubric: "{prediction} of {source}?", scale: [1, 5] };
  assert.deepEqual(writeInstruction(rubric, "{source} $& {prediction}"), ["{source} $& {prediction} of ", "?"]);
});

const rows = writeArticles(6, 1).map((row, at) => ({ ...row, id: `r${at}`, split: "test" }));
const answers = ["5", "Score: 4", "I cannot say.", "9", "3", "4"];
const server = await startChatServer(({ prompt }) => completion(answers[/Mine (\d)/.exec(prompt)?.[1]] ?? "2"));
const project = createProject({
  "news.jsonl": toLines(rows),
  "llm.jsonl": toLines(rows.map(({ id }, at) => ({ id, prediction: `Mine ${at}` }))),
  "config.yaml": `
datasets: { news: { source: news.jsonl, shards: 1, language: it, testOnly: true } }
filter: { enabled: false }
models: {}
baselines: { lead: 1, bestLead: false, textRank: null, oracles: [] }
predictions: { llm: { source: llm.jsonl } }
metrics: [judge]
judge: { model: big, endpoint: "${server.endpoint}", rubric: Is it true? }`,
});
const score = "score --predictions llm.jsonl --references news.jsonl";

test("a served judge's unread answers are counted and left out, and none is asked for twice", async () => {
  await project.succeed("run finetune --config config.yaml");
  const cells = parse(await project.succeed("report --format csv"), { columns: true, bom: true });
  const find = (title, heading) =>
    cells.find(({ table, row, column }) => table.startsWith(title) && row === "llm" && column === heading).printed;
  assert.match(find("ROUGE", "Judge"), /^4\.00 /);
  assert.match(find("ROUGE", "Judge unread %"), /^33\.3 /);
  assert.match(find("Against", "Judge"), /^'\+2\.00, p \S+ \(4 pairs\)$/);
  assert.equal(server.requests.length, 12);
  assert.ok(
    server.requests.every(
      ({ prompt }) => prompt.includes("Is it true?") && rows.some(({ source }) => prompt.includes(source)),
    ),
  );

  const { stdout, stderr } = await project.call(`${score} --config config.yaml --json`);
  const { mean, missing } = JSON.parse(stdout).metrics.judge;
  assert.deepEqual([mean, missing, server.requests.length], [4, 2, 12]);
  assert.match(stderr, /no mark that could be read for 2 of 6 summaries.*"I cannot say\."/);
});

test("an empty summary gets the worst mark unasked, and `diff` counts only the pairs with a mark in both runs", async () => {
  const predictions = ["Mine 2", "Mine 2", "Mine 0", "", "Mine 3", "Mine 2"];
  project.write("other.jsonl", toLines(rows.map(({ id }, at) => ({ id, prediction: predictions[at] }))));
  const asked = server.requests.length;
  await project.succeed("run finetune --config config.yaml --set predictions.llm.source=other.jsonl");
  assert.equal(server.requests.length, asked + 5);
  const marks = await project.rows("judge:outside --output pairs");
  assert.deepEqual(
    rows.map(({ id }) => marks.find((each) => each.id === id).judge),
    [null, null, 5, 1, null, null],
  );
  assert.match(await project.succeed("diff"), /judge:outside\S* +judge( +–){4} +none shared, of 6 → 6/);

  project.write("other.jsonl", toLines(rows.map(({ id }, at) => ({ id, prediction: at ? "Mine 2" : "Mine 4" }))));
  await project.succeed("run finetune --config config.yaml --set predictions.llm.source=other.jsonl");
  assert.match(await project.succeed("diff last~2 last"), /judge +5\.00 +3\.00 +-2\.00 +– +1 shared, of 6 → 6/);
});

test("a local judge that answers nonsense gets no marks, and one that is missing is refused", async () => {
  const tiny = await createTiny({ family: "qwen3" });
  const local = `--set judge.model=${tiny} --set judge.maxTokens=2`;
  project.write("local.yaml", readFileSync(join(project.folder, "config.yaml"), "utf8").replace(/\njudge:.*/, ""));
  await Promise.all([
    project.succeed(`run finetune --config local.yaml ${local} --until judge:outside`),
    project.succeed(`${score} --metric judge ${local} --pairs pairs.jsonl`),
    project.refuse(`${score} --metric judge`, /needs a language model\. Set judge\.model/),
  ]);
  const stored = await project.rows("judge:outside --output pairs");
  const lines = readFileSync(join(project.folder, "pairs.jsonl"), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    lines.map(({ id, judge, judge_unread, judge_answer }) => [id, judge, judge_unread, judge_answer]),
    rows.map(({ id }) => [id, null, 100, stored.find((each) => each.id === id).answer]),
  );
});
