/** Words in any script, with their accents, stemmed by language. */
import { stemmer as stemItalian } from "@orama/stemmers/italian";
import { stemmer as stemSpanish } from "@orama/stemmers/spanish";
import type { Language } from "../language.ts";
import { spaceWords } from "../scripts.ts";
import { stemLikeNltk } from "./porter.ts";
import { createTokenizer, type Tokenize } from "./tokens.ts";

// English keeps rouge-score's stemmer, so that the two dialects agree on text without accents.
const stemmers: Partial<Record<Language, { name: string; stem(word: string): string }>> = {
  it: { name: "snowball-it", stem: stemItalian },
  es: { name: "snowball-es", stem: stemSpanish },
  en: { name: "porter-nltk", stem: stemLikeNltk },
};

export const nameUnicodeStemmer = (language: Language): string => stemmers[language]?.name ?? "none";

const separators = /[^\p{L}\p{N}\p{M}]\p{M}*/gu;

const separateWords = (run: string): string => spaceWords(run.replace(separators, " "));

// Latin letters need no look-up, and leaving them out of the search makes it several times faster.
const prepare = (text: string): string =>
  text
    .toLowerCase()
    .normalize("NFC")
    .replace(/[\x80-\xdf\xf7\u0100-\uffff]+/g, separateWords);

/** No language has a longer word, and Snowball's time grows with the square of the length. */
const longestStemmed = 1000;

export function createUnicodeTokenizer(language: Language, stem: boolean): Tokenize {
  const stemmer = stem ? stemmers[language] : undefined;
  const stemWord = stemmer && ((word: string) => (word.length > longestStemmed ? word : stemmer.stem(word)));
  return createTokenizer({ prepare, wide: true, stem: stemWord });
}
