import assert from "node:assert/strict";
import { test } from "node:test";
import { readSummaries } from "../../formats/summaries/summaries.ts";
import { createRandom, shuffle } from "../../text/random.ts";
import { needsData } from "../support/data.ts";
import { readRows } from "../text/corpora.ts";
import { save, toLines } from "./support.ts";

const all = needsData.skip ? [] : readRows("italian/fanpage-2020.jsonl");
const rows = all.slice(0, 40).map(({ url, source, target }, at) => ({ at, url, source, target }));
const sumUp = ({ source }) => source.split(" ").slice(8, 40).join(" ");
const shuffled = shuffle(rows, createRandom(1));
const plain = rows.map(({ source, target }) => ({ source, target }));
const predict = (from, more = () => ({})) => from.map((row, at) => ({ prediction: sumUp(row), ...more(row, at) }));

async function pair(predictions, references, pairBy) {
  const [ours, theirs] = [predictions, references].map((table, side) =>
    typeof table === "string" ? save(`${side}.csv`, table) : save(`${side}.jsonl`, toLines(table)),
  );
  const { summaries } = await readSummaries({ predictions: ours, references: theirs, pairBy });
  return summaries.map(({ prediction }) => prediction);
}

test("predictions that sum up other rows are refused, whatever weak key paired them", needsData, async () => {
  const numbered = plain.map((row, id) => ({ id, ...row }));
  const cases = {
    position: [predict(shuffled, ({ at }) => ({ custom_id: `gpt4o-${at}-run1` })), plain],
    id: [predict(shuffled, (_, id) => ({ id })), numbered],
    example: [predict(rows, ({ at }) => ({ example: rows[(at + 1) % 40].source })), plain],
    request_id: [predict(shuffled, (_, request_id) => ({ request_id })), shuffled.map(({ at }) => numbered[at])],
  };
  for (const [key, [predictions, references]] of Object.entries(cases)) {
    await assert.rejects(
      pair(predictions, references),
      new RegExp(`paired by ${key}, many .* add --pair-by ${key}\\.$`),
    );
    assert.equal((await pair(predictions, references, key)).length, 40);
  }
});

test("the references alone show it, in a table larger than the sample", needsData, async () => {
  for (const more of [{}, { source: "Fanpage" }, { source: "Contenuto riservato agli abbonati. ".repeat(5) }]) {
    const references = all.map(({ target }) => ({ target, ...more }));
    assert.deepEqual(await pair(predict(all), references), all.map(sumUp));
    await assert.rejects(pair(predict(all.toReversed()), references), /many predictions sum up another row/);
  }
});

test("a file that slips by a row partway is refused, at about that row", needsData, async () => {
  for (const [count, from, to] of [
    [200, 111, 200],
    [200, 190, 200],
    [200, 60, 75],
    [all.length, 700, 800],
  ]) {
    const some = all.slice(0, count).map(({ source, target }) => ({ source, target }));
    const slipped = some.map((row, at) => (at >= from && at < to ? some[at - 1] : row));
    await assert.rejects(pair(predict(slipped), some), ({ message }) => {
      const line = Number(/^0\.jsonl, \w+ (\d+): .* sum up another row/.exec(message.replace(/^\S*\//, ""))[1]);
      return line > from && line <= from + 10;
    });
    assert.equal((await pair(predict(slipped), some, "position")).length, count);
  }
});

test("a slip is named as one, with short predictions and in whichever order the ids come", needsData, async () => {
  const references = all.map(({ url, source, target }) => ({ url, source, target }));
  const mixed = shuffle(references, createRandom(2));
  for (const order of [references, mixed]) {
    const headline = ({ target }) => target.split(" ").slice(0, 8).join(" ");
    const write = (from) => order.map(({ url }, at) => ({ url, prediction: headline(order[at - Number(at >= from)]) }));
    await assert.rejects(pair(write(800), references), /a line may have been lost or added before it/);
    assert.deepEqual(await pair(write(order.length), references), references.map(headline));
  }
});

test("rows that repeat an article are one story", needsData, async () => {
  for (const times of [2, 3]) {
    const references = plain.flatMap(({ source }, at) =>
      Array.from({ length: times }, (_, copy) => ({ source, target: `Versione ${copy} del numero ${at}` })),
    );
    assert.deepEqual(await pair(predict(references), references), references.map(sumUp));
    await assert.rejects(pair(predict(shuffle(references, createRandom(3))), references), /sum up another row/);
  }
});

test("a poor system is scored, with true ids or without", needsData, async () => {
  for (const from of [all.slice(500, 540), rows.map(() => rows[3]), rows.map(({ at }) => rows[at % 2])]) {
    assert.deepEqual(await pair(predict(from), plain), from.map(sumUp));
    const keyed = predict(from, (_, at) => ({ url: rows[at].url }));
    assert.deepEqual(await pair(keyed, rows), from.map(sumUp));
  }
});

test("true ids on the wrong predictions are refused, until --pair-by names them", needsData, async () => {
  const byLength = rows.toSorted((a, b) => a.source.length - b.source.length);
  for (const key of ["id", "url"]) {
    const references = rows.map(({ url, source, target }) => ({ [key]: url, source, target }));
    const own = predict(byLength, ({ url }) => ({ [key]: url }));
    assert.deepEqual(await pair(own, references), rows.map(sumUp));
    const zipped = predict(byLength, (_, at) => ({ [key]: rows[at].url }));
    await assert.rejects(
      pair(zipped, references),
      new RegExp(`paired by ${key}, many .* sorted by length.* add --pair-by ${key}\\.$`),
    );
    assert.deepEqual(await pair(zipped, references, key), byLength.map(sumUp));
  }
});

test("a key of two columns, which --pair-by cannot name, is to be joined into one", needsData, async () => {
  const keyOf = (at) => ({ id: `a${at >> 1}`, part: at % 2 });
  const references = plain.map((row, at) => ({ ...keyOf(at), ...row }));
  const zipped = predict(shuffled, (_, at) => keyOf(at));
  await assert.rejects(pair(zipped, references), /paired by id and part, many .* join those columns into one/);
});

test("position is suggested for ids without partners only where the order may be right", needsData, async () => {
  const [batch, references] = [(_, at) => ({ id: `batch_${at}` }), plain.map((row, at) => ({ id: `a${at}`, ...row }))];
  await assert.rejects(pair(predict(rows, batch), references), /add --pair-by position/);
  await assert.rejects(pair(predict(shuffled, batch), references), /their orders differ/);
});

test("--pair-by names the index that pandas kept beside a new one", async () => {
  for (const name of ["index", "Unnamed: 0"])
    assert.deepEqual(await pair(`,${name},prediction\n0,2,c\n1,0,a\n2,1,b\n`, ",summary\n0,x\n1,y\n2,z\n", name), [
      ..."abc",
    ]);
});
