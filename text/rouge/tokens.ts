/** Turns text into integer tokens. Each distinct word is stemmed once, and a known word allocates no string. */
import { copyCodes } from "../codes.ts";
import { stripSpecialTokens } from "../special-tokens.ts";

/** Token ids, and the position after the last token of each line. Empty lines keep their place. */
export interface Tokens {
  ids: number[];
  ends: number[];
}

export type Tokenize = (text: string) => Tokens;

export interface TokenRules {
  /** Runs before the text is cut into words, which are runs of ASCII letters and digits. */
  prepare?: (text: string) => string;
  /** Whether every character beyond ASCII that `prepare` leaves is part of a word too. */
  wide?: boolean;
  /** Says for some characters what they count as, in place of the above: a letter's code, `endsWord` or `isDropped`. */
  letters?: ReadonlyMap<number, number>;
  /** Is applied only to words of more than three characters, as in every ROUGE tool. */
  stem?: (word: string) => string;
}

export const [endsWord, isDropped] = [0, 1];

/** What each UTF-16 code counts as. */
export function mapLetters({ wide = false, letters: own }: TokenRules): Uint16Array {
  const letters = new Uint16Array(1 << 16);
  for (const letter of "abcdefghijklmnopqrstuvwxyz0123456789") {
    letters[letter.charCodeAt(0)] = letters[letter.toUpperCase().charCodeAt(0)] = letter.charCodeAt(0);
  }
  if (wide) for (let code = 128; code < letters.length; code++) letters[code] = code;
  for (const [code, letter] of own ?? []) letters[code] = letter;
  return letters;
}

/** Ids start at 0 and are comparable only among texts of the same tokenizer. */
export function createTokenizer(rules: TokenRules): Tokenize {
  const [{ prepare }, letters, vocabulary] = [rules, mapLetters(rules), new Vocabulary(rules.stem)];
  return (raw) => vocabulary.scan(prepare ? prepare(raw) : raw, letters);
}

/** For a few texts at a time, of which there may be no end. Its tokenizer starts afresh before its words fill the memory. */
export function renewTokenizer(rules: TokenRules): () => Tokenize {
  const [{ prepare }, letters] = [rules, mapLetters(rules)];
  let vocabulary = new Vocabulary(rules.stem);
  const tokenize: Tokenize = (raw) => vocabulary.scan(prepare ? prepare(raw) : raw, letters);
  return () => {
    if (vocabulary.size > 2 ** 19) vocabulary = new Vocabulary(rules.stem);
    return tokenize;
  };
}

/** A word is known by so many integers: two hashes and its length. */
export const wordWidth = 3;

/**
 * An open-addressed table that knows a word by its length and 64 bits of hash, so a look-up touches one cache line.
 * Among a million words, the chance that any two are confused is about one in forty million.
 */
export class Vocabulary {
  /** Four numbers a slot: the word's two hashes, its length (0 when the slot is free) and its token id. */
  #slots = new Int32Array(4 << 12);
  #words = 0;
  readonly #stems = new Map<string, number>();
  readonly #stem: TokenRules["stem"];

  constructor(stem?: TokenRules["stem"]) {
    this.#stem = stem;
  }

  get size(): number {
    return this.#words;
  }

