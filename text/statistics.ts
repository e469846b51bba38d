/** Measures of a pair: Landro et al.'s counts, novel n-grams, and Grusky et al.'s (2018) extractive fragments. */
import { beyondPlainLatin, plainLatinCodes } from "./codes.ts";
import type { Language } from "./language.ts";
import { mix } from "./random.ts";
import { mapLetters } from "./rouge/tokens.ts";
import { spaceWords } from "./scripts.ts";
import { splitSentences } from "./sentences.ts";
import { stripSpecialTokens } from "./special-tokens.ts";
import { endsWord, fillSlot, findSlot, findWords, found, isDropped, type WordCounts } from "./word-hashes.ts";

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

const wordLetters = mapLetters({
  wide: true,
  letters: new Map(plainLatinCodes.map((code) => [code, readLetter(code)])),
});

/** Finds a text's `words`, adds them to `counts`, and says how many they are. */
export function countWords(text: string, counts?: WordCounts): number {
  const count = findWords(
    beyondPlainLatin.test(text) ? removePunctuation(text) : stripSpecialTokens(text),
    wordLetters,
  );
  counts?.addFound(count);
  return count;
}

/** Room for the usual summary's words or n-grams. It stays in the processor's nearest cache. */
const fewSlots = new Int32Array(4 << 9);

/** An empty table for so many entries of four numbers, valid until the next call. */
function clearSlots(count: number): Int32Array {
  return 8 * count < fewSlots.length ? fewSlots.fill(0) : new Int32Array(16 << (31 - Math.clz32(count)));
}

/** The counts that a pair's words are added to. */
export type Vocabularies = Readonly<Record<"source" | "target", WordCounts>>;

/** Numbers the summary's distinct words from 1, and gives both texts by those numbers, with 0 for any other word. */
function numberWords(source: string, target: string, vocabularies?: Vocabularies) {
  const summary = new Array<number>(countWords(target, vocabularies?.target));
  const slots = clearSlots(summary.length);
  let distinct = 0;
  for (let word = 0; word < summary.length; word++) {
    const slot = findSlot(slots, found, 4 * word);
    if (slots[slot + 2] === 0) fillSlot(slots, slot, found, 4 * word, ++distinct);
    summary[word] = slots[slot + 3];
  }
  const article = new Array<number>(countWords(source, vocabularies?.source));
  const articleWords = found;
  for (let word = 0; word < article.length; word++) article[word] = slots[findSlot(slots, articleWords, 4 * word) + 3];
  return { summary, article, distinct };
}

const gram = new Int32Array(3);

/** For n of 1, 2 and 3. `copied` says how many of the words from each place on stand in the article. */
function shareNovel(summary: readonly number[], copied: readonly number[]): (number | null)[] {
  const slots = clearSlots(3 * summary.length);
  const all = [0, 0, 0];
  const novel = [0, 0, 0];
  for (let start = 0; start < summary.length; start++) {
    // An n-gram is the slot of its first n - 1 words, and its last word.
    for (let n = 0, slot = -1; n < 3 && start + n < summary.length; n++) {
      gram[0] = mix(Math.imul(slot, 0x9e3779b1) + summary[start + n]);
      gram[1] = slot;
      gram[2] = summary[start + n];
      slot = findSlot(slots, gram, 0);
      if (slots[slot + 2] !== 0) continue;
      fillSlot(slots, slot, gram, 0, 0);
      all[n]++;
      if (copied[start] <= n) novel[n]++;
    }
  }
  return all.map((count, n) => (count > 0 ? novel[n] / count : null));
}

export function measurePair(
  source: string,
  target: string,
  language: Language,
  vocabularies?: Vocabularies,
): PairMeasures {
  const { summary, article, distinct } = numberWords(source, target, vocabularies);
  // Each word's first place in the article, and each place's next with the same word. The chains end at -1.
  const firsts = new Array<number>(distinct + 1).fill(-1);
  const nexts = new Array<number>(article.length);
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
  const [novel1, novel2, novel3] = shareNovel(summary, copied);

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
    novel1,
    novel2,
    novel3,
    coverage: perWord(covered),
    density: perWord(squares),
    compression: perWord(article.length),
  };
}
