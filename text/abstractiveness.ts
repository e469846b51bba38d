/** The test by which Landro et al. kept copied summaries out of Fanpage. */
import type { Language } from "./language.ts";
import { Comparison } from "./rouge/comparison.ts";
import { stemLikeNltk } from "./rouge/porter.ts";
import { createTokenizer, findStart, tokenizeSentences } from "./rouge/tokens.ts";
import { splitSentences } from "./sentences.ts";

const asciiPunctuation = /[!-/:-@[-`{-~]/g;

// rouge-score's reading, whatever the language, after the authors' deletion: "l'uomo" is "luomo", "l’uomo" two words.
const tokenize = createTokenizer({
  prepare: (text) => text.replace(asciiPunctuation, "").toLowerCase(),
  stem: stemLikeNltk,
});

/** The summary's sentence with the highest ROUGE-L precision against the article; the first, if several tie. */
export function mostCopiedSentence(
  source: string,
  target: string,
  language: Language,
): { precision: number; sentence: string } {
  const sentences = splitSentences(target, language);
  const summary = tokenizeSentences(sentences, tokenize);
  const article = tokenize(source);
  let most = { precision: 0, sentence: sentences[0] ?? "" };
  new Comparison(summary, article).measureSentenceLcs(0, article.ids.length).forEach((shared, line) => {
    const precision = shared / (summary.ends[line] - findStart(summary, line) || 1);
    if (precision > most.precision) most = { precision, sentence: sentences[line] };
  });
  return most;
}
