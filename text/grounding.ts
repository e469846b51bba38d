/** The numbers and names in a summary, and those of them that its article lacks. */
import type { Language } from "./language.ts";
import { summaryLines } from "./summary-lines.ts";

/** Separators do not count, so that 1.500 is 1,500 and 1500. */
const findNumbers = (text: string): string[] =>
  (text.match(/\d+(?:[.,]\d+)*/g) ?? []).map((number) => number.replace(/[.,]/g, ""));
const findWords = (text: string): string[] => text.match(/[\p{L}\p{M}]+|\d+/gu) ?? [];

/** A name is a capitalised word of two letters or more that does not open its sentence or a quotation. */
export function checkGrounding(summary: string, article: string, language: Language) {
  const [knownNumbers, knownWords] = [new Set(findNumbers(article)), new Set(findWords(article.toLowerCase()))];
  const clauses = summaryLines(summary, language).flatMap((sentence) => sentence.split(/[«“]|(?<=\s)"/));
  const names = clauses.flatMap((clause) => findWords(clause).slice(1)).filter((word) => /^\p{Lu}./u.test(word));
  const numbers = findNumbers(summary);
  return {
    numbers: numbers.length,
    lackingNumbers: numbers.filter((number) => !knownNumbers.has(number)),
    names: names.length,
    lackingNames: names.filter((name) => !knownWords.has(name.toLowerCase())),
  };
}
