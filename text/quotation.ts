/** Finds quotations of some texts, in other texts or inside markup, by their shingles of six words. */
import { decodeHTML } from "entities";
import { listNgrams } from "./words.ts";

/** So many words in a row are seldom shared by chance. */
const shingleWords = 6;
const leastWords = 4;

const listWords = (text: string): string[] =>
  text
    .normalize("NFC")
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? [];

const listShingles = (words: readonly string[]): string[] => listNgrams(words, shingleWords);

/** What stands between tags, escaped tags, quotes or line ends, so that it serves HTML, XML, JSON and plain text. */
const separators = /(<!\[CDATA\[|\]\]>|&lt;[^\s&][^\n]{0,300}?&gt;|\\u003c[^>\n]{0,300}?(?:>|\\u003e)|\\?"|\\n|[<>\n])/;

const decode = (segment: string): string =>
  decodeHTML(decodeHTML(segment)).replace(/\\u([\da-f]{4})/gi, (_, code) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );

/** An index of the texts whose quotations are sought. */
export class Quotable {
  readonly texts = new Set<string>();
  readonly #shingles = new Set<string>();
  #joined = "";
  #longest = 0;

  add(text: string): void {
    const words = listWords(text);
    if (words.length < leastWords || !/\s/.test(text) || this.texts.has(text)) return;
    this.texts.add(text);
    this.#joined += ` ${words.join(" ")} \n`;
    const shingles = listShingles(words);
    this.#longest = Math.max(this.#longest, shingles.length);
    for (const shingle of shingles) this.#shingles.add(shingle);
  }

  #countShared(words: readonly string[]): number {
    return listShingles(words).filter((shingle) => this.#shingles.has(shingle)).length;
  }

  overlaps(text: string): boolean {
    return this.#shingles.size > 0 && this.#countShared(listWords(text)) > 0;
  }

  /** Whether `text` holds as much as half of the longest text. */
  isCopiedIn(text: string): boolean {
    return this.#longest > 0 && this.#countShared(listWords(text)) >= this.#longest / 2;
  }

  /** Whether `text` is mostly taken from these texts, or copies them. An address is no quotation, whatever it spells. */
  isQuotedIn(text: string): boolean {
    const words = this.texts.size > 0 && /\S\s+\S/.test(text) ? listWords(text) : [];
    if (words.length < leastWords) return false;
    if (words.length < shingleWords) return this.#joined.includes(` ${words.join(" ")} `);
    const shared = this.#countShared(words);
    return shared > 0 && shared >= Math.min(this.#longest, words.length - shingleWords + 1) / 2;
  }

  /** The markup without its quotations, but for those that are `own`'s too. */
  removeFrom(markup: string, own?: Quotable): string {
    const isTaken = (text: string): boolean => this.isQuotedIn(text) && !own?.isQuotedIn(text);
    return markup
      .split(separators)
      .filter((part, at) => at % 2 === 1 || !isTaken(decode(part)))
      .join("");
  }

  isInMarkup(markup: string): boolean {
    return this.removeFrom(markup).length < markup.length;
  }
}
