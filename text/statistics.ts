/** Measures of a pair: Landro et al.'s counts, novel n-grams, and Grusky et al.'s (2018) extractive fragments. */
import { beyondPlainLatin, plainLatinCodes } from "./codes.ts";
import type { Language } from "./language.ts";
import { endsWord, isDropped, mapLetters, numberWords, Vocabulary } from "./rouge/tokens.ts";
import { spaceWords } from "./scripts.ts";
import { splitSentences } from "./sentences.ts";
import { stripSpecialTokens } from "./special-tokens.ts";

export interface PairMeasures {
  sourceWords: number;
  targetWords: number;
  sourceSentences: number;
  targetSentences: number;
  /** The share of the summary's distinct n-grams that the article lacks; null if it has none. */
  novel1: number | null;
  novel2: number | null;
  novel3: number | null;
  /** The share of the summary's words that lie in a fragment shared with the article. */
  coverage: number;
  /** The mean length of the fragment that a summary word lies in. */
  density: number;
  /** Article words for each summary word. This and the two above are 0 for a summary without words. */
  compression: number;
}

// All that is in ASCII but not a letter, a digit or white space goes, as with Python's string.punctuation.
const removePunctuation = (text: string): string =>
  stripSpecialTokens(text)
    .toLowerCase()
    // biome-ignore lint/suspicious/noControlCharactersInRegex: they are no part of a word
    .replace(/[\0-\x08\x0e-\x1f!-/:-@[-`{-\x7f]+/g, "")
    .replace(/[\x80-\xbf\u0100-\uffff]+/g, (run) => spaceWords(run.replace(/\p{P}/gu, "").replace(/\s/g, " ")));

/** Lower-cases, deletes punctuation and splits at white space, so "L'uomo" gives "luomo". No special token counts. */
export const words = (text: string): string[] => removePunctuation(text).match(/\S+/g) ?? [];

/** In plain Latin text each character's fate is its own, so the tokenizer's table does the work of `removePunctuation`. */
function readLetter(code: number): number {
  const left = removePunctuation(`a${String.fromCharCode(code)}a`).slice(1, -1);
  return left === "" ? isDropped : /\s/.test(left) ? endsWord : left.charCodeAt(0);
}

const wordRules = {
  prepare: (text: string) => (beyondPlainLatin.test(text) ? removePunctuation(text) : stripSpecialTokens(text)),
  wide: true,
  letters: new Map(plainLatinCodes.map((code) => [code, readLetter(code)])),
};
const wordLetters = mapLetters(wordRules);

/** Distinct `words`, known by their hashes. */
export class WordSet extends Vocabulary {
  add(text: string): void {
    this.scan(wordRules.prepare(text), wordLetters);
  }
}

export function measurePair(source: string, target: string, language: Language): PairMeasures {
  const { prepare } = wordRules;
  const { knownIds: summary, otherIds: article, distinct } = numberWords(prepare(target), prepare(source), wordLetters);
  // Each word's first place in the article, and each place's next with the same word. The chains end at -1.
  const [firsts, nexts] = [new Array<number>(distinct + 1).fill(-1), new Array<number>(article.length)];
  for (let at = article.length - 1; at >= 0; at--) {
    nexts[at] = firsts[article[at]];
    firsts[article[at]] = at;
  }

  const measureRun = (start: number, place: number, limit: number): number => {
    let run = 0;
    while (run < limit && start + run < summary.length && summary[start + run] === article[place + run]) run++;
    return run;
  };

  const copied = summary.map((id, start) => {
    let longest = 0;
    for (let place = firsts[id]; place >= 0 && longest < 3; place = nexts[place])
      longest = Math.max(longest, measureRun(start, place, 3));
    return longest;
  });
  const shareNovel = (n: number): number | null => {
    const all = new Set<number>();
    let novel = 0;
    for (let start = 0; start + n <= summary.length; start++) {
      let gram = 0;
      for (let at = start; at < start + n; at++) gram = gram * distinct + summary[at] - 1;
      const known = all.size;
      if (all.add(gram).size > known && copied[start] < n) novel++;
    }
    return all.size > 0 ? novel / all.size : null;
  };

  let covered = 0;
  let squares = 0;
  for (let start = 0; start < summary.length; ) {
    let longest = 0;
    let resume = 0;
    for (let place = firsts[summary[start]]; place >= 0; place = nexts[place]) {
      // Grusky et al.'s scan resumes after each match, so it misses one that starts inside another.
      if (place < resume) continue;
      const run = measureRun(start, place, summary.length);
      longest = Math.max(longest, run);
      resume = place + run;
    }
    covered += longest;
    squares += longest ** 2;
    start += Math.max(longest, 1);
  }

  const perWord = (total: number): number => (summary.length > 0 ? total / summary.length : 0);
  return {
    sourceWords: article.length,
    targetWords: summary.length,
    sourceSentences: splitSentences(stripSpecialTokens(source), language).length,
    targetSentences: splitSentences(stripSpecialTokens(target), language).length,
    novel1: shareNovel(1),
    novel2: shareNovel(2),
    novel3: shareNovel(3),
    coverage: perWord(covered),
    density: perWord(squares),
    compression: perWord(article.length),
  };
}
