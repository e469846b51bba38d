/**
 * Finds the texts that a text shares passages with, even where one is only a part of the other. A passage is a shingle
 * of 24 letters and digits, so a scraper's lost spaces do not count. Passages are sampled by their hash, as in Broder
 * (1997).
 */
import { copyCodes, plainLatinCodes } from "./codes.ts";
import { mix } from "./random.ts";

const passageLength = 24;
/** One passage in 16 is sampled, which leaves 28 bits of its hash. A double has 25 more for the text's index. */
const [sampleBits, indexRange] = [4, 2 ** 25];
/** A passage in more texts than this is a site's boilerplate. */
const mostHolders = 20;
const leastShared = 3;

const base = 0x01000193;

const keepLetters = (text: string): string =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, "");

/** What `keepLetters` makes of a character, where that is one letter or none (0) in any company. */
const needsText = 1;
const letterOf = new Uint16Array(1 << 16).fill(needsText);
for (const code of plainLatinCodes) {
  const letters = keepLetters(String.fromCharCode(code));
  if (letters.length <= 1) letterOf[code] = letters.charCodeAt(0) || 0;
}

/** Moves the letters to the front of `codes` and gives their number, or -1 if the table does not serve. */
function packLetters(codes: Uint16Array, length: number): number {
  let end = 0;
  for (let at = 0; at < length; at++) {
    const letter = letterOf[codes[at]];
    if (letter === needsText) return -1;
    codes[end] = letter;
    end += -letter >>> 31;
  }
  return end;
}

let scratch = new Int32Array(0);

/** The hash of the 24 letters that start at each letter, valid until the next call. */
export function hashPassages(text: string): Int32Array {
  let letters = copyCodes(text);
  let length = packLetters(letters, text.length);
  if (length < 0) {
    const kept = keepLetters(text);
    [letters, length] = [copyCodes(kept), kept.length];
  }
  if (length > scratch.length) scratch = new Int32Array(2 * length);
  return scratch.subarray(0, rollHashes(letters, length, passageLength, scratch));
}

/** Puts the hash of the `width` letters that start at each letter into `hashes`, and gives their number. */
export function rollHashes(letters: Uint16Array, length: number, width: number, hashes: Int32Array): number {
  if (length < width) return 0;
  const count = length - width + 1;
  let rolling = 0;
  let leavingWeight = 1;
  for (let at = 0; at < width; at++) {
    rolling = (Math.imul(rolling, base) + letters[at]) | 0;
    leavingWeight = Math.imul(leavingWeight, base);
  }
  for (let at = 0; at < count; at++) {
    hashes[at] = mix(rolling);
    rolling = (Math.imul(rolling, base) + letters[at + width] - Math.imul(letters[at], leavingWeight)) | 0;
  }
  return count;
}

function samplePassages(text: string): Set<number> {
  const sample = new Set<number>();
  for (const hash of hashPassages(text)) if (hash % 2 ** sampleBits === 0) sample.add(hash >>> sampleBits);
  return sample;
}

/** It takes about half a byte for each letter added, and twice that while it grows. */
export class PassageIndex {
  #entries = new Float64Array(1024);
  #count = 0;
  #sorted = true;
  readonly #sizes: number[] = [];

  /** Returns the text's index: 0 for the first, and so on. */
  add(text: string): number {
    const sample = samplePassages(text);
    if (this.#count + sample.size > this.#entries.length) {
      const grown = new Float64Array(2 * (this.#count + sample.size));
      grown.set(this.#entries);
      this.#entries = grown;
    }
    for (const hash of sample) this.#entries[this.#count++] = hash * indexRange + this.#sizes.length;
    this.#sorted = false;
    return this.#sizes.push(sample.size) - 1;
  }

  /** `share` estimates how much of the shorter text is in the other. Texts of under about 100 letters may be missed. */
  find(text: string): { index: number; share: number }[] {
    const entries = this.#entries.subarray(0, this.#count);
    if (!this.#sorted) entries.sort();
    this.#sorted = true;
    const [sample, shared] = [samplePassages(text), new Map<number, number>()];
    for (const hash of sample) {
      const first = findFirst(entries, hash * indexRange);
      const end = (hash + 1) * indexRange;
      if (entries[first + mostHolders] < end) continue;
      for (let at = first; entries[at] < end; at++) {
        const index = entries[at] - hash * indexRange;
        shared.set(index, (shared.get(index) ?? 0) + 1);
      }
    }
    return [...shared]
      .filter(([, count]) => count >= leastShared)
      .map(([index, count]) => ({ index, share: count / Math.min(sample.size, this.#sizes[index]) }));
  }
}

/** The first position whose value is at least `least`. */
function findFirst(sorted: Float64Array, least: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < least) low = middle + 1;
    else high = middle;
  }
  return low;
}
