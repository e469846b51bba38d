/** A prompt may hold other articles of the test set beside its own: solved examples before it, or related ones anywhere. */
import { cutOpening, measureShare, seekEnds } from "./copies.ts";

/** A folded text of each row, and a way to get the summary beside it. */
interface Summarized {
  readonly texts: readonly string[];
  summaryOf(row: number): string;
}

const countIn = (text: string, part: string): number => text.split(part).length;

/** A teaser has under some 240 letters of either end of its article. */
const isTeaser = (article: string, prompt: string): boolean =>
  [article.slice(0, 300), article.slice(-300)].every((end) => measureShare(end, prompt) < 0.8);

/** For each row whose prompt holds several articles, those that may be its own. */
export function findOwnArticles(prompts: Summarized, articles: Summarized): Map<number, string[]> {
  const rowOf = new Map(articles.texts.map((text, row) => [text, row]));
  const seek = seekEnds(articles.texts);
  const places = prompts.texts.map((prompt) => (rowOf.has(prompt) ? new Map([[prompt, 0]]) : seek(prompt)));
  // What one article quotes of another is no second article.
  const held = places.map((found, row) =>
    [...found.keys()].filter((article) => {
      const end = cutOpening(prompts.texts[row].slice(found.get(article)));
      return !found.keys().some((other) => other !== article && other.includes(end));
    }),
  );
  const several = [...held.keys()].filter((row) => held[row].length > 1);
  const without = (row: number, isOther: (article: string, row: number) => boolean): string[] => {
    const left = held[row].length > 1 ? held[row].filter((article) => !isOther(article, row)) : [];
    return left.length > 0 ? left : held[row];
  };
  function ruleOut(isOther: (article: string, row: number) => boolean): void {
    for (const row of several) held[row] = without(row, isOther);
  }

  const uses = Map.groupBy(held.flat(), (article) => article);
  // A solved example has its summary before the last article.
  ruleOut((article, row) => {
    const [place, last] = [places[row].get(article), Math.max(...places[row].values())];
    const summary = cutOpening(articles.summaryOf(rowOf.get(article) as number));
    const before = prompts.texts[row].slice(0, last);
    return place !== last && summary !== "" && countIn(before, summary) > countIn(article, summary);
  });
  // An example that most prompts have is part of the template, wherever it stands.
  ruleOut((article) => 2 * (uses.get(article)?.length ?? 0) > held.length);

  // What looks like a teaser is the row's own article, cut short, if the predictions are about it.
  const longer = several.map((row) => without(row, (article) => isTeaser(article, prompts.texts[row])));
  const leanings = several.map((row, at) => {
    if (longer[at].length === held[row].length) return 0;
    const prediction = prompts.summaryOf(row);
    const [ofAny, ofLonger] = [held[row], longer[at]].map((some) =>
      Math.max(...some.map((article) => measureShare(prediction, article))),
    );
    return ofAny > ofLonger ? -1 : Math.sign(ofLonger);
  });
  if (leanings.reduce((sum, each) => sum + each, 0) >= 0)
    for (const [at, row] of several.entries()) held[row] = longer[at];

  const taken = new Set(held.filter(({ length }) => length === 1).flat());
  ruleOut((article) => taken.has(article));
  return new Map(several.map((row) => [row, held[row]]));
}
