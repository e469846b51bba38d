/** Near-duplicate search: MinHash signatures of three-word shingles, and their bands for locality-sensitive hashing. */
import { beyondPlainLatin, copyCodes, plainLatinCodes } from "./codes.ts";
import { mix } from "./random.ts";

const size = 64;
export const signatureSize = size;
export const bands = 16;
const bandSize = size / bands;
const empty = 0x7fffffff;
/** The hashes of the last text's words. */
let words = new Int32Array(0);

/**
 * The share of places where two signatures agree estimates the Jaccard similarity of the texts' shingles. Case and
 * punctuation do not count. Each shingle is hashed once and competes in one of 64 bins (one-permutation hashing).
 */
export function minhash(text: string): Int32Array {
  const bins = new Int32Array(size).fill(empty);
  const read = beyondPlainLatin.test(text) ? text.toLowerCase() : text;
  const codes = copyCodes(read);
  if (read.length + 4 > 2 * words.length) words = new Int32Array(read.length + 4);
  const hashes = words;
  let count = 0;
  for (let at = 0, word = 0; at <= read.length; at++) {
    const letter = letterOf[codes[at]];
    // All ones, or 0. A branch at each word's end would double the time.
    const isLetter = (0 - letter) >> 31;
    hashes[count] = word;
    count += ((word | (0 - word)) & ~isLetter) >>> 31;
    word = (Math.imul(word ^ letter, 0x01000193) ^ (word >>> 15)) & isLetter;
  }
  for (let at = 2; at < count; at++)
    offer(bins, (Math.imul(hashes[at - 2], 0x9e3779b1) + Math.imul(hashes[at - 1], 0x7feb352d) + hashes[at]) | 0);
  if (count === 0) offer(bins, hashCharacters(text.toLowerCase()) | 0);
  else if (count < 3) offer(bins, (mix(count > 1 ? hashes[0] : 0) + hashes[count - 1]) | 0);
  return fillEmptyBins(bins);
}

function offer(bins: Int32Array, shingle: number): void {
  const hash = mix(shingle);
  const bin = hash & (size - 1);
  const excess = (hash >>> 6) - bins[bin];
  bins[bin] += excess & (excess >> 31);
}

// Beyond ASCII, all but Latin-1's signs and the blocks of punctuation and symbols.
const isWordCharacter = (code: number): boolean =>
  code < 128
    ? (code >= 97 && code <= 122) || (code >= 48 && code <= 57)
    : code >= 0xc0 && (code < 0x2000 || code > 0x303f);

/** A character's part in a word, in lower case if it is plain Latin; or 0. */
const letterOf = new Uint16Array(1 << 16).map((_, code) => (isWordCharacter(code) ? code : 0));
for (const code of plainLatinCodes) {
  const lower = String.fromCharCode(code).toLowerCase().charCodeAt(0);
  letterOf[code] = isWordCharacter(lower) ? lower : 0;
}

const hashCharacters = (text: string): number => [...text].reduce((hash, sign) => mix(hash + sign.charCodeAt(0)), 0);

const offered = new Int32Array(size);

/** A short text leaves bins empty. Each borrows from a full one, sought in an order that all texts share (Shrivastava, 2017). */
function fillEmptyBins(bins: Int32Array): Int32Array {
  offered.set(bins);
  for (let bin = 0; bin < size; bin++) {
    let lender = bin;
    for (let attempt = 1; offered[lender] === empty; attempt++) lender = mix(attempt * size + bin) & (size - 1);
    bins[bin] = offered[lender];
  }
  return bins;
}

/** Similar signatures likely share a whole band of four values, and so its hash. Below a similarity of about 0.7 some do not. */
export function hashBand(signature: Int32Array, band: number): number {
  let hash = mix(band + 1);
  for (let at = band * bandSize; at < (band + 1) * bandSize; at++) hash = mix(hash ^ signature[at]);
  return hash;
}

export function measureAgreement(a: Int32Array, b: Int32Array): number {
  let same = 0;
  for (let at = 0; at < size; at++) if (a[at] === b[at]) same++;
  return same / size;
}

/** How many integers hold the last two bits of each of a signature's values (Li and König's b-bit MinHash). */
export const digestWidth = size / 16;

export function digestSignature(signature: Int32Array, digest: Int32Array): void {
  for (let word = 0; word < digestWidth; word++) {
    let bits = 0;
    for (let at = 16 * word; at < 16 * (word + 1); at++) bits = (bits << 2) | (signature[at] & 3);
    digest[word] = bits;
  }
}

/** False only if the signatures whose digests stand at these places agree by less than the threshold. */
export function mayReach(a: Int32Array, inA: number, b: Int32Array, inB: number, threshold: number): boolean {
  let different = 0;
  for (let word = 0; word < digestWidth; word++) {
    const changed = a[inA + word] ^ b[inB + word];
    const ones = (changed | (changed >>> 1)) & 0x55555555;
    const pairs = (ones & 0x33333333) + ((ones >>> 2) & 0x33333333);
    different += Math.imul((pairs + (pairs >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return (size - different) / size >= threshold;
}
