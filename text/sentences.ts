/**
 * Sentence splitting: Unicode's boundaries from Intl.Segmenter, with every full stop, question mark and exclamation
 * mark before a space judged again by rules for news text. Only white space between sentences is lost.
 */
import { allAbbreviations, findAbbreviation } from "./abbreviations.ts";
import type { Language } from "./language.ts";

// The sentence rules are the same for every locale that we support; naming one keeps the machine's own out.
const segmenter = new Intl.Segmenter("en", { granularity: "sentence" });

// Each step of the segmenter's iterator costs the length of its input, so it gets bounded windows.
const windowLength = 1024;

// End marks, then closing quotes and brackets: attached, or set apart as a tokeniser leaves them.
const ending =
  /(?<![.!?…])([.!?…]+)((?:["'”’»)\]]|\s(?:''|['”»)\]]|-rrb-|-rsb-|[.!?]+)(?=\s|$)|\s[”»)\]](?=[,;:.!?…]))*)(\s*)/y;

// Unicode breaks a line of plain Latin text only within an `ending`, where the rules below decide, unless other signs cling to that.
const markOrForeign = /[^\t "-\-/->@-~\xa0-\xac\xae-\u024f\u2010-\u2023€]/g;
const needsSegmenter = /[^.!?…]|[.!?](?:["'”’»)\]]|\.)*[^\s\w"'”’»)\].,]/y;

/** Too long to be an abbreviation that no list has, or of a shape that none has. */
const plainWord = "[A-Za-z][a-z]{5,20}|[a-z]{1,20}[aeiouàèìòù]";
const plainAbbreviations = allAbbreviations
  .filter((word) => new RegExp(`^(?:${plainWord})$`).test(word))
  .map((word) => `[${word[0]}${word[0].toUpperCase()}]${word.slice(1)}`);
/** Most sentences end so, and no rule below objects. */
const plainEnding = new RegExp(
  String.raw`(?<=[ '’](?!(?:${plainAbbreviations.join("|")})\.)(?:${plainWord}))\. (?=["“«]?[A-Z])`,
  "y",
);

function isAt(sticky: RegExp, line: string, at: number): boolean {
  sticky.lastIndex = at;
  return sticky.test(line);
}

export function splitSentences(text: string, language: Language): string[] {
  const sentences: string[] = [];
  // Seeking a character is many times faster than seeking a class of them.
  const hasRareBreaks = text.includes("\r") || text.includes("\u2028") || text.includes("\u2029");
  for (const line of text.split(hasRareBreaks ? /[\n\r\u2028\u2029]/ : "\n")) {
    let start = 0;
    for (const end of findBreaks(line, language)) {
      const sentence = line.slice(start, end).trim();
      if (sentence) sentences.push(sentence);
      start = end;
    }
  }
  return sentences;
}

/** Where the line's sentences end, in order. */
function findBreaks(line: string, language: Language): number[] {
  const signs: number[] = [];
  while (markOrForeign.test(line)) signs.push(markOrForeign.lastIndex - 1);
  const proposed = signs.some((at) => isAt(needsSegmenter, line, at)) ? proposeBreaks(line).reverse() : [];
  const breaks: number[] = [];
  let tokenised: boolean | undefined;
  let cased: boolean | undefined;
  let start = 0;
  let end = 0;
  for (const sign of signs) {
    if (sign < end) continue;
    const isPlain = isAt(plainEnding, line, sign);
    ending.lastIndex = sign;
    const match = isPlain ? null : ending.exec(line);
    if (!isPlain && !match) continue;
    end = (isPlain ? plainEnding : ending).lastIndex;
    while (proposed.length > 0 && proposed[proposed.length - 1] <= end) breaks.push(proposed.pop() as number);
    while (breaks.length > 0 && breaks[breaks.length - 1] >= sign) breaks.pop();
    if (end === line.length) continue;
    if (!match) {
      start = end;
      breaks.push(start);
      continue;
    }
    const { 1: marks, 2: closers, 3: space } = match;
    const before = line.slice(Math.max(start, sign - 24), sign);
    const after = line.slice(end, end + 24);
    if (space === "" && !isGlued(before, after)) continue;
    tokenised ??= isTokenised(line);
    cased ??= /^\P{L}*\p{Lu}/u.test(line);
    if (endsSentence({ before, marks, closed: closers !== "", after, tokenised, cased }, language)) {
      const opens = marks === "." && closers.endsWith(" '") && !isInQuote(line.slice(start, end - space.length - 1));
      start = opens ? end - space.length - 1 : end;
      breaks.push(start);
    }
  }
  while (proposed.length > 0) breaks.push(proposed.pop() as number);
  breaks.push(line.length);
  return breaks;
}

function proposeBreaks(line: string): number[] {
  const breaks: number[] = [];
  for (let start = 0; start < line.length; ) {
    let last = 0;
    for (const { index } of segmenter.segment(line.slice(start, start + windowLength))) {
      if (index > 0) breaks.push(start + index);
      last = index;
    }
    if (start + windowLength >= line.length) break;
    start += last || windowLength / 2;
  }
  return breaks;
}

/** Lower-cased text whose punctuation stands apart, as in CNN/Daily Mail. */
const isTokenised = (line: string): boolean => !/[A-Z]/.test(line) && / \.(?: |$)/.test(line) && !/[a-z], /.test(line);

/** Tokenised text opens and closes a quotation with the same lone apostrophe. */
const isInQuote = (sentence: string): boolean => (sentence.match(/(?<!\S)['`] /g)?.length ?? 0) % 2 === 1;

/** Scrapers lose the space between paragraphs ("in casa.Una donna"). Addresses, numbers and initials never had one. */
const isGlued = (before: string, after: string): boolean =>
  /^\p{Lu}\p{Ll}*[ ,'’]/u.test(after) && /(?:^|[ '’])\p{L}\p{Ll}{2,}$/u.test(before);

interface Candidate {
  before: string;
  marks: string;
  /** Whether a closing quote or bracket follows the marks. */
  closed: boolean;
  after: string;
  tokenised: boolean;
  /** Whether the line opens with a capital, so that its other sentences should. */
  cased: boolean;
}

function endsSentence(candidate: Candidate, language: Language): boolean {
  const { before, marks, closed, after, tokenised, cased } = candidate;
  if (/^["'’]?[,;:]/.test(after) || before.trim() === "" || /[([]$/.test(before)) return false;
  const word = findLastWord(before.trimEnd());
  const kind = findAbbreviation(word.toLowerCase(), tokenised ? "en" : language);
  const next = /[\p{L}\p{N}]/u.exec(after)?.[0] ?? "";
  const capital = next !== next.toLowerCase();
  const lower = next !== next.toUpperCase();
  const runsOn = cased && !before.endsWith(" ") && /^[^\p{L}\p{N}]*\p{Ll}+(?!\p{L})/u.test(after);
  if (marks === "!" && !closed && exclaimedName.test(before)) return opener.test(after);
  // An ellipsis, a quoted question ("Perché?" chiese) or a title (Mamma mia! torna) runs on into lower case.
  if (marks !== ".") return !lower || !(runsOn || closed || /[.…]/.test(marks) || /^[-–—]/.test(after));
  // A tokeniser leaves a stop attached only to what it knows to be an abbreviation.
  if (tokenised && !before.endsWith(" ")) return false;
  const initials = /^(?:\p{L}{1,2}\.)*\p{L}$/u.test(word) && !/^[èéàìòù]$/.test(word);
  if (closed) return tokenised || !lower || !(kind || initials);
  if (kind === "leading") return false;
  if (kind === "numbering" && /^\d/.test(after)) return false;
  if (tokenised) return true;
  if (kind && /^[IVX]{2,}\b/.test(after)) return false;
  const opens = opener.test(after) && !(surname.test(after) && (kind === "title" || word.length === 1));
  if (kind === "title") return capital && (opens || dated.test(before));
  if (kind === "trailing") return capital && (opens || !twoWords.test(before));
  // A letter before another belongs to a spaced abbreviation: "200 a. C.".
  if (initials) return capital && !/^\p{L}\./u.test(after) && (opens || label.test(before));
  if (listNumber.test(before) || (language === "de" && ordinal.test(before))) return false;
  if (!/^\p{L}\p{Ll}{1,4}$/u.test(word) || !before.endsWith(word)) return true;
  // No list has every abbreviation, so a short word is judged by its shape and its place.
  const isClipped = (language === "it" ? /[b-df-hj-np-tv-z]$/ : vowelless).test(word);
  if (runsOn) return !(isClipped || /^\p{Lu}.{1,3}$/u.test(word));
  if (opens || !/^\p{Lu}/u.test(after)) return true;
  // Italian writes acronyms as "Cnr". Elsewhere that shape is a title, as in "Cpt. Lee".
  const isTitle = vowelless.test(word) && /^\p{Lu}/u.test(word) && (language !== "it" || before.trim() === word);
  const isStub = article.test(before.slice(0, -word.length)) && (isClipped || shortened.test(word));
  return !(isTitle || isStub);
}

// After "U.S." or "J." a capital usually starts a name, unless the word is one that opens sentences.
const openers = `The An? It He She They We But In This That There These However When If
  Il L[aeo]? I Gli Un[oa]? Ma Per Nel Nell[ae]? Non Si È Poi Dopo Quest[aeio] Secondo Anche Ora Ecco Così Sono
  El L[oa]s En Pero Es Se Est[aeo] Según Después Por`;
const opener = new RegExp(String.raw`^\P{L}*(?:${openers.split(/\s+/).join("|")})[ '’]`, "u");
const surname = /^L[ao] \p{Lu}/u;
/** An article and a short word are no sentence: "La Rvma. Ríos". */
const article = /^\P{L}*(?:(?:Il|L[aoe]|I|Gli|El|L[oa]s|The) |L['’])$/u;
const twoWords = /^\s*(?:\S+ )?\S+$/;
const vowelless = /^[b-df-hj-np-tv-xz]+$/i;
const shortened = /^(?:\p{Lu}.{1,3}|.{1,3}[b-df-hj-np-tv-z])$/u;
const dated = /\d \p{L}+$/u;
const ordinal = /\b(?:[Aai]m|Im|[vz][ou]m|[Dd](?:e[mnrs]|as|ie)) \d{1,3}$/;
const exclaimedName = /\b(?:yahoo|wham|jeopardy|joomla|panic|yum|l['’]avanti)$/i;
// A lone letter that is no initial: "serie A", "30 m", "20 °C".
const label = /(?:\b(?:[Ss]eries?|vitamina?|piano|plan|girone|grupp?o|group|classe?) [A-Z]|\d [a-z]|° ?[CF])$/;
const listNumber = /^\s*\d{1,2}$/;

const isLowerAscii = (code: number): boolean => code >= 97 && code <= 122;

/** The letters, digits and inner stops that end the text. An elided article ("dell'art") is not part of them. */
function findLastWord(text: string): string {
  let start = text.length;
  while (start > 0 && (isLowerAscii(text.charCodeAt(start - 1)) || /[\p{L}\p{N}.]/u.test(text[start - 1]))) start--;
  // "Macy's." and "don't." end in a clitic, not an initial.
  return start === text.length - 1 && /['’][st]$/.test(text) ? "" : text.slice(start);
}