  listHashes(): Int32Array {
    const [slots, hashes] = [this.#slots, new Int32Array(wordWidth * this.#words)];
    for (let slot = 0, end = 0; slot < slots.length; slot += 4)
      if (slots[slot + 2] !== 0) for (let at = 0; at < wordWidth; at++) hashes[end++] = slots[slot + at];
    return hashes;
  }

  /** Takes in the words that another has listed. They get no stems. */
  addHashes(hashes: Int32Array): void {
    // They come in the order of another table's slots, and would pile up in one that is too small for them.
    while ((this.#words + hashes.length / wordWidth) * 8 > this.#slots.length) this.#grow();
    for (let at = 0; at < hashes.length; at += wordWidth) {
      const slot = findSlot(this.#slots, hashes[at], hashes[at + 1], hashes[at + 2]);
      if (this.#slots[slot + 2] === 0)
        fillSlot(this.#slots, slot, hashes[at], hashes[at + 1], hashes[at + 2], this.#words++);
    }
  }

  scan(text: string, letters: Uint16Array): Tokens {
    const codes = copyCodes(text);
    const ids = new Array<number>(findWords(codes, text.length, letters));
    const words = found;
    prefetch(this.#slots, ids.length);
    for (let word = lookUp(this.#slots, ids, 0); word < ids.length; word = lookUp(this.#slots, ids, word))
      this.#add(word, codes, letters);
    const ends: number[] = [];
    for (let at = text.indexOf("\n"), word = 0; at >= 0; at = text.indexOf("\n", at + 1)) {
      while (word < ids.length && words[4 * word + 3] <= at) word++;
      ends.push(word);
    }
    ends.push(ids.length);
    return { ids, ends };
  }

  /** Takes in that word of the last text. */
  #add(word: number, codes: Uint16Array, letters: Uint16Array): void {
    const [hash, check, length] = [found[4 * word], found[4 * word + 1], found[4 * word + 2]];
    const id = this.#stem ? this.#identifyStem(this.#stem, spell(word, codes, letters)) : this.#words;
    fillSlot(this.#slots, findSlot(this.#slots, hash, check, length), hash, check, length, id);
    if (++this.#words * 8 > this.#slots.length) this.#grow();
  }

  #identifyStem(stem: (word: string) => string, word: string): number {
    const root = word.length > 3 ? stem(word) : word;
    const known = this.#stems.get(root);
    if (known !== undefined) return known;
    return this.#stems.set(root, this.#stems.size).size - 1;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 2);
    for (let from = 0; from < old.length; from += 4) {
      if (old[from + 2] === 0) continue;
      const slot = findSlot(this.#slots, old[from], old[from + 1], old[from + 2]);
      fillSlot(this.#slots, slot, old[from], old[from + 1], old[from + 2], old[from + 3]);
    }
  }
}

/** Room for the usual summary's words. It stays in the processor's nearest cache, as a Vocabulary's table cannot. */
const fewSlots = new Int32Array(4 << 9);

/** Numbers the distinct words of `known` from 1, and gives both texts by those numbers, with 0 for any other word. */
export function numberWords(known: string, other: string, letters: Uint16Array) {
  const count = findWords(copyCodes(known), known.length, letters);
  const slots = 8 * count < fewSlots.length ? fewSlots.fill(0) : new Int32Array(16 << (31 - Math.clz32(count)));
  let distinct = 0;
  const [knownIds, otherIds] = [known, other].map((text, side) => {
    const ids = new Array<number>(side === 0 ? count : findWords(copyCodes(text), text.length, letters));
    const words = found;
    for (let word = 0; word < ids.length; word++) {
      const length = words[4 * word + 2];
      const slot = findSlot(slots, words[4 * word], words[4 * word + 1], length);
      if (side === 0 && slots[slot + 2] === 0)
        fillSlot(slots, slot, words[4 * word], words[4 * word + 1], length, ++distinct);
      ids[word] = slots[slot + 3];
    }
    return ids;
  });
  return { knownIds, otherIds, distinct };
}

/** Four numbers for each word of the last text: its two hashes, its length, and where it ends in the text. */
let found = new Int32Array(0);

/** Fills `found`, and counts the words. */
function findWords(codes: Uint16Array, size: number, letters: Uint16Array): number {
  if (2 * size + 8 > found.length) found = new Int32Array(3 * size + 1024);
  const words = found;
  let to = 0;
  for (let at = 0; at <= size; at++) {
    let hash = 0;
    let check = 0;
    let length = 0;
    for (let letter = letters[codes[at]]; letter !== 0; letter = letters[codes[++at]]) {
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

/** Reads each word's slot. With no branch between them, the reads that miss the processor's cache overlap. */
function prefetch(slots: Int32Array, count: number): void {
  const [words, mask] = [found, slots.length - 1];
  let sum = 0;
  for (let word = 0; word < count; word++) sum ^= slots[(words[4 * word] << 2) & mask];
  // The compiler would drop reads that nothing uses.
  words[4 * count] = sum;
}

/** Gives the last text's words their ids, from `first` up to one that the slots lack, whose place it returns. */
function lookUp(slots: Int32Array, ids: number[], first: number): number {
  const words = found;
  for (let word = first; word < ids.length; word++) {
    const slot = findSlot(slots, words[4 * word], words[4 * word + 1], words[4 * word + 2]);
    if (slots[slot + 2] === 0) return word;
    ids[word] = slots[slot + 3];
  }
  return ids.length;
}

/** The letters of one of the last text's words. */
function spell(word: number, codes: Uint16Array, letters: Uint16Array): string {
  let spelt = "";
  for (let at = word > 0 ? found[4 * word - 1] : 0; at < found[4 * word + 3]; at++)
    if (letters[codes[at]] > isDropped) spelt += String.fromCharCode(letters[codes[at]]);
  return spelt;
}

/** The word's slot, or the free one where it belongs. */
function findSlot(slots: Int32Array, hash: number, check: number, length: number): number {
  const mask = slots.length - 1;
  for (let slot = (hash << 2) & mask; ; slot = (slot + 4) & mask) {
    if (slots[slot + 2] === 0) return slot;
    if (slots[slot] === hash && slots[slot + 1] === check && slots[slot + 2] === length) return slot;
  }
}

function fillSlot(slots: Int32Array, slot: number, hash: number, check: number, length: number, id: number): void {
  slots[slot] = hash;
  slots[slot + 1] = check;
  slots[slot + 2] = length;
  slots[slot + 3] = id;
}

/** Tokenizes sentences so that `ends` has one entry for each, whatever line breaks or special tokens they hold. */
export function tokenizeSentences(sentences: readonly string[], tokenize: Tokenize): Tokens {
  if (sentences.length === 0) return { ids: [], ends: [] };
  return tokenize(sentences.map((sentence) => stripSpecialTokens(sentence).replaceAll("\n", " ")).join("\n"));
}

/** The position of a line's first token. */
export const findStart = ({ ends }: Tokens, line: number): number => (line === 0 ? 0 : ends[line - 1]);
