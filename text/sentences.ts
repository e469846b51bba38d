/**
 * Sentence splitting: Unicode's boundaries from Intl.Segmenter, with every full stop, question mark and exclamation
 * mark before a space judged again by rules for news text. Only white space between sentences is lost.
 */
import { abbreviations } from "./abbreviations.ts";
import type { Language } from "./language.ts";

// The sentence rules are the same for every locale that we support; naming one keeps the machine's own out.
const segmenter = new Intl.Segmenter("en", { granularity: "sentence" });

// Each step of the segmenter's iterator costs the length of its input, so it gets bounded windows.
const windowLength = 1024;

// End marks, then closing quotes and brackets: attached, or set apart as a tokeniser leaves them.
const ending = /(?<![.!?…])([.!?…]+)((?:["'”’»)\]]| (?:''|['”»)\]]|-rrb-|-rsb-|[.!?]+)(?=\s|$))*)(\s*)/g;

export function splitSentences(text: string, language: Language): string[] {
  const sentences: string[] = [];
  for (const line of text.split(/[\n\r\u2028\u2029]+/)) {
    let start = 0;
    for (const end of [...findBreaks(line, language), line.length]) {
      const sentence = line.slice(start, end).trim();
      if (sentence) sentences.push(sentence);
      start = end;
    }
  }
  return sentences;
}

function findBreaks(line: string, language: Language): number[] {
  const breaks = proposeBreaks(line);
  const tokenised = isTokenised(line);
  let start = 0;
  for (const match of line.matchAll(ending)) {
    const [whole, marks, closers, space] = match;
    const end = match.index + whole.length;
    const glued = space === "" && breaks.has(end);
    for (let at = match.index; at <= end; at++) breaks.delete(at);
    if (end === line.length || (space === "" && !glued)) continue;
    const before = line.slice(Math.max(start, match.index - 24), match.index);
    const after = line.slice(end, end + 12);
    // "?id=Abc" inside an address has no space either, but no capitalised word follows it.
    if (glued && !/^\p{Lu}[\p{Ll}' ]/u.test(after)) continue;
    if (endsSentence({ before, marks, closed: closers !== "", after, tokenised }, language)) {
      breaks.add(end);
      start = end;
    }
  }
  return [...breaks].sort((a, b) => a - b);
}

function proposeBreaks(line: string): Set<number> {
  const breaks = new Set<number>();
  for (let start = 0; start < line.length; ) {
    let last = 0;
    for (const { index } of segmenter.segment(line.slice(start, start + windowLength))) {
      if (index > 0) breaks.add(start + index);
      last = index;
    }
    if (start + windowLength >= line.length) break;
    start += last || windowLength / 2;
  }
  return breaks;
}

/** Lower-cased text whose punctuation stands apart, as in CNN/Daily Mail. */
const isTokenised = (line: string): boolean => / \.(?: |$)/.test(line) && !/[A-Z]|[a-z], /.test(line);

interface Candidate {
  before: string;
  marks: string;
  /** Whether a closing quote or bracket follows the marks. */
  closed: boolean;
  after: string;
  tokenised: boolean;
}

function endsSentence({ before, marks, closed, after, tokenised }: Candidate, language: Language): boolean {
  if (/^[,;:]/.test(after) || before.trim() === "" || /[([]$/.test(before)) return false;
  const next = /[\p{L}\p{N}]/u.exec(after)?.[0] ?? "";
  const capital = next !== next.toLowerCase();
  const lower = next !== next.toUpperCase();
  // An ellipsis, or a quoted question ("Perché?" chiese), runs on into lower case.
  if (marks !== ".") return !lower || !(closed || /[.…]/.test(marks) || /^[-–—]/.test(after));
  // A tokeniser leaves a stop attached only to what it knows to be an abbreviation.
  if (tokenised && !before.endsWith(" ")) return false;
  if (closed) return true;

  const word = findLastWord(before.trimEnd());
  const digit = /^\d/.test(after);
  switch (abbreviations[tokenised ? "en" : language].get(word.toLowerCase())) {
    case "leading":
      return false;
    case "numbering":
      return !digit;
    case "trailing":
      return capital || tokenised;
  }
  if (tokenised) return true;
  if (/^\d{1,2}$/.test(before)) return false; // the number of a list item
  if (/^\p{L}$/u.test(word)) return endsAfterLetter(before, word, capital);
  if (/^(?:\p{L}{1,2}\.)+\p{L}$/u.test(word)) return capital && opener.test(after);
  return true;
}

// After "U.S." or "S.p.A." a capital is usually a name, unless the word is one that opens sentences.
const opener =
  /^\P{L}*(?:The|An?|It|He|She|They|We|But|In|This|That|Il|Lo|L[ae]|L|I|Gli|Un[oa]?|Ma|Per|Nel|Non|Si|El|L[oa]s|En|Pero)\b/u;

/** A lone letter is an initial, except for a word ("è"), a label ("serie A") or a unit ("30 m"). */
function endsAfterLetter(before: string, letter: string, capital: boolean): boolean {
  if (/[èéàìòù]/.test(letter)) return true;
  return (
    capital &&
    (/\b(?:serie|series|vitamina?|piano|plan|girone|grupp?o|group) .$/i.test(before) ||
      (/\d ?°?[a-zCF]$/.test(before) && /\d[ °]/.test(before.slice(-4))))
  );
}

/** The letters, digits and inner stops that end the text. An elided article ("dell'art") is not part of them. */
function findLastWord(text: string): string {
  let start = text.length;
  while (start > 0 && /[\p{L}\p{N}.]/u.test(text[start - 1])) start--;
  // "Macy's." and "don't." end in a clitic, not an initial.
  return start === text.length - 1 && /['’][st]$/.test(text) ? "" : text.slice(start);
}
