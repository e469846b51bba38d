/** The test by which Landro et al. kept copied summaries out of Fanpage. They deleted punctuation first. */
import type { Language } from "./language.ts";
import { bareLetters, boundPrecision } from "./rouge/bound.ts";
import { Comparison } from "./rouge/comparison.ts";
import { findTokenizer } from "./rouge/dialects.ts";
import { stemLikeNltk } from "./rouge/porter.ts";
import { findStart, type Tokenize, tokenizeSentences, Vocabulary } from "./rouge/tokens.ts";
import { isNonLatin, spaceWords } from "./scripts.ts";
import { stripSpecialTokens } from "./special-tokens.ts";
import { summaryLines } from "./summary-lines.ts";

// Beside A to Z, only "İ" and the Kelvin sign lower into ASCII.
const lowerLatin = (text: string): string =>
  text.includes("\u0130") || text.includes("\u212a") ? text.toLowerCase() : text;
let vocabulary = new Vocabulary(stemLikeNltk);
const tokenizeLatin: Tokenize = (text) => vocabulary.scan(lowerLatin(text), bareLetters);

/** Fewer words than this are found in an article by chance, or are a name before a false break. */
const shortestSentence = 5;
/** Up to this length, a sentence may be the opening of a longer one. */
const longestOpening = 8;

const word = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu;

function hasWords(text: string, least: number): boolean {
  const spaced = spaceWords(text);
  word.lastIndex = 0;
  for (let count = 0; count < least; count++) if (!word.test(spaced)) return false;
  return true;
}

/**
 * Whether the splitter may have broken one sentence in two: after an initial, before lower case or a closing mark, or
 * before a name or number that follows the same word in the article.
 */
function isDoubtfulBreak(before: string, after: string, source: string): boolean {
  if (hasWords(before, longestOpening + 1)) return false;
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
  const whole = sentences.filter((sentence) => hasWords(sentence, shortestSentence));
  return whole.length > 0 ? whole : [sentences.join(" ")];
}

/** Whether the sentence stands in the text as it is, between spaces, as half of all copied sentences do. */
function isVerbatim(sentence: string, text: string): boolean {
  // In repetitive text, seeking a long one takes the product of the two lengths.
  const at = sentence.length <= 500 ? text.indexOf(sentence) : -1;
  return at >= 0 && `${text[at - 1] ?? ""}${text[at + sentence.length] ?? ""}`.trim() === "";
}

/** The summary's sentence with the highest ROUGE-L precision against the article, if that reaches `least`; the first, if several tie. */
export function mostCopiedSentence(
  source: string,
  target: string,
  language: Language,
  least = 0,
): { precision: number; sentence: string } | undefined {
  // There may be no end of texts, whose words would fill the memory.
  if (vocabulary.size > 2 ** 19) vocabulary = new Vocabulary(stemLikeNltk);
  const sentences = listWholeSentences(source, target, language);
  const text = stripSpecialTokens(source);
  const isLatin = !sentences.some(isNonLatin);
  const tokenize = isLatin ? tokenizeLatin : findTokenizer({ dialect: "unicode", stem: true, language });
  const summary = tokenizeSentences(sentences, tokenize);
  if (isLatin && boundPrecision(summary, vocabulary.stems, lowerLatin(text)) < least) return undefined;
  if (isLatin && summary.ends[0] > 0 && isVerbatim(stripSpecialTokens(sentences[0]), text))
    return { precision: 1, sentence: sentences[0] };
  const article = tokenize(text);
  let most = { precision: 0, sentence: sentences[0] };
  new Comparison(summary, article).measureSentenceLcs(0, article.ids.length).forEach((shared, line) => {
    const precision = shared / (summary.ends[line] - findStart(summary, line) || 1);
    if (precision > most.precision) most = { precision, sentence: sentences[line] };
  });
  return most.precision >= least ? most : undefined;
}
