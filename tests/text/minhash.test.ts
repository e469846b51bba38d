import assert from "node:assert/strict";
import { test } from "node:test";
import { bands, digestSignature, digestWidth, hashBand, mayReach, minhash } from "../../text/minhash.ts";
import { createRandom } from "../../text/random.ts";

const random = createRandom(1);
const drawWord = () => Math.floor(random() * 1e5).toString(36);
const drawWords = (length) => Array.from({ length }, drawWord);
const sign = (words) => minhash(words.join(" "));
const agree = (a, b) => a.filter((value, at) => value === b[at]).length / a.length;

function measureJaccard(...texts) {
  const [a, b] = texts.map((words) => new Set(words.slice(2).map((_, at) => words.slice(at, at + 3).join())));
  return a.intersection(b).size / a.union(b).size;
}

test("signatures estimate the Jaccard similarity without bias, for short and long texts", () => {
  for (const length of [12, 60, 400]) {
    const errors = Array.from({ length: 500 }, () => {
      const words = drawWords(length);
      const edited = words.map((word) => (random() < 0.06 ? drawWord() : word));
      return agree(sign(words), sign(edited)) - measureJaccard(words, edited);
    });
    const mean = (power) => errors.reduce((sum, error) => sum + error ** power, 0) / errors.length;
    assert.ok(Math.abs(mean(1)) < 0.012, `bias ${mean(1)} at ${length} words`);
    assert.ok(Math.sqrt(mean(2)) < 0.08, `error ${Math.sqrt(mean(2))} at ${length} words`);
  }
});

test("case and punctuation do not count, and tiny texts stay apart", () => {
  assert.deepEqual(minhash("«L’ETÀ dell'oro», finita."), minhash("l età dell oro finita"));
  const tiny = ["", "?", "sì", "no", "sì no", "no sì", "да нет"].map(minhash);
  for (const a of tiny) assert.equal(tiny.filter((b) => agree(a, b) > 0).length, 1);
});

test("similar signatures share a band, and their digests never rule them out", () => {
  const digest = (signature) => {
    const words = new Int32Array(digestWidth);
    digestSignature(signature, words);
    return words;
  };
  let [similar, ruledOut] = [0, 0];
  for (let round = 0; round < 300; round++) {
    const words = drawWords(100);
    const [a, b] = [words, words.map((word) => (random() < 0.03 ? drawWord() : word))].map(sign);
    assert.ok(mayReach(digest(a), 0, digest(b), 0, agree(a, b)));
    if (!mayReach(digest(a), 0, digest(sign(drawWords(100))), 0, 0.5)) ruledOut++;
    if (agree(a, b) < 0.8) continue;
    similar++;
    assert.ok(Array.from({ length: bands }, (_, band) => hashBand(a, band) === hashBand(b, band)).includes(true));
  }
  assert.ok(similar > 100 && similar < 300);
  assert.equal(ruledOut, 300);
});
