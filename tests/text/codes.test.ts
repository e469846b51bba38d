/** Plain Latin text is read through tables. A sign from beyond them, which changes nothing, makes a function take its general way. */
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { cleanText } from "../../text/cleaning.ts";
import { plainLatinCodes } from "../../text/codes.ts";
import { hashPassages } from "../../text/containment.ts";
import { minhash } from "../../text/minhash.ts";
import { splitSentences } from "../../text/sentences.ts";
import { countWords, words } from "../../text/statistics.ts";
import { WordCounts } from "../../text/word-hashes.ts";

const pieces = [..."...!?…\"'”’»)(«,;-1aÈ\n", " ", " ", " ", ". ", "Casa", "uomo", "Sig"];
const piece = fc.oneof(
  { weight: 20, arbitrary: fc.constantFrom(...pieces) },
  fc.constantFrom(...plainLatinCodes).map((code) => String.fromCharCode(code)),
);
const texts = fc.array(piece, { maxLength: 60, size: "max" }).map((all) => `Uno ${all.join("")} due`);

test("the tables give what the general way gives", () => {
  const check = (text) => {
    assert.deepEqual([...hashPassages(text)], [...hashPassages(`${text}\u3001`)]);
    assert.deepEqual(minhash(text), minhash(`${text}\u3001`));
    assert.equal(cleanText(text), cleanText(`${text}\ufeff`));
    const line = text.replace(/[\n\r\u2028\u2029]/g, " ");
    assert.deepEqual(splitSentences(line, "it"), splitSentences(`${line}\ufeff`, "it"));
    const distinct = new WordCounts();
    assert.equal(countWords(text, distinct), words(text).length);
    assert.equal(distinct.size, new Set(words(text)).size);
  };
  fc.assert(fc.property(texts, check), { numRuns: 2000, seed: 1 });
});
