// The sample texts are model-written.
import assert from "node:assert/strict";
import { test } from "node:test";
import { findOriginals, foldText } from "../../formats/summaries/copies.ts";
import { pairRows } from "../../formats/summaries/pairing.ts";
import { selectPredictions, tidyPrediction, toReferences } from "../../formats/summaries/predictions.ts";
import { readSummaries } from "../../formats/summaries/summaries.ts";
import { readTextTable } from "../../formats/texts.ts";
import { rouge } from "../../library/rouge.ts";
import { createRandom } from "../../text/random.ts";
import { ingest, save, saveFolder, toLines } from "./support.ts";

const rows = [
  ["Il ponte sul fiume riapre lunedì dopo tre anni di lavori", "La città ritrova il suo ponte, chiuso da tre anni"],
  ["La giunta ha votato il bilancio nella notte fra le proteste", "Bilancio approvato, ma l'opposizione lascia l'aula"],
  ["Un incendio ha distrutto un capannone vicino alla stazione", "Fiamme in periferia: nessuno è rimasto ferito"],
  ["Le scuole restano chiuse per la neve caduta sulle colline", "Niente lezioni fino a giovedì in tutta la provincia"],
].map(([opening, summary], id) => ({ id, text: `${opening}. ${[...opening].reverse().join("")}.`, summary }));
const right = rows.map(({ id }) => `p${id}`);

const read = (predictions, references = rows, more = {}) =>
  readSummaries({
    predictions: save("p.jsonl", toLines(predictions)),
    references: save("r.jsonl", toLines(references)),
    ...more,
  });
const pair = async (...request) => (await read(...request)).summaries.map(({ prediction }) => prediction);
const predict = (from, copy) => from.map((row, at) => ({ ...copy(row, at), prediction: `p${row.id}` }));

const instruction = "Sei un giornalista attento. Scrivi un riassunto fedele e breve, senza aggiungere nulla. ".repeat(
  3,
);
const copies = [
  ({ text }) => ({ text: text.slice(0, 45) }),
  ({ text }) => ({ input: text.slice(-60) }),
  ({ text }) => ({ prompt: `Riassumi in una frase questo articolo: ${text.slice(0, 90)}\nRiassunto:` }),
  ({ text }) => ({ prompt: `Esempio: ${rows[0].text} Ora tocca a te: ${text}` }),
  ({ text }) => ({ prompt: `${instruction}${text.slice(0, 45)} ${instruction}` }),
  ({ text }) => ({ input: `${instruction}${text.slice(-45).toLowerCase()}` }),
  ({ id, text }) => ({ prompt: `Esempio ${id}: ${instruction}${text.slice(0, 75)} ${instruction}${id}` }),
  ({ summary }) => ({ label: summary.toLowerCase().replace(/[èì]/g, "").slice(0, 42) }),
];

test("a cut, prompted or decoded copy of a text pairs the rows", async () => {
  for (const copy of copies) {
    assert.deepEqual(await pair(predict(rows.toReversed(), copy)), right, String(copy));
    assert.deepEqual(await pair(predict(rows, copy)), right);
    assert.deepEqual(await pair(predict(rows.toReversed(), (row) => ({ id: row.id, ...copy(row) }))), right);
  }
});

