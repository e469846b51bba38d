import assert from "node:assert/strict";
import { test } from "node:test";
import { readSummaries } from "../../formats/summaries/summaries.ts";
import { createRandom } from "../../text/random.ts";
import { save, toLines } from "./support.ts";

const random = createRandom(4);
const write = (length) => Array.from({ length }, () => String.fromCharCode(97 + 26 * random())).join("");
const makeRows = (length) =>
  Array.from({ length }, (_, id) => ({ id, text: write(600 + ((40 * id) % 400)), summary: write(80) }));
const rows = makeRows(20);
const next = (id, among = rows) => among[(id + 1) % among.length];
const solve = ({ text, summary }) => `Articolo: ${text} Riassunto: ${summary}`;

const predict = (from, more) => from.map((row, at) => ({ prediction: `p${row.id}`, ...more(row, at) }));
async function pair(predictions, references, more = {}) {
  const files = {
    predictions: save("p.jsonl", toLines(predictions)),
    references: save("r.jsonl", toLines(references)),
  };
  return (await readSummaries({ ...files, ...more })).summaries.map(({ prediction }) => prediction);
}
const right = (references) => references.map(({ id }) => `p${id}`);

test("each prompt is judged by itself, wherever those with solved examples stand", async () => {
  const many = makeRows(70);
  for (const [from, to] of [
    [52, 70],
    [0, 30],
    [0, 55],
  ]) {
    const shown = (id) => (id >= from && id < to ? solve(many[id + 1 < to ? id + 1 : from]) : "");
    const ask = ({ id, text }) => ({ prompt: `${shown(id)} Articolo: ${text.slice(0, 400)} Riassunto:` });
    for (const order of [many, many.toReversed()])
      assert.deepEqual(await pair(predict(order, ask), many), right(many), `${from} to ${to}`);
  }
});

test("a prompt's own article is found by its end, before a teaser, and where the others have their own prompts", async () => {
  for (const ask of [
    ({ id, text }) => `${solve(next(id))} Articolo: ${text.slice(-300)}`,
    ({ id, text }) => `${solve(next(id))} Articolo: ${text} Leggi anche: ${next(id + 1).text.slice(0, 100)}`,
    ({ id, text }) => `Articolo: ${text.slice(0, 400)} ${id % 5 ? "" : `Correlato: ${next(id).text}`}`,
  ]) {
    const predictions = predict(rows.toReversed(), (row) => ({ prompt: ask(row) }));
    assert.deepEqual(await pair(predictions, rows), right(rows), String(ask));
  }
});

test("an article that quotes another is one article", async () => {
  const quoting = rows.map((row) => ({ ...row, text: `${row.text} ${next(row.id).text.slice(0, 400)} ${write(60)}` }));
  const predictions = predict(quoting.toReversed(), ({ text }) => ({ prompt: `Riassumi: ${text}` }));
  assert.deepEqual(await pair(predictions, quoting), right(rows));
});

test("a cut article beside a whole one needs another key", async () => {
  for (const ask of [
    ({ id, text }) => ({ prompt: `Contesto: ${next(id).text} Articolo: ${text.slice(0, 300)}` }),
    ({ id, text }) => ({ prompt: `Articolo: ${text.slice(0, 300)} Correlato: ${next(id).text}` }),
    ({ id, text }) => ({ prompt: `Articolo: ${text.slice(0, 300)} Scrivi come qui. ${solve(next(id))}` }),
    ({ id, text }) => ({ prompt: `${next(id).text} Articolo: ${text.slice(0, 150)}`, prediction: text.slice(20, 70) }),
  ]) {
    await assert.rejects(pair(predict(rows, ask), rows), /line 1: its prompt holds several articles/, String(ask));
    const named = predict(rows.toReversed(), (row) => ({ ...ask(row), id: row.id }));
    assert.deepEqual(await pair(named, rows), named.map(({ prediction }) => prediction).reverse());
  }
  const two = ({ id, text }) => ({ prompt: `Articolo: ${text} ${id < 2 ? rows[1 - id].text : ""}` });
  assert.deepEqual(await pair(predict(rows, two), rows), right(rows));
  await assert.rejects(pair(predict(rows.toReversed(), two), rows), /line 19: its prompt holds several articles/);
});

test("ids that only some rows share rule out an order that they contradict", async () => {
  const coded = rows.map((row) => ({ ...row, code: write(8), story: 100 + (row.id >> 1) }));
  for (const more of [
    ({ id }) => ({ esempio: id % 4 ? id : null }),
    ({ id }) => ({ esempio: id < 5 ? id : null }),
    ({ id }) => ({ esempio: id < 14 ? id : id + 50 }),
    ({ id, code }) => ({ esempio: id < 4 ? code : write(8) }),
    ({ story }) => ({ esempio: story }),
  ]) {
    assert.deepEqual(await pair(predict(coded, more), coded), right(rows));
    await assert.rejects(pair(predict(coded.toReversed(), more), coded), /the esempio .* another row/, String(more));
  }
});

test("measures, times, labels and counters that meet some ids by chance leave the order alone", async () => {
  const many = Array.from({ length: 200 }, (_, id) => ({ id, summary: `r${id}` }));
  const measure = ({ id }) => ({
    ms: Math.floor(200 * random()),
    retries: id % 50 ? null : id / 50,
    created: 1_700_000_060 + id,
  });
  assert.deepEqual(await pair(predict(many, measure), many), right(many));
  const topics = rows.map((row) => ({ ...row, topic: ["sport", "esteri", "cronaca", "moda"][row.id % 4] }));
  const guessed = predict(topics, ({ id }) => ({ guess: topics[id < 2 ? 1 - id : id].topic }));
  assert.deepEqual(await pair(guessed, topics), right(rows));
  const sparse = many.map((row) => ({ ...row, id: row.id + (row.id >> 1) }));
  const counted = predict(sparse, (_, at) => ({ custom_id: `request-${at}` }));
  assert.deepEqual(await pair(counted, sparse), right(sparse));
});

