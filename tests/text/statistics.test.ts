import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { measurePair, words } from "../../text/statistics.ts";

test("words are lower-cased and lose their punctuation", () => {
  assert.deepEqual(words("«L’Età» — dell'ORO,\u00a0è… 3.5!\n¿Sí?"), ["letà", "delloro", "è", "35", "sí"]);
  assert.deepEqual(words(" ... "), []);
});

test("measures a pair with fragments of three and four words in ten", () => {
  assert.deepEqual(measurePair("Aa bb cc xx. Dd ee ff gg, yy zz. Ww vv.", "Aa bb cc nn dd ee ff gg. Oo pp.", "it"), {
    sourceWords: 12,
    targetWords: 10,
    sourceSentences: 3,
    targetSentences: 2,
    novel1: 3 / 10,
    novel2: 4 / 9,
    novel3: 5 / 8,
    coverage: 0.7,
    density: 2.5,
    compression: 1.2,
  });
});

test("an empty summary has no shares", () => {
  const { novel1, coverage, density, compression } = measurePair("a b", "", "it");
  assert.deepEqual([novel1, coverage, density, compression], [null, 0, 0, 0]);
});

/** Grusky et al.'s procedure, word by word. */
function findFragments(article, summary) {
  const lengths = [];
  for (let i = 0; i < summary.length; i += Math.max(lengths.at(-1), 1)) {
    let longest = 0;
    for (let j = 0; j < article.length; ) {
      let run = 0;
      while (i + run < summary.length && summary[i + run] === article[j + run]) run++;
      longest = Math.max(longest, run);
      j += Math.max(run, 1);
    }
    lengths.push(longest);
  }
  return lengths;
}

test("agrees with the plain definitions over `words`", async () => {
  const piece = fc.constantFrom("a ", "A ", "b ", "è\u00a0", "c", "’", "-", "\n", "€ ", "\u2003", "\ufeff", "\u0001");
  const text = fc.array(piece, { maxLength: 60, size: "max" }).map((pieces) => pieces.join(""));
  await fc.assert(
    fc.property(text, text, (source, target) => {
      const [article, summary] = [words(source), words(target)];
      const measures = measurePair(source, target, "it");
      assert.deepEqual([measures.sourceWords, measures.targetWords], [article.length, summary.length]);
      for (const n of [1, 2, 3]) {
        const grams = (list) => new Set(list.slice(n - 1).map((_, at) => list.slice(at, at + n).join(" ")));
        const all = grams(summary);
        assert.equal(measures[`novel${n}`], all.size ? all.difference(grams(article)).size / all.size : null);
      }
      const lengths = findFragments(article, summary);
      const mean = (power) => lengths.reduce((sum, length) => sum + length ** power, 0) / (summary.length || 1);
      assert.deepEqual([measures.coverage, measures.density], [mean(1), mean(2)]);
    }),
    { numRuns: 1000 },
  );
});
