/**
 * A quick upper bound of ROUGE-L precision, for words of `bareLetters` that `stemLikeNltk` stems. It looks at only the first three letters of
 * the article's words, so it needs neither their stems nor a look-up.
 */
import { copyCodes, usualCodes } from "../codes.ts";
import { isDropped } from "../word-hashes.ts";
import { findStart, mapLetters, type Tokens } from "./tokens.ts";

const asciiPunctuation = Array.from({ length: 128 }, (_, code) => code).filter((code) =>
  /[!-/:-@[-`{-~]/.test(String.fromCharCode(code)),
);

/** rouge-score's reading of any Latin text, once its ASCII punctuation is deleted: "l'uomo" is "luomo", "l’uomo" two words. */
export const bareLetters = mapLetters({ letters: new Map(asciiPunctuation.map((code) => [code, isDropped])) });

/** Whether all words with this stem open with its first three letters. The stemmer may change the last two that it leaves. */
export const hasOpening = (stem: string): boolean => stem.length >= 5 || (stem.length >= 3 && !/[eily]$/.test(stem));

// An opening is five bits of each letter, hashed to ten bits. Two that are confused can only raise the bound.
const hashOpening = (bits: number): number => Math.imul(bits & 0x7fff, 0x9e3779b1) >>> 22;
/** For each opening, a bit for each of a sentence's words that has it. All zeros between calls. */
const positions = new Int32Array(1024);
const [codes, openings] = [usualCodes, new Int32Array(usualCodes.length)];

/** A character's five bits, and above them by how much it moves those before it. */
const symbols = new Uint8Array(bareLetters.length).fill(5 << 5);
for (let code = 0; code < 128; code++)
  symbols[code] = bareLetters[code] === isDropped ? 0 : (5 << 5) | (bareLetters[code] & 31);

function findOpenings(size: number): number {
  let count = 0;
  for (let at = 0, last = 0; at < size; at++) {
    const symbol = symbols[codes[at]];
    last = (last << (symbol >> 5)) | (symbol & 31);
    openings[count] = last;
    // It stays if a word ended before these three. A branch would be mispredicted at each word.
    count = (count + (((last & 0xf8000) - 1) >>> 31)) | 0;
  }
  return count;
}

/** How many of up to 32 words the article cannot have in their order (Crochemore et al.'s bit-vector LCS). */
function countMissing(words: readonly number[], count: number): number {
  for (let at = 0; at < words.length; at++) positions[words[at]] |= 1 << at;
  let row = -1;
  for (let at = 0; at < count; at++) {
    const matches = positions[hashOpening(openings[at])];
    row = (row + (row & matches)) | (row & ~matches);
  }
  let missing = 0;
  for (let at = 0; at < words.length; at++) {
    positions[words[at]] = 0;
    missing += (row >>> at) & 1;
  }
  return missing;
}

/** No sentence of the summary has a higher precision. `stems` are by token id. */
export function boundPrecision(summary: Tokens, stems: readonly string[], article: string): number {
  if (copyCodes(article) !== codes) return 1;
  const count = findOpenings(article.length);
  let most = 0;
  for (let line = 0; line < summary.ends.length; line++) {
    const start = findStart(summary, line);
    const end = summary.ends[line];
    const words = [] as number[];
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
