/**
 * Words known by their length and 64 bits of hash, so that none needs a string and a look-up touches one cache line.
 * Among a million words, the chance that any two are confused is about one in forty million.
 */
import { copyCodes } from "./codes.ts";

/** What a character counts as, if not as a letter. */
export const [endsWord, isDropped] = [0, 1];

/** A word is its two hashes, its length, and one more number. In a table, a slot of length 0 is free. */
export const wordWidth = 4;

/** The last text's words, each with where it ends in the text. */
export let found = new Int32Array(0);
/** The last text's characters. */
let codes: Uint16Array = new Uint16Array(0);

/** Fills `found`, and counts the words. `letters` says what each UTF-16 code counts as. */
export function findWords(text: string, letters: Uint16Array): number {
  if (2 * text.length + 8 > found.length) found = new Int32Array(3 * text.length + 1024);
  codes = copyCodes(text);
  return hashWords(codes, text.length, letters, found);
}

function hashWords(text: Uint16Array, size: number, letters: Uint16Array, words: Int32Array): number {
  let to = 0;
  for (let at = 0; at <= size; at++) {
    let hash = 0;
    let check = 0;
    let length = 0;
    for (let letter = letters[text[at]]; letter !== 0; letter = letters[text[++at]]) {
      if (letter === 1) continue;
      length = (length + 1) | 0;
      hash = Math.imul(hash ^ letter, 0x9e3779b1);
      check = Math.imul((((check << 13) | (check >>> 19)) + letter) | 0, 0x85ebca6b);
    }
    if (length === 0) continue;
    words[to++] = hash ^ (hash >>> 15);
    words[to++] = check ^ (check >>> 13);
    words[to++] = length;
    words[to++] = at;
  }
  return to / 4;
}

/** The letters of one of the last text's words. */
export function spell(word: number, letters: Uint16Array): string {
  let spelt = "";
  for (let at = word > 0 ? found[4 * word - 1] : 0; at < found[4 * word + 3]; at++)
    if (letters[codes[at]] > isDropped) spelt += String.fromCharCode(letters[codes[at]]);
  return spelt;
}

/** Reads the slot of each of the last text's words. With no branch between them, the reads that miss the processor's cache overlap. */
export function prefetch(slots: Int32Array, count: number): void {
  const words = found;
  const mask = slots.length - 1;
  let sum = 0;
  for (let word = 0; word < count; word++) sum ^= slots[(words[4 * word] << 2) & mask];
  // The compiler would drop reads that nothing uses.
  words[4 * count] = sum;
}

/** In an open-addressed table, the slot of the word at that place of `words`, or the free one where it belongs. */
export function findSlot(slots: Int32Array, words: Int32Array, at: number): number {
  const hash = words[at];
  const mask = slots.length - 1;
  for (let slot = (hash << 2) & mask; ; slot = (slot + 4) & mask) {
    if (slots[slot + 2] === 0) return slot;
    if (slots[slot] === hash && slots[slot + 1] === words[at + 1] && slots[slot + 2] === words[at + 2]) return slot;
  }
}

export function fillSlot(slots: Int32Array, slot: number, words: Int32Array, at: number, value: number): void {
  slots[slot] = words[at];
  slots[slot + 1] = words[at + 1];
  slots[slot + 2] = words[at + 2];
  slots[slot + 3] = value;
}

/** The same table, or a larger one, in which so many words take at most half of the slots. */
export function makeRoom(slots: Int32Array, words: number): Int32Array {
  if (8 * words <= slots.length) return slots;
  const larger = new Int32Array(8 << (32 - Math.clz32(words - 1)));
  for (let at = 0; at < slots.length; at += 4)
    if (slots[at + 2] !== 0) fillSlot(larger, findSlot(larger, slots, at), slots, at, slots[at + 3]);
  return larger;
}

/** How often each word occurs. A count wraps around at 32 bits. */
export class WordCounts {
  #slots: Int32Array = new Int32Array(4 << 12);
  /** How many words it holds, with those whose count has come to 0. */
  size = 0;

  /** Counts the last text's words, of which there are `count`. */
  addFound(count: number): void {
    this.#slots = makeRoom(this.#slots, this.size + count);
    const slots = this.#slots;
    const words = found;
    prefetch(slots, count);
    for (let at = 0; at < 4 * count; at += 4) this.#add(slots, words, at, 1);
  }

  /** Takes in what another has listed. */
  addList(list: Int32Array): void {
    this.#slots = makeRoom(this.#slots, this.size + list.length / 4);
    for (let at = 0; at < list.length; at += 4) this.#add(this.#slots, list, at, list[at + 3]);
  }

  #add(slots: Int32Array, words: Int32Array, at: number, amount: number): void {
    const slot = findSlot(slots, words, at);
    if (slots[slot + 2] !== 0) slots[slot + 3] += amount;
    else {
      fillSlot(slots, slot, words, at, amount);
      this.size++;
    }
  }

  /** Each word with its count, unless that is 0. */
  list(): Int32Array {
    const slots = this.#slots;
    const list = new Int32Array(4 * this.size);
    let end = 0;
    for (let at = 0; at < slots.length; at += 4) {
      if (slots[at + 3] === 0) continue;
      fillSlot(list, end, slots, at, slots[at + 3]);
      end += 4;
    }
    return list.subarray(0, end);
  }
}
