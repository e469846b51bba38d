/** A summary's sentences, as ROUGE-Lsum and the oracles see them. */
import type { Language } from "./language.ts";
import { splitSentences } from "./sentences.ts";

/** A summary with line breaks has a sentence a line. In any other, the splitter finds them. */
export function summaryLines(summary: string, language: Language): string[] {
  return summary.includes("\n") ? summary.split("\n") : splitSentences(summary, language);
}