test("shuffled numbers are refused, unless more than a count of the rows bears the order out", async () => {
  const bare = (more) => rows.map((row, at) => ({ summary: row.summary, ...more(row, at) }));
  for (const [ours, theirs] of [
    [({ id }, at) => ({ id: `doc-${id}`, job: `job-${at}` }), (_, at) => ({ task: `job-${at}` })],
    [({ id }, at) => ({ id, line: at + 50 }), (_, at) => ({ riga: at + 50 })],
    [({ id }, at) => ({ "": at, id }), (_, at) => ({ "": at })],
    [({ id }) => ({ payload: { esempio: id } }), (_, at) => ({ numero: at })],
  ])
    await assert.rejects(pair(predict(rows.toReversed(), ours), bare(theirs)), /numbers the rows in another order/);
  const mixed = (id) => (7 * id) % 20;
  for (const [ours, theirs] of [
    [({ id }) => ({ id: mixed(id) }), ({ id }) => ({ numero: mixed(id) })],
    [({ id }) => ({ id: mixed(id), codice: id * id }), ({ id }) => ({ numero: id * id })],
    [({ id, text }) => ({ "": id, id: mixed(id), prompt: `Riassumi: ${text}` }), ({ id, text }) => ({ "": id, text })],
  ])
    assert.deepEqual(await pair(predict(rows, ours), bare(theirs)), right(rows));
});

test("the predictions' column may be a path", async () => {
  const answer = (custom_id, content) => ({ custom_id, response: { body: { Choices: [{ message: { content } }] } } });
  const predictionColumn = "response.body.choices.0.message.content";
  const answers = rows.map(({ id }) => answer(id, `p${id}`)).reverse();
  assert.deepEqual(await pair(answers, rows, { predictionColumn }), right(rows));
  const failed = [...answers.slice(1), { custom_id: 19, response: null }];
  assert.deepEqual(await pair(failed, rows, { predictionColumn }), right(rows).with(19, ""));
  await assert.rejects(pair(answers, rows, { predictionColumn: "response.text" }), /no column "response.text"/);
  // A prediction is no key, however like another row's reference it is.
  const others = rows.map(({ id }) => next(id).summary);
  const unnamed = others.map((text) => answer(undefined, text));
  assert.deepEqual(await pair(unnamed, rows, { predictionColumn }), others);
});

const thinking = { type: "thinking", thinking: "Let me see.", signature: "x" };
const say = (text, type = "text") => ({ type, text });
const batch = (blocksOf) =>
  rows.map(({ id }) => ({ custom_id: id, result: { type: "succeeded", message: { content: blocksOf(id) } } }));

test("a list of content blocks is read as its text blocks, wherever they stand", async () => {
  const shapes = [
    (id) => [say(`p${id}`)],
    (id) => [thinking, say(`p${id}`)],
    (id) => [{ type: "redacted_thinking", data: "x" }, say("p"), { ...say(`${id}`), citations: [] }],
  ];
  const predictionColumn = "result.message.content";
  const answers = batch((id) => (id === 18 ? [thinking] : shapes[id % 3](id)));
  const failed = answers.with(19, { custom_id: 19, result: { type: "errored" } });
  assert.deepEqual(await pair(failed, rows, { predictionColumn }), right(rows).with(18, "").with(19, ""));
  const around = batch(() => [say("One"), { type: "tool_use", input: {} }, say("two")]);
  assert.equal((await pair(around, rows, { predictionColumn }))[0], "One\ntwo");
});

test("a path to one block is refused where the rows' texts stand in different blocks", async () => {
  const read = (answers, at) => pair(answers, rows, { predictionColumn: `result.message.content.${at}.text` });
  const refusal =
    /line 2: its text is not in the same blocks .* line 1.* --prediction-column result\.message\.content\.$/;
  const mixed = batch((id) => [...(id % 2 ? [thinking] : []), say(`p${id}`)]);
  for (const at of [0, 1]) await assert.rejects(read(mixed, at), refusal);
  const cited = batch((id) => (id % 2 ? [say("p"), say(`${id}`)] : [say(`p${id}`)]));
  await assert.rejects(read(cited, 0), refusal);
  const even = batch((id) => (id === 19 ? [thinking] : [thinking, say(`p${id}`)]));
  assert.deepEqual(await read(even, 1), right(rows).with(19, ""));
});

test("the blocks may lie in messages, beside the model's reasoning", async () => {
  const answers = rows.map(({ id }) => {
    const message = { type: "message", content: [say(`p${id}`, "output_text")] };
    return { custom_id: id, body: { output: id % 2 ? [{ type: "reasoning", summary: [] }, message] : [message] } };
  });
  const read = (predictionColumn) => pair(answers, rows, { predictionColumn });
  await assert.rejects(read("body.output.0.content.0.text"), /--prediction-column body\.output\.$/);
  assert.deepEqual(await read("body.output"), right(rows));
});

test("a long text is a key by its path", async () => {
  const predictions = predict(rows.toReversed(), ({ id, text }) => ({ job: { own: text, other: next(id).text } }));
  assert.deepEqual(await pair(predictions, rows, { pairBy: "job.own" }), right(rows));
});
