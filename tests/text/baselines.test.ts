import assert from "node:assert/strict";
import { test } from "node:test";
import { lead, textRank } from "../../text/baselines.ts";

test("lead takes the first sentences that there are", () => {
  assert.deepEqual(lead(["a", "b", "c"], 2), [0, 1]);
  assert.deepEqual(lead(["a"], 3), [0]);
});

test("TextRank prefers the sentence that the others share stems with, and keeps document order", () => {
  const sentences = ["Piove oggi.", "Gatto nero.", "Cane bianco.", "Gatti, cani e cavalli.", "Cavallo veloce."];
  assert.deepEqual(textRank(sentences, 1, "it"), [3]);
  assert.deepEqual(textRank(sentences, 2, "it"), [1, 3]);
});

test("TextRank falls back on the lead when nothing is shared", () => {
  assert.deepEqual(textRank(["Sì.", "…", "Sì.", "due parole"], 2, "it"), [0, 1]);
  assert.deepEqual(textRank([], 3, "it"), []);
});
