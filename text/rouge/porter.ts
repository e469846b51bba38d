/** Porter's stemmer (1980) in the two variants that ROUGE tools use: NLTK's default mode, and ROUGE-1.5.5's. */

type Rule = readonly [suffix: string, replacement: string];

/** Reads "suffix>replacement" pairs into lists by last letter, longest suffix first. */
function parseRules(text: string): Map<string, Rule[]> {
  const rules = text.split(/\s+/).map((rule): Rule => [rule.split(">")[0], rule.split(">")[1] ?? ""]);
  rules.sort((a, b) => b[0].length - a[0].length);
  return Map.groupBy(rules, ([suffix]) => suffix[suffix.length - 1]);
}

const step2 = `ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e ousli>ous
  ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble`;
const step3 = parseRules("icate>ic ative alize>al iciti>ic ical>ic ful ness");
const step4 = "al ance ence er ic able ible ant ement ou ism ate iti ous ive ize";

const nltkStep2 = parseRules(`${step2} fulli>ful`);
const nltkStep4 = parseRules(`${step4} ment ent`);
const perlStep2 = parseRules(`${step2} logi>log`);
const perlStep4 = parseRules(step4);
const ment = parseRules("ment");
const ent = parseRules("ent");

const nltkIrregulars = new Map([
  ...Object.entries({ skies: "sky", dying: "die", lying: "lie", tying: "tie" }),
  ...["inning", "outing", "canning"].flatMap((word) => [[word, word] as const, [`${word}s`, word] as const]),
  ...["sky", "news", "howe", "proceed", "exceed", "succeed"].map((word) => [word, word] as const),
]);

/** What `nltk.stem.PorterStemmer()` gives for a lower-case word of three letters or more. */
export function stemLikeNltk(original: string): string {
  const irregular = nltkIrregulars.get(original);
  if (irregular) return irregular;
  if (/^.ie[sd]$/.test(original)) return original.slice(0, -1);
  let word = stripPlural(original);
  word = word.endsWith("ied") ? word.slice(0, word.length === 4 ? -1 : -2) : stripTense(word, true);
  if (word.endsWith("y") && word.length > 2 && !isVowel(word, word.length - 2)) word = `${word.slice(0, -1)}i`;
  if (word.endsWith("alli") && measure(word, word.length - 4) > 0) word = word.slice(0, -2);
  if (word.endsWith("logi") && measure(word, word.length - 3) > 0) word = word.slice(0, -1);
  word = replaceSuffix(replaceSuffix(word, nltkStep2, 0), step3, 0);
  word = word.endsWith("ion") ? stripIon(word) : replaceSuffix(word, nltkStep4, 1);
  return tidyEnding(word, true);
}

/** What ROUGE-1.5.5's `stem` gives. Its fourth step can strip three suffixes in a row. */
export function stemLikePerl(original: string): string {
  let word = stripTense(stripPlural(original), false);
  if (word.endsWith("y") && hasVowel(word, word.length - 1)) word = `${word.slice(0, -1)}i`;
  word = replaceSuffix(replaceSuffix(word, perlStep2, 0), step3, 0);
  word = replaceSuffix(replaceSuffix(word, perlStep4, 1), ment, 1);
  word = word.endsWith("ion") ? stripIon(word) : replaceSuffix(word, ent, 1);
  return tidyEnding(word, false);
}

function stripPlural(word: string): string {
  if (!word.endsWith("s") || word.endsWith("ss")) return word;
  return word.slice(0, word.endsWith("sses") || word.endsWith("ies") ? -2 : -1);
}

function stripTense(word: string, nltk: boolean): string {
  if (word.endsWith("eed")) return measure(word, word.length - 3) > 0 ? word.slice(0, -1) : word;
  const end = word.length - (word.endsWith("ed") ? 2 : word.endsWith("ing") ? 3 : 0);
  if (end === word.length || !hasVowel(word, end)) return word;
  const stem = word.slice(0, end);
  if (/(?:at|bl|iz)$/.test(stem)) return `${stem}e`;
  const last = stem[end - 1];
  if (last === stem[end - 2] && !isVowel(stem, end - 1) && (nltk || last !== "y")) {
    return "lsz".includes(last) ? stem : stem.slice(0, -1);
  }
  return isShort(stem, end, nltk) ? `${stem}e` : stem;
}

const stripIon = (word: string): string =>
  /[st]ion$/.test(word) && measure(word, word.length - 3) > 1 ? word.slice(0, -3) : word;

function tidyEnding(word: string, nltk: boolean): string {
  const last = word.length - 1;
  const stem = word[last] === "e" && measure(word, last) > 0 && !isShort(word, last, nltk) ? word.slice(0, last) : word;
  return stem.endsWith("ll") && measure(stem, stem.length) > 1 ? stem.slice(0, -1) : stem;
}

/** Applies the rule of the longest suffix, if what precedes it has a measure above `least`. */
function replaceSuffix(word: string, rules: Map<string, Rule[]>, least: number): string {
  for (const [suffix, replacement] of rules.get(word[word.length - 1]) ?? []) {
    if (!word.endsWith(suffix)) continue;
    const end = word.length - suffix.length;
    return measure(word, end) > least ? word.slice(0, end) + replacement : word;
  }
  return word;
}

const isPlainVowel = (letter: string): boolean =>
  letter === "a" || letter === "e" || letter === "i" || letter === "o" || letter === "u";

/** A "y" is a vowel after a consonant, so the letters of a run of them alternate. */
function isVowel(word: string, at: number): boolean {
  let before = at;
  while (word[before] === "y") before--;
  const vowel = before < 0 || isPlainVowel(word[before]);
  return (at - before) % 2 === 0 ? vowel : !vowel;
}

function hasVowel(word: string, end: number): boolean {
  for (let at = 0; at < end; at++) if (isVowel(word, at)) return true;
  return false;
}

/** Porter's m: how often a consonant follows a vowel before `end`. No rule looks past 2. */
function measure(word: string, end: number): number {
  let count = 0;
  let afterVowel = false;
  for (let at = 0; at < end && count < 2; at++) {
    const vowel = isVowel(word, at);
    if (afterVowel && !vowel) count++;
    afterVowel = vowel;
  }
  return count;
}

/** Whether the word up to `end` is one short syllable, as "hop" is. NLTK also counts "ow" and the like. */
function isShort(word: string, end: number, nltk: boolean): boolean {
  if (measure(word, end) !== 1 || isVowel(word, end - 1) || !isVowel(word, end - 2)) return false;
  return end === 2 ? nltk : !isVowel(word, end - 3) && !"wxy".includes(word[end - 1]);
}
