import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { combinationOracle, greedyOracle, matchSentences } from "../../text/oracles.ts";
import { createScorer } from "../../text/rouge.ts";
import { splitSentences } from "../../text/sentences.ts";
import { needsData } from "../support/data.ts";
import { readRows } from "./corpora.ts";

const options = { dialect: "rouge-score", stem: true, language: "en" };
const { score } = createScorer(options);
const scoreSet = (indices, sentences, references) =>
  score(indices.map((index) => sentences[index]).join("\n"), [references.join("\n")]).rougeLsum.f;

// Few distinct words make repeats, ties and clipping common.
const sentence = fc
  .array(fc.constantFrom(..."aaabbcdefgh"), { maxLength: 14, size: "max" })
  .map((words) => words.join(" "));
const article = fc.array(sentence, { maxLength: 9 });
const summary = fc.array(sentence, { maxLength: 5 });
const limit = fc.integer({ min: 0, max: 5 });

const findFirstBest = (values) => values.findIndex((value) => value > Math.max(...values) - 1e-12);

function scoreBestSet(sentences, references, room, chosen = []) {
  let best = scoreSet(chosen, sentences, references);
  for (let next = (chosen.at(-1) ?? -1) + 1; room > 0 && next < sentences.length; next++) {
    best = Math.max(best, scoreBestSet(sentences, references, room - 1, [...chosen, next]));
  }
  return best;
}

test("sentence matching takes the best sentence for each reference sentence", async () => {
  await fc.assert(
    fc.property(article, summary, (sentences, references) => {
      const best = references.map((line) => findFirstBest(sentences.map((text) => score(text, [line]).rougeL.f)));
      assert.deepEqual(matchSentences(sentences, references, options).indices, sentences.length ? best : []);
    }),
    { numRuns: 500 },
  );
});

test("the greedy oracle equals a greedy search with the scorer", async () => {
  await fc.assert(
    fc.property(article, summary, limit, (sentences, references, maxSentences) => {
      const chosen = [];
      while (chosen.length < maxSentences) {
        const grown = sentences.map((_, at) =>
          chosen.includes(at) ? 0 : scoreSet([...chosen, at], sentences, references),
        );
        const step = findFirstBest([scoreSet(chosen, sentences, references), ...grown]);
        if (step === 0) break;
        chosen.push(step - 1);
      }
      assert.deepEqual(greedyOracle(sentences, references, { ...options, maxSentences }).indices, chosen);
    }),
    { numRuns: 500 },
  );
});

function checkCombination(sentences, references, maxSentences) {
  const { indices, exact } = combinationOracle(sentences, references, { ...options, maxSentences });
  assert.ok(
    exact && indices.length <= maxSentences && indices.every((index, at) => at === 0 || index > indices[at - 1]),
  );
  assert.ok(
    Math.abs(scoreSet(indices, sentences, references) - scoreBestSet(sentences, references, maxSentences)) < 1e-12,
  );
}

test("the combination oracle equals brute force", async () => {
  await fc.assert(fc.property(article, summary, limit, checkCombination), { numRuns: 1500 });
});

test("the combination oracle equals brute force on the openings of real articles", needsData, () => {
  for (const { article, highlights } of readRows("cnndm/test.jsonl.gz", 20)) {
    checkCombination(splitSentences(article, "en").slice(0, 11), highlights.split("\n"), 5);
  }
});

test("a search out of budget says so, and is no worse than greedy", () => {
  const sentences = ["a b c d x", "a b e", "c d f"];
  const references = ["a b e c d f"];
  assert.deepEqual(greedyOracle(sentences, references, { ...options, maxSentences: 2 }).indices, [0]);
  assert.deepEqual(combinationOracle(sentences, references, options), { indices: [1, 2], exact: true });
  assert.deepEqual(combinationOracle(sentences, references, { ...options, nodeBudget: 1 }), {
    indices: [0],
    exact: false,
  });
});

test("a line break inside a sentence does not shift the indices", () => {
  assert.deepEqual(greedyOracle(["x\ny", "", "a\nb"], ["a b"], options).indices, [2]);
});
