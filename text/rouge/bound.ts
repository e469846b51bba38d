/**
 * A quick upper bound of ROUGE-L precision, for `stemLikeNltk`'s tokens. It looks at only the first three letters of
 * the article's words, so it needs neither their stems nor a look-up.
 */
import { copyCodes } from "../codes.ts";
import { findStart, type Tokens } from "./tokens.ts";

/** Whether all words with this stem open with its first three letters. The stemmer may change the last two that it leaves. */
export const hasOpening = (stem: string): boolean => stem.length >= 5 || (stem.length >= 3 && !/[eily]$/.test(stem));

// An opening is five bits of each letter, hashed to ten bits. Two that are confused can only raise the bound.
const hashOpening = (bits: number): number => Math.imul(bits & 0x7fff, 0x9e3779b1) >>> 22;
/** For each opening, a bit for each of a sentence's words that has it. All zeros between calls. */
const positions = new Int32Array(1024);
let openings = new Int32Array(0);

function findOpenings(codes: Uint16Array, size: number, letters: Uint16Array, found: Int32Array): number {
  let count = 0;
  for (let at = 0, last = 0; at < size; at++) {
    const letter = letters[codes[at]];
    if (letter === 1) continue;
    last = (last << 5) | (letter & 31);
    found[count] = last;
    // It stays if a word ended before these three. A branch would be mispredicted at each word.
    count += ((last & 0xf8000) - 1) >>> 31;
  }
  return count;
}

/** How many of up to 32 words the article cannot have in their order (Crochemore et al.'s bit-vector LCS). */
function countMissing(words: readonly number[], count: number): number {
  for (let at = 0; at < words.length; at++) positions[words[at]] |= 1 << at;
  const found = openings;
  let row = -1;
  for (let at = 0; at < count; at++) {
    const matches = positions[hashOpening(found[at])];
    row = (row + (row & matches)) | (row & ~matches);
  }
  let missing = 0;
  for (let at = 0; at < words.length; at++) {
    positions[words[at]] = 0;
    missing += (row >>> at) & 1;
  }
  return missing;
}

/** No sentence of the summary has a higher precision. `stems` are by token id, and `letters` are its tokenizer's. */
export function boundPrecision(
  summary: Tokens,
  stems: readonly string[],
  article: string,
  letters: Uint16Array,
): number {
  if (article.length >= openings.length) openings = new Int32Array(2 * article.length + 1);
  const count = findOpenings(copyCodes(article), article.length, letters, openings);
  let most = 0;
  for (let line = 0; line < summary.ends.length; line++) {
    const [start, end, words] = [findStart(summary, line), summary.ends[line], [] as number[]];
    for (let at = start; at < end && words.length < 32; at++) {
      const stem = stems[summary.ids[at]];
      if (!hasOpening(stem)) continue;
      let bits = 0;
      for (let letter = 0; letter < 3; letter++) bits = (bits << 5) | (stem.charCodeAt(letter) & 31);
      words.push(hashOpening(bits));
    }
    most = Math.max(most, (end - start - countMissing(words, count)) / (end - start || 1));
  }
  return most;
}
