/** Turns text into integer tokens. Each distinct word is stemmed once, and a known word allocates no string. */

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
  /** Gets words of more than three characters, as in every ROUGE tool. */
  stem?: (word: string) => string;
}

/** Ids start at 0 and are comparable only among texts of the same tokenizer. */
export function createTokenizer({ prepare, wide = false, stem }: TokenRules): Tokenize {
  // What each UTF-16 code counts as inside a word, or 0 if it ends one.
  const letters = new Uint16Array(1 << 16);
  for (const letter of "abcdefghijklmnopqrstuvwxyz0123456789") {
    letters[letter.charCodeAt(0)] = letters[letter.toUpperCase().charCodeAt(0)] = letter.charCodeAt(0);
  }
  if (wide) for (let code = 128; code < letters.length; code++) letters[code] = code;
  const vocabulary = new Vocabulary(stem);
  return (raw) => vocabulary.scan(prepare ? prepare(raw) : raw, letters);
}

let scratch = new Uint16Array(0);
let scratchBytes = Buffer.alloc(0);

/** The text and a closing line break, valid until the next call. V8 reads an array faster than its many kinds of string. */
function copyCodes(text: string): Uint16Array {
  if (text.length >= scratch.length) {
    scratch = new Uint16Array(2 * text.length + 1024);
    scratchBytes = Buffer.from(scratch.buffer);
  }
  scratchBytes.write(text, "utf16le");
  scratch[text.length] = 10;
  return scratch;
}

/** An open-addressed hash table over one pool of characters. */
class Vocabulary {
  /** Four numbers a slot: the word's hash, its start in the pool, its length (0 when free) and its token id. */
  #slots = new Int32Array(4 << 12);
  #words = 0;
  #pool = new Uint16Array(1 << 14);
  #pooled = 0;
  readonly #stems = new Map<string, number>();
  readonly #stem: TokenRules["stem"];

  constructor(stem: TokenRules["stem"]) {
    this.#stem = stem;
  }

  scan(text: string, letters: Uint16Array): Tokens {
    const ids: number[] = [];
    const ends: number[] = [];
    const codes = copyCodes(text);
    const size = text.length;
    for (let at = 0; at <= size; at++) {
      const start = at;
      let hash = 0;
      for (let letter = letters[codes[at]]; letter !== 0; letter = letters[codes[++at]]) {
        codes[at] = letter;
        hash = Math.imul(hash ^ letter, 0x9e3779b1);
      }
      if (at > start) ids.push(this.#find(hash ^ (hash >>> 15), codes, start, at - start));
      if (codes[at] === 10) ends.push(ids.length);
    }
    return { ids, ends };
  }

  #find(hash: number, codes: Uint16Array, start: number, length: number): number {
    const slots = this.#slots;
    const pool = this.#pool;
    const mask = slots.length - 1;
    for (let slot = (hash << 2) & mask; ; slot = (slot + 4) & mask) {
      if (slots[slot + 2] === 0) return this.#add(slot, hash, codes.subarray(start, start + length));
      if (slots[slot] !== hash || slots[slot + 2] !== length) continue;
      const known = slots[slot + 1];
      let same = 0;
      while (same < length && pool[known + same] === codes[start + same]) same++;
      if (same === length) return slots[slot + 3];
    }
  }

  #add(slot: number, hash: number, word: Uint16Array): number {
    const id = this.#stem ? this.#identifyStem(this.#stem, word) : this.#words;
    if (this.#pooled + word.length > this.#pool.length) {
      const larger = new Uint16Array(2 * (this.#pooled + word.length));
      larger.set(this.#pool);
      this.#pool = larger;
    }
    this.#pool.set(word, this.#pooled);
    this.#slots.set([hash, this.#pooled, word.length, id], slot);
    this.#pooled += word.length;
    if (++this.#words * 8 > this.#slots.length) this.#grow();
    return id;
  }

  #identifyStem(stem: (word: string) => string, codes: Uint16Array): number {
    let word = "";
    for (let at = 0; at < codes.length; at++) word += String.fromCharCode(codes[at]);
    const root = word.length > 3 ? stem(word) : word;
    const known = this.#stems.get(root);
    if (known !== undefined) return known;
    return this.#stems.set(root, this.#stems.size).size - 1;
  }

  #grow(): void {
    const old = this.#slots;
    const slots = new Int32Array(old.length * 2);
    const mask = slots.length - 1;
    for (let from = 0; from < old.length; from += 4) {
      if (old[from + 2] === 0) continue;
      let slot = (old[from] << 2) & mask;
      while (slots[slot + 2] !== 0) slot = (slot + 4) & mask;
      for (let field = 0; field < 4; field++) slots[slot + field] = old[from + field];
    }
    this.#slots = slots;
  }
}

/** Tokenizes sentences so that `ends` has one entry for each, whatever line breaks they hold. */
export function tokenizeSentences(sentences: readonly string[], tokenize: Tokenize): Tokens {
  if (sentences.length === 0) return { ids: [], ends: [] };
  return tokenize(sentences.map((sentence) => sentence.replaceAll("\n", " ")).join("\n"));
}

/** The position of a line's first token. */
export const findStart = ({ ends }: Tokens, line: number): number => (line === 0 ? 0 : ends[line - 1]);