test("ids that such a copy contradicts are refused, until a column is chosen", async () => {
  for (const order of [rows.toReversed(), [rows[1], rows[0], rows[2], rows[3]]]) {
    const renumbered = predict(order, (row, id) => ({ id, article: row.text.slice(0, 45) }));
    await assert.rejects(read(renumbered), /the id "0" and the text "Il ponte.* are on different rows.*--pair-by/);
    assert.deepEqual(await pair(renumbered, rows, { pairBy: "text" }), right);
  }
  const others = rows.map(({ id }) => ({ id, text: `${id} `.repeat(40), prediction: `p${id}` }));
  await assert.rejects(read(others), /line 1: the text "0 0 .* is not the article of its reference.*--pair-by id/);
  assert.deepEqual(await pair(others, rows, { pairBy: "id" }), right);
});

test("articles that are alike as far as they were copied contradict no id and no position", async () => {
  const twins = [...rows, { ...rows[0], id: 4, text: `${rows[0].text} Aggiornamento.` }];
  for (const copy of [copies[0], (row) => ({ id: row.id, ...copies[0](row) })])
    assert.deepEqual(await pair(predict(twins, copy), twins), [...right, "p4"]);
});

test("a system that copies the raw file finds the cleaned pairs, and scores 100", async () => {
  const raw = rows.map(({ text, summary }) => ({
    text: `${text.replace(" ", "\u200d <b>")}</b>`,
    summary: `<p>${summary.replace("à", "&agrave;").replace("'", "&#39;")}</p>`,
  }));
  const { pairs } = await ingest(save("raw.jsonl", toLines(raw)), { clean: true });
  const file = save("p.jsonl", toLines(raw.map(({ text, summary }) => ({ text, prediction: summary })).reverse()));
  const [references, options] = [toReferences("the test set", pairs), { columnFlag: "" }];
  const predictions = selectPredictions(await readTextTable(file, "prediction", options), references, options);
  const { partners } = pairRows([predictions, references], { byFlag: "" });
  assert.deepEqual(
    partners.map((at) => tidyPrediction(predictions.texts[at][0], true)),
    rows.map(({ summary }) => summary),
  );
  assert.equal(tidyPrediction("</s>it_IT Uno.</s><s>Due", true), "Uno.\nDue");
  assert.equal(tidyPrediction("\x1b[1m<p>Uno</p>", false), "<p>Uno</p>");
});

test("an id repeated across a folder names both files, and the one to give", async () => {
  const references = saveFolder({
    "test.jsonl": toLines(rows),
    "train.jsonl": toLines(rows.slice(0, 2).map((row) => ({ ...row, summary: "x" }))),
  });
  const predictions = save("p.jsonl", toLines(predict(rows, ({ id }) => ({ id }))));
  await assert.rejects(
    readSummaries({ predictions, references }),
    /train\.jsonl, line 1: the id "0" is repeated from test\.jsonl, line 1.*such as \S+test\.jsonl/,
  );
});

test("a numbered column that may be a system's is no second reference", async () => {
  const predictions = predict(rows, ({ id }) => ({ id }));
  const having = (...names) =>
    rows.map(({ id }) => ({ id, ...Object.fromEntries(names.map((name, at) => [name, `${"rpq"[at]}${id}`])) }));
  for (const names of [
    ["summary", "summary_1"],
    ["summary", "summary_2"],
    ["reference", "summary_1", "summary_2"],
  ])
    await assert.rejects(read(predictions, having(...names)), /--reference-column COLUMN/, names.join());
  for (const names of [
    ["reference_1", "reference_2"],
    ["reference", "reference_1"],
    ["summary_1", "summary_2"],
  ]) {
    const { summaries, notes } = await read(predictions, having(...names));
    assert.deepEqual(summaries[0].references, ["r0", "p0"]);
    assert.match(notes[0], new RegExp(`References are read from "${names.join('", "')}", up to 2 for a pair`));
  }
  const perfect = rows.map(({ id }) => ({ id, prediction: `r${id}` }));
  assert.deepEqual((await read(perfect, having("summary", "summary_2"))).summaries[0].references, ["r0", "p0"]);
});

test("what Python printed around a summary is taken off, or refused", async () => {
  const one = (prediction) => pair([{ prediction }], [{ summary: "x" }]);
  for (const prediction of [
    String.raw`[{'summary_text': 'L\'uomo è "qui"'}]`,
    String.raw`{"generated_text": "L'uomo \u00e8 \"qui\""}`,
    String.raw`b'L\'uomo \xc3\xa8 "qui"'`,
    String.raw`['L\'uomo è "qui"']`,
    [{ summary_text: `L'uomo è "qui"` }],
  ])
    assert.deepEqual(await one(prediction), [`L'uomo è "qui"`]);
  assert.deepEqual(await one("\x1b[32mPiove\x1b[0m"), ["Piove"]);
  assert.deepEqual(await one("[Video] {a} b'c'"), ["[Video] {a} b'c'"]);
  await assert.rejects(one("{'role': 'assistant', 'content': 'Piove'}"), /line 1: .*holds an object/);
});

test("a chat template, a model's thoughts and a terminal's colours are no words", () => {
  const text = "The model assistant reopens the bridge";
  for (const prediction of [
    `<start_of_turn>model\n${text}<end_of_turn>`,
    `<|im_start|>user\nSum up.<|im_end|>\n<|im_start|>assistant\n${text}<|im_end|>`,
    `<|start_header_id|>assistant<|end_header_id|>\n\n${text}<|eot_id|>`,
    `<s>[INST] Sum up. [/INST] ${text}</s>`,
    `<think>Be brief.</think>\n${text}<｜end▁of▁sentence｜>`,
    `\x1b[32m${text}\x1b[0m`,
  ])
    assert.equal(rouge([prediction], [text], { resamples: 1 }).rouge1.f, 100, prediction);
});

test("a list is joined if it holds sentences, and refused if it may hold several summaries", async () => {
  const listing = (name, list) => rows.map((row) => ({ id: row.id, [name]: list(row) }));
  for (const list of [
    ({ summary }) => [`${summary}.`, `Oggi ${summary}.`],
    ({ summary }) => [`${summary}. Lo dice il sindaco.`, "Piove."],
    ({ summary }) => [summary, "Tutta un'altra frase"],
  ])
    await assert.rejects(read(listing("prediction", list)), /line 1: .*several candidates.*keep one/);
  const sentences = ({ summary }) => [`${summary}.`, "Piove."];
  assert.equal((await pair(listing("prediction", sentences)))[0], `${rows[0].summary}.\nPiove.`);

  const predictions = listing("prediction", () => "x");
  await assert.rejects(read(predictions, listing("reference", sentences)), /name the column "references"/);
  for (const [name, count] of Object.entries({ references: 2, summary: 1 }))
    assert.equal((await read(predictions, listing(name, sentences))).summaries[0].references.length, count);
});

test("articles that are cut unequally are found in their prompts, but a footer or a dateline alone is no copy", () => {
  const footer = foldText("Iscriviti alla nostra newsletter per ricevere ogni mattina le notizie del giorno.");
  const random = createRandom(1);
  const write = (length) => Array.from({ length }, () => String.fromCharCode(97 + 26 * random())).join("");
  const articles = Array.from({ length: 6 }, () => write(1500));
  const prompts = [...articles.slice(0, 5).map((text, at) => text.slice(0, 300 + 250 * at)), write(400) + footer];
  const found = findOriginals(
    prompts.map((text) => write(900) + text + write(50)),
    [...articles.slice(0, 5), articles[5] + footer],
  );
  assert.deepEqual(found, [...articles.slice(0, 5), undefined]);
  const opened = [...prompts.slice(0, 5), articles[5].slice(0, 80) + write(700)];
  assert.deepEqual(
    findOriginals(
      opened.map((text) => write(900) + text + write(50)),
      articles,
    ),
    found,
  );
});

test("a few prompts that hold their articles rule out a wrong order, and leave a right one", async () => {
  const references = [...rows, ...[4, 5, 6].map((id) => ({ id, text: `Articolo ${id}`, summary: `Riassunto ${id}` }))];
  const withPrompts = (from) =>
    predict(from, ({ id, text }) => ({ prompt: id < 3 ? `Riassumi: ${text}` : "Riassumi:" }));
  assert.deepEqual(await pair(withPrompts(references), references), [...right, "p4", "p5", "p6"]);
  const shuffled = withPrompts(references.toReversed());
  await assert.rejects(pair(shuffled, references), /line 7: .* is that of another row \(r.jsonl, line 1\).*position/);
  assert.equal((await pair(shuffled, references, { pairBy: "position" }))[0], "p6");
});

test("a copy or an id inside a chat's messages or another object pairs the rows", async () => {
  const nestings = [
    ({ text }) => ({ prompt: [{ role: "user", content: `Riassumi: ${text}` }] }),
    ({ text, id }) => ({
      messages: [
        { role: "system", content: instruction },
        { role: "user", content: [{ type: "text", text }] },
        { role: "assistant", content: `p${id}` },
      ],
    }),
    ({ text, summary }) => ({ doc: { source: text, target: summary } }),
    ({ id }) => ({ meta: { ID: id, seed: 1 } }),
    ({ id }) => ({ "meta.id": id }),
    ({ id }) => ({ request: { metadata: { custom_id: id } } }),
  ];
  for (const nest of nestings) assert.deepEqual(await pair(predict(rows.toReversed(), nest)), right);
  const replies = predict(rows, ({ id }) => ({ response: { id: `chatcmpl-${id}` } }));
  assert.deepEqual(await pair(replies), right);
});

test("a chat's solved examples, and the ids of other things than the row, pair nothing", async () => {
  const long = rows.map((row) => ({ ...row, text: `${row.text} ${row.text.toUpperCase()} ${row.text}` }));
  const next = (id) => long[(id + 1) % long.length];
  const chat = ({ id, text }) => ({
    conversations: [
      { from: "human", value: next(id).text },
      { from: "gpt", value: next(id).summary },
      { from: "human", value: text.slice(0, 220) },
      { from: "gpt", value: "Un riassunto." },
      { from: "human", value: "Più breve." },
    ],
  });
  assert.deepEqual(await pair(predict(long.toReversed(), chat), long), right);
  const others = ({ id }) => ({
    retrieved: { id: next(id).id, url: `https://example.com/${next(id).summary.replaceAll(" ", "-")}` },
    publisher: { id: id % 2 },
  });
  const references = rows.map((row) => ({ ...row, publisher: { id: row.id % 2 } }));
  await assert.rejects(read(predict(rows, others), references), /retrieved\.id.*--pair-by position/);
  assert.deepEqual(await pair(predict(rows, others), references, { pairBy: "position" }), right);
  assert.deepEqual(
    await pair(
      predict(rows, (row) => ({ id: row.id, ...others(row) })),
      references,
    ),
    right,
  );
});

test("ids under any name and at any depth rule out an order that they contradict", async () => {
  const nested = rows.map(({ id, ...row }) => ({ ...row, extra: { n: `${id * 7}` } }));
  for (const [name, nest, references] of [
    ["payload.id", ({ id }) => ({ payload: { id } }), rows],
    ["job.args.esempio", ({ id }) => ({ job: { args: { Esempio: `${id}.0` } } }), rows],
    ["custom_id", ({ id }) => ({ custom_id: `request-00${id}` }), rows],
    ["file", ({ id }) => ({ file: `docs/${id}.txt` }), rows],
    ["id", ({ id }) => ({ id: [id] }), rows],
    ["info.id", ({ id }) => ({ info: `{'id': '${id}', 'seconds': ${id / 8}}` }), rows],
    ["codice", ({ id }) => ({ codice: id * 7 }), nested],
    ["extra.n", ({ id }) => ({ extra: { n: id * 7 } }), nested],
  ]) {
    assert.deepEqual(await pair(predict(rows, nest), references), right);
    const shuffled = predict([rows[0], rows[1], rows[3], rows[2]], nest);
    await assert.rejects(read(shuffled, references), new RegExp(`line 4: .*another row.*line 3.*--pair-by ${name},`));
    assert.deepEqual(await pair(shuffled, references, { pairBy: name }), right);
  }
  const reordered = rows.toReversed();
  const counted = predict(reordered, (_, step) => ({ step }));
  assert.deepEqual(await pair(counted, reordered), right.toReversed());
});

test("a column of prompts counts though its first hundred cells are empty", async () => {
  const many = [...Array.from({ length: 100 }, (_, at) => ({ id: at + 4, summary: `Riassunto ${at}` })), ...rows];
  const random = createRandom(2);
  const write = () => Array.from({ length: 200 }, () => String.fromCharCode(97 + 26 * random())).join("");
  const late = Array.from({ length: 150 }, (_, at) => ({ id: at + 104, text: write(), summary: `Altro ${at}` }));
  const predictions = predict([...many, ...late.toReversed()], ({ text }) => ({ prompt: text && `Riassumi: ${text}` }));
  await assert.rejects(read(predictions, [...many, ...late]), /has no reference/);
});

test("row numbers and measures that may or may not be keys are refused where they would change the order", async () => {
  const bare = rows.map(({ summary }) => ({ summary }));
  await assert.rejects(
    read(
      predict(rows.toReversed(), ({ id }) => ({ id })),
      bare,
    ),
    /its id numbers the rows in another order/,
  );
  const reordered = rows.toReversed().map(({ id, summary }) => ({ "": id, summary }));
  const anew = predict(rows, (_, at) => ({ "": at }));
  await assert.rejects(read(anew, reordered), /index only counts its rows.*--pair-by index.*--pair-by position/);
  assert.deepEqual(await pair(anew, reordered, { pairBy: "index" }), right.toReversed());
  const measured = bare.map((row, at) => ({ ...row, n_sentences: [2, 5, 3, 4][at] }));
  await assert.rejects(
    read(
      predict(rows, ({ id }) => ({ n_sentences: 5 - id })),
      measured,
    ),
    /--pair-by n_sentences/,
  );
});

test("a batch's answers are paired by custom_id, and other ids that disagree are never trimmed to agree", async () => {
  const answers = (name) => predict(rows.toReversed(), ({ id }) => ({ id: `batch_${id * id}x`, [name]: id }));
  assert.deepEqual(await pair(answers("custom_id")), right);
  await assert.rejects(read(answers("example_id")), /if example_id pairs them add --pair-by example_id/);
  const named = (split) => rows.map((row) => ({ summary: row.summary, id: `${split}-${row.id}`, prediction: "p" }));
  await assert.rejects(read(named("train"), named("test"), { pairBy: "id" }), /has no reference/);
});

test("solved examples from the test set, in a plain prompt, pair nothing", async () => {
  const random = createRandom(3);
  const write = (length) => Array.from({ length }, () => String.fromCharCode(97 + 26 * random())).join("");
  const many = Array.from({ length: 12 }, (_, id) => ({ id, text: write(600 + 40 * id), summary: write(80) }));
  const solve = (id) => `Articolo: ${many[id % 12].text} Riassunto: ${many[id % 12].summary}`;
  for (const ask of [
    ({ id, text }) => `${solve(id + 1)} Articolo: ${text} Riassunto:`,
    ({ id, text }) => `${solve(id + 5)} ${solve(id + 2)} Articolo: ${text.slice(0, 300)} Riassunto:`,
    ({ text }) => `Articolo: ${text} Scrivi come qui. ${solve(0)}`,
    ({ id, text }) => `Articolo: ${text} Leggi anche: ${many[(id + 1) % 12].text.slice(0, 200)}`,
  ]) {
    for (const order of [many, many.toReversed()]) {
      const predictions = predict(order, (row) => ({ prompt: ask(row) }));
      assert.deepEqual(
        await pair(predictions, many),
        many.map(({ id }) => `p${id}`),
        String(ask),
      );
    }
  }
  const crowded = ({ id, text }) => ({ prompt: `Articolo: ${text} Correlato: ${many[(id + 1) % 12].text}` });
  await assert.rejects(read(predict(many, crowded), many), /its prompt holds several articles.*--pair-by position/);
  const named = predict(many.toReversed(), (row) => ({ id: row.id, ...crowded(row) }));
  assert.equal((await pair(named, many))[0], "p0");
});

test("a custom_id that counts the requests, or a rank, is no id of the references", async () => {
  const reordered = rows.toReversed();
  const counted = (more) => predict(reordered, (row, custom_id) => ({ custom_id, ...more(row) }));
  assert.deepEqual(
    await pair(
      counted(({ id }) => ({ id })),
      reordered,
    ),
    right.toReversed(),
  );
  await assert.rejects(
    read(
      counted(() => ({})),
      reordered,
    ),
    /--pair-by custom_id,/,
  );
  assert.deepEqual(await pair(predict(rows, ({ id }) => ({ rank: 3 - id }))), right);
});
