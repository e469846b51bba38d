import assert from "node:assert/strict";
import { test } from "node:test";
import { detectLanguage } from "../../text/language.ts";
import { needsData } from "../support/data.ts";
import { readRows } from "./corpora.ts";

test("tells the three languages apart, and falls back on Italian", () => {
  const texts = ["Il museo della città è chiuso", "El museo de la ciudad está cerrado", "THE MUSEUM IS SHUT", "", "42"];
  assert.deepEqual(texts.map(detectLanguage), ["it", "es", "en", "it", "it"]);
});

test("names the language of real articles", needsData, () => {
  for (const [file, column, language] of [
    ["italian/fanpage-2020.jsonl", "source", "it"],
    ["mlsum-es/es_test.jsonl", "text", "es"],
    ["cnndm/pointer-gen-cov.jsonl.gz", "prediction", "en"],
  ]) {
    const found = readRows(file, 1000).map((row) => detectLanguage(row[column]));
    assert.deepEqual(new Set(found), new Set([language]));
  }
});
