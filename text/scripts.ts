/** Writing systems: which texts are not in Latin letters, and where words end in those that leave no spaces. */

// Full-width letters belong to the Latin script, but are written only among Chinese, Japanese and Korean.
const otherLetters = /[[\p{L}--\p{sc=Latin}]Ａ-Ｚａ-ｚ]+/gv;
const letters = /\p{L}+/gu;
const beyondLatin = /[\u0370-\u1dff\u1f00-\u1fff\u2c00-\uffff]/;

// In UTF-8 a Han character takes three bytes and a Latin letter one, which is about what each is worth.
const weigh = (text: string, runs: RegExp): number => Buffer.byteLength(text.match(runs)?.join("") ?? "");

/** Whether over a quarter of the letters are not Latin. A quoted name takes less, and Latin brand names leave more. */
export const isNonLatin = (text: string): boolean =>
  beyondLatin.test(text) && 4 * weigh(text, otherLetters) > weigh(text, letters);

const byCharacter = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu;
// Each step of the segmenter's iterator costs the length of its input, so a run is bounded.
const byDictionary = /[\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]{1,1024}/gu;

let segmenter: Intl.Segmenter | undefined;

function segment(run: string): string {
  // The dictionary follows the script, whatever the locale; naming one keeps the machine's own out.
  segmenter ??= new Intl.Segmenter("en", { granularity: "word" });
  return ` ${Array.from(segmenter.segment(run), (word) => word.segment).join(" ")} `;
}

/** Sets apart each word of Thai, Lao, Khmer and Burmese, and each character of Chinese and Japanese. */
export const spaceWords = (text: string): string =>
  beyondLatin.test(text) ? text.replace(byCharacter, " $& ").replace(byDictionary, segment) : text;
