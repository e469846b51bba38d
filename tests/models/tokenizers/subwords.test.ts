import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { createListedMerges } from "../../../models/tokenizers/subwords.ts";

test("byte-pair encoding joins the pair of lowest rank, leftmost first", async () => {
  const pairs = ["a a", "a b", "b a", "b b", "aa a", "a aa", "ab a", "a ab", "aa aa", "ba b", "aa b", "ab ab"];
  await fc.assert(
    fc.property(fc.shuffledSubarray(pairs), fc.stringMatching(/^[ab]{0,40}$/), (merges, word) => {
      const symbols = [...word];
      const locate = (pair) => symbols.findIndex((symbol, at) => `${symbol} ${symbols[at + 1]}` === pair);
      const findNext = () => merges.map(locate).find((at) => at >= 0);
      for (let at = findNext(); at !== undefined; at = findNext()) symbols.splice(at, 2, symbols[at] + symbols[at + 1]);
      assert.deepEqual(createListedMerges(merges)(word), symbols);
    }),
    { numRuns: 500 },
  );
});

test("a text without spaces is one word, however long", () => {
  assert.deepEqual(createListedMerges(["a b", "ab ab"])("ab".repeat(100_000)), new Array(50_000).fill("abab"));
});
