/** Long texts take other ways through the code. Each is held against the plain definition, which needs the square. */
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { textRank } from "../../text/baselines.ts";
import { cleanText } from "../../text/cleaning.ts";
import { combinationOracle, greedyOracle } from "../../text/oracles.ts";
import { createRandom } from "../../text/random.ts";
import { createScorer } from "../../text/rouge.ts";

const options = { dialect: "rouge-score", stem: false, language: "en" };
const { score } = createScorer(options);

/** Words by Zipf's law. */
function createWriter(vocabulary) {
  const random = createRandom(1);
  const words = (length) => Array.from({ length }, () => Math.floor(vocabulary ** random()));
  const sentences = (length) => Array.from({ length }, () => words(12 + Math.floor(18 * random())).join(" "));
  return { words, sentences };
}

function rankByMatrix(sentences) {
  const weights = sentences.map((one, row) =>
    sentences.map((other, column) => {
      const [shared, scale] = [new Set(one).intersection(new Set(other)).size, Math.log(one.length * other.length)];
      return row !== column && scale > 0 ? shared / scale : 0;
    }),
  );
  const totals = weights.map((row) => row.reduce((sum, weight) => sum + weight, 0));
  let ranks = sentences.map(() => 1);
  for (let round = 0; round < 150; round++) {
    ranks = weights.map((row) =>
      row.reduce((sum, weight, other) => (weight ? sum + (0.85 * weight * ranks[other]) / totals[other] : sum), 0.15),
    );
  }
  return ranks;
}

test("TextRank takes the sentences that rank highest by the matrix of edges", async () => {
  const article = fc.array(fc.array(fc.constantFrom(..."aabbcdefghijk"), { maxLength: 6 }), { maxLength: 12 });
  await fc.assert(
    fc.property(article, fc.integer({ min: 1, max: 6 }), (sentences, count) => {
      const ranks = rankByMatrix(sentences);
      const lines = sentences.map((words) => words.join(" "));
      const chosen = textRank(lines, count, "en");
      assert.equal(chosen.length, Math.min(count, sentences.length));
      const best = Math.max(...ranks.filter((_, at) => !chosen.includes(at)));
      assert.ok(chosen.every((at) => ranks[at] > best - 1e-5));
    }),
    { numRuns: 400 },
  );
});

test("TextRank finds the hub among 100,000 sentences, whose matrix would take 80 GB", () => {
  const sentences = Array.from({ length: 100_000 }, (_, at) => (at < 1000 ? `own${at} other${at}` : `the ${at % 50}`));
  sentences[77_777] = sentences.slice(0, 1000).join(" ");
  assert.deepEqual(textRank(sentences, 1, "en"), [77_777]);
});

/** The reference's positions in the LCS that rouge-score takes. */
function findLcs(reference, candidate) {
  const rows = Array.from({ length: reference.length + 1 }, () => new Uint16Array(candidate.length + 1));
  for (let i = 1; i <= reference.length; i++) {
    for (let j = 1; j <= candidate.length; j++) {
      const isMatch = reference[i - 1] === candidate[j - 1];
      rows[i][j] = isMatch ? rows[i - 1][j - 1] + 1 : Math.max(rows[i - 1][j], rows[i][j - 1]);
    }
  }
  const positions = [];
  for (let [i, j] = [reference.length, candidate.length]; i > 0 && j > 0; ) {
    if (reference[i - 1] === candidate[j - 1]) {
      positions.push(--i);
      j--;
    } else if (rows[i][j - 1] > rows[i - 1][j]) j--;
    else i--;
  }
  return positions;
}

test("ROUGE-Lsum of sentences too long for one table is that of the whole table", () => {
  const { words } = createWriter(3000);
  const [references, candidates] = [[1500, 33, 1, 600].map(words), [17_000, 900, 16_000].map(words)];
  const left = Map.groupBy(candidates.flat(), (word) => word);
  let hits = 0;
  for (const reference of references) {
    for (const at of new Set(candidates.flatMap((candidate) => findLcs(reference, candidate))))
      if (left.get(reference[at]).pop()) hits++;
  }
  const write = (lines) => lines.map((line) => line.join(" ")).join("\n");
  assert.equal(score(write(candidates), [write(references)]).rougeLsum.recall, hits / references.flat().length);
});

test("the greedy oracle of a long summary equals a greedy search with the scorer", () => {
  const { sentences: write } = createWriter(300);
  const [sentences, references] = [write(24), write(70)];
  const scoreSet = (set) => score(set.map((at) => sentences[at]).join("\n"), [references.join("\n")]).rougeLsum.f;
  const chosen = [];
  while (chosen.length < 8) {
    const scores = sentences.map((_, at) => (chosen.includes(at) ? 0 : scoreSet([...chosen, at])));
    chosen.push(scores.findIndex((value) => value > Math.max(...scores) - 1e-12));
  }
  assert.deepEqual(greedyOracle(sentences, references, { ...options, maxSentences: 8 }).indices, chosen);
});

test("the combination oracle's budget counts the work of each set, and not just the sets", () => {
  // The search ends after a few sets, but to rank them it must look at every sentence.
  const references = ["a b e c d f"];
  const pad = (length) => ["a b c d x", "a b e", "c d f", ...Array.from({ length }, () => "a x x x x x x x x")];
  const search = (length, nodeBudget) => combinationOracle(pad(length), references, { ...options, nodeBudget });
  assert.deepEqual(search(10, 20), { indices: [1, 2], exact: true });
  assert.deepEqual(search(20_000, 20), { indices: [0], exact: false });
  assert.deepEqual(search(20_000, 1000), { indices: [1, 2], exact: true });
});

test("markup in endless layers is cleaned in a few passes, and stays so", () => {
  for (const text of [`a &${"amp;".repeat(100_000)} b`, `a ${"<".repeat(100_000)}${"b>".repeat(100_000)}`]) {
    const clean = cleanText(text);
    assert.doesNotMatch(clean, /[<&]/);
    assert.equal(cleanText(clean), clean);
  }
  assert.equal(cleanText(`a &${"amp;".repeat(10)} b`), "a & b");
});
