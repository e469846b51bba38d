/** What a language model is asked, as the turns of a chat, and what it answers. It is the same for local and served ones. */
import { InputError } from "../../schemas/errors.ts";

export interface Turn {
  readonly role: "user" | "assistant";
  readonly content: string;
}

/** A solved example, which goes before the question as two earlier turns. */
export interface Shot {
  readonly source: string;
  readonly target: string;
}

export interface Question {
  /** The user's turn is these with the article between them. They are never cut. */
  readonly instruction: readonly string[];
  /** The article. It is cut at its end if the prompt is too long. */
  readonly source: string;
  readonly shots?: readonly Shot[];
  /** Names the row in errors. */
  readonly id?: string;
}

export const endings = ["whole", "cut", "empty", "refused"] as const;

export interface Answer {
  /** Without the model's thinking. */
  readonly text: string;
  /** `cut` is an answer that the limit on tokens ended, and not the model. */
  readonly ending: (typeof endings)[number];
  /** How many were generated; null if a server does not say. */
  readonly tokens: number | null;
  readonly isSourceCut: boolean;
  /** As a server named it. */
  readonly model?: string;
}

/** The longest answer, in tokens, unless the user or the model's folder says otherwise. */
export const ANSWER_TOKENS = 256;

const PLACEHOLDER = "{source}";

/** Kept answers are found by their prompt, so a change here makes users pay for them again. */
const DEFAULT_PROMPTS: Readonly<Record<string, string | undefined>> = {
  it: "Articolo:\n{source}\n\nRiassumi l'articolo in italiano, in una o due frasi. Scrivi soltanto il riassunto.",
  es: "Artículo:\n{source}\n\nResume el artículo en español, en una o dos frases. Escribe solo el resumen.",
  en: "Article:\n{source}\n\nSummarize the article in English, in two or three sentences. Write only the summary.",
};
const ANY_LANGUAGE =
  "Article:\n{source}\n\nSummarize the article in its own language, in one or two sentences. Write only the summary.";

/** The user's prompt, or else the default for a language such as `it` or `it_IT`. */
export function choosePrompt(prompt: string | null | undefined, language: string): string {
  return prompt ?? DEFAULT_PROMPTS[language.split(/[_-]/)[0]] ?? ANY_LANGUAGE;
}

/** A prompt as a question's `instruction`. */
export function splitPrompt(prompt: string): string[] {
  if (prompt.includes(PLACEHOLDER)) return prompt.split(PLACEHOLDER);
  throw new InputError({
    message: `The prompt ${JSON.stringify(prompt)} has no place for the article. Write ${PLACEHOLDER} where it goes.`,
  });
}

/** The shots' articles, and then the question's own. */
export const listSources = ({ shots = [], source }: Question): string[] => [
  ...shots.map((shot) => shot.source),
  source,
];

/** `sources` stand for those of `listSources`, when they have been cut. */
export function listTurns(question: Question, sources = listSources(question)): Turn[] {
  return sources.flatMap((source, at): Turn[] => {
    const [asked, shot] = [{ role: "user", content: question.instruction.join(source) } as const, question.shots?.[at]];
    return shot ? [asked, { role: "assistant", content: shot.target }] : [asked];
  });
}

/** The length at which to cut every one of `lengths`, so that they add up to at most `room`. The longest lose first. */
export function shareRoom(lengths: readonly number[], room: number): number {
  let left = room;
  for (const [at, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - at));
    if (length > share) return share;
    left -= length;
  }
  return Infinity;
}

export const THINKING = { open: "<think>", close: "</think>" };

/** What follows the thinking. An answer that was cut while the model was still thinking is empty. */
export function dropThinking(text: string): string {
  return (text.split(THINKING.close).at(-1) as string).split(THINKING.open)[0].trim();
}

export const judgeEnding = (text: string, isCut: boolean): Answer["ending"] =>
  isCut ? "cut" : text === "" ? "empty" : "whole";
