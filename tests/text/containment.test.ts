import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { PassageIndex } from "../../text/containment.ts";
import { dataFile, needsData } from "../support/data.ts";

test("real articles are found by excerpts, and seldom by another's", needsData, () => {
  const lines = readFileSync(dataFile("italian/fanpage-2020.jsonl"), "utf8").trim().split("\n");
  const articles = lines.map((line) => JSON.parse(line).source);
  for (const [publish, regenerate] of [
    [(text) => text.slice(0, 600), (text) => text],
    [
      (text) =>
        text
          .slice(0, 600)
          .replace(/ (?=[aeiou])/g, "")
          .replaceAll("'", "’")
          .normalize("NFD"),
      (text) => text,
    ],
    [(text) => text, (text) => text.slice(0, 600)],
    [(text) => text.slice(350, 1050), (text) => text.slice(0, 700)],
  ]) {
    const index = new PassageIndex();
    for (const text of articles) index.add(publish(text));
    const found = articles.map((text) => index.find(regenerate(text)).filter(({ share }) => share >= 0.25));
    assert.equal(found.filter((matches, n) => matches.some(({ index }) => index === n)).length, 957);
    const confused = found.filter((matches, n) => matches.some(({ index }) => articles[index] !== articles[n]));
    assert.ok(confused.length <= 15, String(confused.length));
  }
});

test("an appeal that every article ends with matches none", () => {
  const appeal = Array.from({ length: 40 }, (_, n) => `Abbonati al numero ${n}.`).join(" ");
  const index = new PassageIndex();
  index.add(appeal);
  assert.deepEqual(index.find(appeal), [{ index: 0, share: 1 }]);
  for (let n = 0; n < 20; n++) index.add(`Notizia ${n}. ${appeal}`);
  assert.deepEqual([index.find(appeal), index.find("")], [[], []]);
});
