/** A prompt may hold other articles of the test set beside its own: solved examples before it, or related ones anywhere. */
import { cutOpening, removeTemplate, seekEnds } from "./copies.ts";

const countIn = (text: string, part: string): number => text.split(part).length;

/** Gives the folded prompts without their solved examples, or nothing if they do not show which article is their own. */
export function isolateArticles(
  prompts: readonly string[],
  articles: readonly string[],
  summaryOf: (article: number) => string,
): readonly string[] | undefined {
  const seek = seekEnds(articles, [cutOpening]);
  const holdsSeveral = (texts: readonly string[], test: (held: string[], prompt: string) => boolean): boolean => {
    const sample = texts.filter(Boolean).slice(0, 50);
    const passed = sample.filter((prompt) => {
      const held = [...seek(prompt).keys()];
      return held.length > 1 && test(held, prompt);
    });
    return 2 * passed.length > sample.length;
  };
  if (!holdsSeveral(prompts, () => true)) return prompts;
  // An example that every prompt has is part of the template, wherever it stands.
  const bare = removeTemplate(prompts);
  function isSolved([first]: string[], prompt: string): boolean {
    const summary = cutOpening(summaryOf(articles.indexOf(first)));
    return summary !== "" && countIn(prompt, summary) > countIn(first, summary);
  }
  if (holdsSeveral(bare, isSolved)) return bare.map((prompt) => prompt.slice(Math.max(0, ...seek(prompt).values())));
  const areWhole = (held: string[], prompt: string): boolean => held.filter((each) => prompt.includes(each)).length > 1;
  if (holdsSeveral(bare, areWhole)) return undefined;
  return holdsSeveral(bare, () => true) ? prompts : bare;
}
