/** Takes a text apart into sentences and puts it together again, with its paragraphs. */
import type { Language } from "./language.ts";
import { splitSentences } from "./sentences.ts";

/** Lines of sentences, and the breaks that stand between the lines. */
export interface Outline {
  readonly lines: readonly (readonly string[])[];
  readonly breaks: readonly string[];
}

const lineBreaks = /[\n\r\u2028\u2029]+/g;

export function outlineText(text: string, language: Language): Outline {
  return {
    lines: text.split(lineBreaks).map((line) => splitSentences(line, language)),
    breaks: text.match(lineBreaks) ?? [],
  };
}

/** The text with each sentence replaced. */
export function restoreText({ lines, breaks }: Outline, replace: (sentence: string) => string): string {
  return lines.map((line, at) => line.map(replace).filter(Boolean).join(" ") + (breaks[at] ?? "")).join("");
}
