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

const lowerCase = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code).toLowerCase();
  return /[a-z0-9]/.test(character) ? character.charCodeAt(0) : 0;
});

/** Ids start at 0 and are comparable only among texts of the same tokenizer. */
export function createTokenizer({ prepare, wide = false, stem }: TokenRules): Tokenize {
  const vocabulary = new Vocabulary(stem);
  return (raw) => vocabulary.scan(prepare ? prepare(raw) : raw, wide);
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

  scan(text: string, wide: boolean): Tokens {
    const ids: number[] = [];
    const ends: number[] = [];
    // A word is spelt out at the end of the pool, where it stays only if it is new.
    if (this.#pooled + text.length > this.#pool.length) {
      const larger = new Uint16Array(2 * (this.#pooled + text.length));
      larger.set(this.#pool);
      this.#pool = larger;
    }
    const pool = this.#pool;
    let start = this.#pooled;
    let length = 0;
    let hash = 0;
    for (let at = 0; at <= text.length; at++) {
      const code = at < text.length ? text.charCodeAt(at) : 10;
      const letter = code < 128 ? lowerCase[code] : wide ? code : 0;
      if (letter !== 0) {
        pool[start + length++] = letter;
        hash = Math.imul(hash ^ letter, 0x9e3779b1);
        continue;
      }
      if (length > 0) {
        ids.push(this.#find(hash ^ (hash >>> 15), length));
        start = this.#pooled;
        length = hash = 0;
      }
      if (code === 10) ends.push(ids.length);
    }
    return { ids, ends };
  }

  #find(hash: number, length: number): number {
    const slots = this.#slots;
    const pool = this.#pool;
    const word = this.#pooled;
    const mask = slots.length - 1;
    for (let slot = (hash << 2) & mask; ; slot = (slot + 4) & mask) {
      if (slots[slot + 2] === 0) return this.#add(slot, hash, length);
      if (slots[slot] !== hash || slots[slot + 2] !== length) continue;
      const known = slots[slot + 1];
      let same = 0;
      while (same < length && pool[known + same] === pool[word + same]) same++;
      if (same === length) return slots[slot + 3];
    }
  }

  #add(slot: number, hash: number, length: number): number {
    const id = this.#stem ? this.#identifyStem(this.#stem, length) : this.#words;
    this.#slots[slot] = hash;
    this.#slots[slot + 1] = this.#pooled;
    this.#slots[slot + 2] = length;
    this.#slots[slot + 3] = id;
    this.#pooled += length;
    if (++this.#words * 8 > this.#slots.length) this.#grow();
    return id;
  }

  #identifyStem(stem: (word: string) => string, length: number): number {
    let word = "";
    for (let at = 0; at < length; at++) word += String.fromCharCode(this.#pool[this.#pooled + at]);
    const root = length > 3 ? stem(word) : word;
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
