/** Whatever pairs the rows, the predictions themselves may show that they sum up other rows than their own. */
import { spaceWords } from "../../text/scripts.ts";
import { listNgrams } from "../../text/words.ts";
import { usualNames } from "../columns.ts";
import type { Side, Sides } from "./keys.ts";

/** A prediction's row, and that of a reference. */
export type Link = readonly [prediction: number, reference: number];

const mostSampled = 200;
/** Characters that are read of a text. */
const [longestPrediction, longestReference] = [1000, 10_000];
/** A shorter `source` may be a publisher's name. */
const shortestArticle = 100;
/** A text in more rows than this may be a paywall's notice. */
const mostInStory = 16;
/** A bigram in more stories than this tells nothing of any. */
const mostHolders = 2;
/** Chance seldom gives one row so many such bigrams, and over twice as many as any other. */
const leastShared = 3;
/** Nor does it make so many predictions stray with none between them that fits. */
const leastInStretch = 5;

const listBigrams = (text: string, length: number): string[] =>
  listNgrams(spaceWords(text.slice(0, length).toLowerCase()).match(/[\p{L}\p{N}]+/gu) ?? [], 2);

const listArticles = ({ rows }: Side, at: number): string[] =>
  usualNames.source.map((name) => rows[at].values[name]).filter((cell) => typeof cell === "string");

/** Rows with the same article are one story, and so are rows that have none and the same references. The first to be asked for names it. */
function openStories(references: Side): (row: number) => number {
  const stories = new Map<string, number[]>();
  function join(text: string, row: number): number | undefined {
    const key = text.slice(0, longestReference);
    const rows = stories.get(key) ?? [];
    if (rows.includes(row)) return rows[0];
    if (rows.length === mostInStory) return undefined;
    stories.set(key, [...rows, row]);
    return rows[0] ?? row;
  }
  return (row) => {
    const article = listArticles(references, row).join("\n");
    const byArticle = article.length >= shortestArticle ? join(article, row) : undefined;
    return byArticle ?? join(references.texts[row].join("\n"), row) ?? row;
  };
}

/** A prediction fits its own story, or lies nearest to another, or resembles none. */
interface Verdict {
  readonly link: Link;
  readonly fits: boolean;
  readonly nearest?: number;
  /** Whether it is so near that chance is ruled out. */
  readonly isSure?: boolean;
}

/** Compares each link's prediction with the rows that are `searched`. */
function weighLinks([predictions, references]: Sides, links: readonly Link[], searched: Iterable<number>): Verdict[] {
  const bigrams = links.map(([row]) => new Set(listBigrams(predictions.texts[row][0], longestPrediction)));
  const holders = new Map(bigrams.flatMap((all) => Array.from(all, (bigram) => [bigram, [] as number[]])));
  const findStory = openStories(references);
  for (const at of searched) {
    const [story, text] = [findStory(at), [...references.texts[at], ...listArticles(references, at)].join("\n")];
    for (const bigram of listBigrams(text, longestReference)) {
      const stories = holders.get(bigram);
      if (stories && stories.length <= mostHolders && !stories.includes(story)) stories.push(story);
    }
  }
  return links.map((link, at) => {
    const telling = Array.from(bigrams[at], (bigram) => holders.get(bigram) ?? []).filter(
      ({ length }) => length <= mostHolders,
    );
    const shared = Map.groupBy(telling.flat(), (each) => each);
    const [nearest = [], next = []] = [...shared.values()].sort((a, b) => b.length - a.length);
    const withOwn = shared.get(findStory(link[1]))?.length ?? 0;
    const fits = withOwn > 0 && 2 * withOwn >= nearest.length;
    if (fits || nearest.length <= Math.max(1, next.length)) return { link, fits };
    return { link, fits, nearest: nearest[0], isSure: nearest.length >= Math.max(leastShared, 2 * next.length + 1) };
  });
}

/** The stretches between the predictions that fit, in the order of one side. */
function listStretches(verdicts: readonly Verdict[], side: number): Verdict[][] {
  const stretches: Verdict[][] = [[]];
  for (const verdict of verdicts.toSorted((a, b) => a.link[side] - b.link[side])) {
    if (verdict.fits) stretches.push([]);
    else stretches[stretches.length - 1].push(verdict);
  }
  return stretches;
}

const countStories = (verdicts: readonly Verdict[]): number => new Set(verdicts.map(({ nearest }) => nearest)).size;

/** The first sure stray, if over a quarter are such. A poor system's summaries resemble no story, or all the same few. */
function findAmongMany(verdicts: readonly Verdict[], least: number): Verdict | undefined {
  const strays = verdicts.filter(({ isSure }) => isSure);
  const stories = countStories(strays);
  return stories >= least && 4 * stories > verdicts.length ? strays[0] : undefined;
}

export interface Stray {
  /** A prediction, and the other row that it sums up. */
  readonly link: Link;
  /** Whether others after it are as far from their rows, as when a line was lost or added. */
  readonly isSlip: boolean;
}

/** A prediction that sums up another row, if many do so: in the whole file, or in one stretch of either file. */
export function findStray(sides: Sides, partners: readonly (number | undefined)[]): Stray | undefined {
  const all = partners.flatMap((row, at): Link[] => (row === undefined ? [] : [[row, at]]));
  const links = all.filter((_, at) => at % Math.ceil(all.length / mostSampled) === 0);
  // Rows that are rightly paired show it without a look at the rest.
  const first = weighLinks(
    sides,
    links,
    links.map(([, own]) => own),
  );
  const isUnbroken = [0, 1].every((side) => listStretches(first, side).every(({ length }) => length < leastInStretch));
  if (isUnbroken && 3 * first.filter(({ fits }) => fits).length > 2 * links.length) return undefined;

  const verdicts = links.length === sides[1].rows.length ? first : weighLinks(sides, links, sides[1].rows.keys());
  const stretches = [0, 1].map((side) => listStretches(verdicts, side));
  const measureSlip = ({ link, nearest }: Verdict, side: number): number =>
    ([partners[nearest as number], nearest][side] ?? Number.NaN) - link[side];
  const slip = stretches
    .flatMap((each, side) =>
      each.flatMap((stretch) => [...Map.groupBy(stretch, (verdict) => measureSlip(verdict, side))]),
    )
    .find(([distance, slipped]) => !Number.isNaN(distance) && countStories(slipped) >= leastInStretch)?.[1][0];
  const stray =
    slip ??
    findAmongMany(verdicts, Math.max(3, verdicts.filter(({ fits }) => fits).length + 1)) ??
    stretches
      .flat()
      .map((stretch) => findAmongMany(stretch, leastInStretch))
      .find(Boolean);
  return stray && { link: [stray.link[0], stray.nearest as number], isSlip: stray === slip };
}
