/** Turns text into integer tokens. Each distinct word is stemmed once, and a known word allocates no string. */
import { stripSpecialTokens } from "../special-tokens.ts";
import { fillSlot, findSlot, findWords, found, makeRoom, prefetch, spell } from "../word-hashes.ts";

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
  const { prepare } = rules;
  const letters = mapLetters(rules);
  const vocabulary = new Vocabulary(rules.stem);
  return (raw) => vocabulary.scan(prepare ? prepare(raw) : raw, letters);
}

export class Vocabulary {
  /** Each word with its token id. */
  #slots: Int32Array = new Int32Array(4 << 12);
  size = 0;
  /** By token id. */
  readonly stems: string[] = [];
  readonly #ids = new Map<string, number>();
  readonly #stem: TokenRules["stem"];

  constructor(stem: TokenRules["stem"]) {
    this.#stem = stem;
  }

  scan(text: string, letters: Uint16Array): Tokens {
    const ids = new Array<number>(findWords(text, letters));
    const words = found;
    prefetch(this.#slots, ids.length);
    for (let word = lookUp(this.#slots, ids, 0); word < ids.length; word = lookUp(this.#slots, ids, word))
      this.#add(word, letters);
    const ends: number[] = [];
    for (let at = text.indexOf("\n"), word = 0; at >= 0; at = text.indexOf("\n", at + 1)) {
      while (word < ids.length && words[4 * word + 3] <= at) word++;
      ends.push(word);
    }
    ends.push(ids.length);
    return { ids, ends };
  }

  /** Takes in that word of the last text. */
  #add(word: number, letters: Uint16Array): void {
    const id = this.#stem ? this.#identifyStem(this.#stem, spell(word, letters)) : this.size;
    fillSlot(this.#slots, findSlot(this.#slots, found, 4 * word), found, 4 * word, id);
    this.#slots = makeRoom(this.#slots, ++this.size);
  }

  #identifyStem(stem: (word: string) => string, word: string): number {
    const root = word.length > 3 ? stem(word) : word;
    const id = this.#ids.get(root) ?? this.stems.push(root) - 1;
    this.#ids.set(root, id);
    return id;
  }
}

/** Gives the last text's words their ids, from `first` up to one that the slots lack, whose place it returns. */
function lookUp(slots: Int32Array, ids: number[], first: number): number {
  const words = found;
  for (let word = first; word < ids.length; word++) {
    const slot = findSlot(slots, words, 4 * word);
    if (slots[slot + 2] === 0) return word;
    ids[word] = slots[slot + 3];
  }
  return ids.length;
}

/** Tokenizes sentences so that `ends` has one entry for each, whatever line breaks or special tokens they hold. */
export function tokenizeSentences(sentences: readonly string[], tokenize: Tokenize): Tokens {
  if (sentences.length === 0) return { ids: [], ends: [] };
  return tokenize(sentences.map((sentence) => stripSpecialTokens(sentence).replaceAll("\n", " ")).join("\n"));
}

/** The position of a line's first token. */
export const findStart = ({ ends }: Tokens, line: number): number => (line === 0 ? 0 : ends[line - 1]);
