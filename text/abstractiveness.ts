/** The test by which Landro et al. kept copied summaries out of Fanpage. */
import type { Language } from "./language.ts";
import { Comparison } from "./rouge/comparison.ts";
import { findTokenizer } from "./rouge/dialects.ts";
import { stemLikeNltk } from "./rouge/porter.ts";
import { findStart, isDropped, renewTokenizer, tokenizeSentences } from "./rouge/tokens.ts";
import { isNonLatin, spaceWords } from "./scripts.ts";
import { stripSpecialTokens } from "./special-tokens.ts";
import { summaryLines } from "./summary-lines.ts";

const asciiPunctuation = Array.from({ length: 128 }, (_, code) => code).filter((code) =>
  /[!-/:-@[-`{-~]/.test(String.fromCharCode(code)),
);

// rouge-score's reading of any Latin text, after the authors' deletion: "l'uomo" is "luomo", "l’uomo" two words.
const findLatinTokenizer = renewTokenizer({
  // Beside A to Z, only "İ" and the Kelvin sign lower into ASCII.
  prepare: (text) => (text.includes("\u0130") || text.includes("\u212a") ? text.toLowerCase() : text),
  letters: new Map(asciiPunctuation.map((code) => [code, isDropped])),
  stem: stemLikeNltk,
});

/** Fewer words than this are found in an article by chance, or are a name before a false break. */
const shortestSentence = 5;
/** Up to this length, a sentence may be the opening of a longer one. */
const longestOpening = 8;

const countWords = (text: string): number => spaceWords(text).match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu)?.length ?? 0;

/**
 * Whether the splitter may have broken one sentence in two: after an initial, before lower case or a closing mark, or
 * before a name or number that follows the same word in the article.
 */
function isDoubtfulBreak(before: string, after: string, source: string): boolean {
  if (countWords(before) > longestOpening) return false;
  if (/(?:^|[\s.])\p{LC}\.$/u.test(before) || /^[,;:»)]/.test(after)) return true;
  if (/^\p{Ll}/u.test(after)) return /\p{Lu}/u.test(before);
  const name = /^(?:\p{Lu}\p{L}{3,}|\d+)/u.exec(after)?.[0];
  if (name === undefined || !source.includes(`${before.slice(before.lastIndexOf(" ") + 1)} ${name}`)) return false;
  // No abbreviation is long, so a full stop after a long word is sure.
  return !/\p{L}{7}\.$/u.test(before);
}

/** The summary's sentences that are tested. Very short ones are left out, or joined if there are no others. */
export function listWholeSentences(source: string, target: string, language: Language): string[] {
  const sentences: string[] = [];
  for (const piece of summaryLines(target, language, "split")) {
    const last = sentences.at(-1);
    if (last !== undefined && isDoubtfulBreak(last, piece, source)) sentences[sentences.length - 1] += ` ${piece}`;
    else sentences.push(piece);
  }
  const whole = sentences.filter((sentence) => countWords(sentence) >= shortestSentence);
  return whole.length > 0 ? whole : [sentences.join(" ")];
}

/** The summary's sentence with the highest ROUGE-L precision against the article; the first, if several tie. */
export function mostCopiedSentence(
  source: string,
  target: string,
  language: Language,
): { precision: number; sentence: string } {
  const sentences = listWholeSentences(source, target, language);
  const tokenize = sentences.some(isNonLatin)
    ? findTokenizer({ dialect: "unicode", stem: true, language })
    : findLatinTokenizer();
  const summary = tokenizeSentences(sentences, tokenize);
  const article = tokenize(stripSpecialTokens(source));
  let most = { precision: 0, sentence: sentences[0] };
  new Comparison(summary, article).measureSentenceLcs(0, article.ids.length).forEach((shared, line) => {
    const precision = shared / (summary.ends[line] - findStart(summary, line) || 1);
    if (precision > most.precision) most = { precision, sentence: sentences[line] };
  });
  return most;
}
