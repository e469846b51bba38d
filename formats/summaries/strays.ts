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
/** A bigram in more references than this tells nothing of a story. */
const mostHolders = 2;
/** Chance seldom gives one row so many such bigrams, and over twice as many as any other. */
const leastShared = 3;
/** Nor does it make so many predictions stray with none between them that fits. */
const leastInStretch = 5;

const listBigrams = (text: string, length: number): string[] =>
  listNgrams(spaceWords(text.slice(0, length).toLowerCase()).match(/[\p{L}\p{N}]+/gu) ?? [], 2);

function readStory({ rows, texts }: Side, at: number): string {
  const articles = usualNames.source.map((name) => rows[at].values[name]).filter((cell) => typeof cell === "string");
  return [...texts[at], ...articles].join("\n");
}

/** A prediction fits its own row, lies far nearer to the row of this number, or resembles none. */
type Verdict = "fits" | number | undefined;

/** Compares each link's prediction with the rows that are `searched`. */
function weighLinks([predictions, references]: Sides, links: readonly Link[], searched: Iterable<number>): Verdict[] {
  const bigrams = links.map(([row]) => new Set(listBigrams(predictions.texts[row][0], longestPrediction)));
  const holders = new Map(bigrams.flatMap((all) => Array.from(all, (bigram) => [bigram, [] as number[]])));
  for (const at of searched) {
    for (const bigram of listBigrams(readStory(references, at), longestReference)) {
      const rows = holders.get(bigram);
      if (rows && rows.length <= mostHolders && rows.at(-1) !== at) rows.push(at);
    }
  }
  return links.map(([, own], at) => {
    const telling = Array.from(bigrams[at], (bigram) => holders.get(bigram) ?? []).filter(
      ({ length }) => length <= mostHolders,
    );
    const shared = Map.groupBy(telling.flat(), (each) => each);
    const [nearest = [], next = []] = [...shared.values()].sort((a, b) => b.length - a.length);
    const withOwn = shared.get(own)?.length ?? 0;
    if (withOwn > 0 && 2 * withOwn >= nearest.length) return "fits";
    return nearest.length >= Math.max(leastShared, 2 * next.length + 1) ? nearest[0] : undefined;
  });
}

/** The stretches between the predictions that fit, each as its places. */
function listStretches(verdicts: readonly Verdict[]): number[][] {
  const stretches: number[][] = [[]];
  for (const [at, verdict] of verdicts.entries()) {
    if (verdict === "fits") stretches.push([]);
    else stretches[stretches.length - 1].push(at);
  }
  return stretches;
}

/**
 * A prediction and the other row that it sums up, if many are so: in the whole file, or in one stretch, as after a lost line. A poor
 * system's summaries resemble no row, or all the same few.
 */
export function findStray(sides: Sides, partners: readonly (number | undefined)[]): Link | undefined {
  const all = partners.flatMap((row, at): Link[] => (row === undefined ? [] : [[row, at]]));
  const links = all.filter((_, at) => at % Math.ceil(all.length / mostSampled) === 0);
  // Rows that are rightly paired show it without a look at the rest.
  const first = weighLinks(
    sides,
    links,
    links.map(([, own]) => own),
  );
  const doubts = listStretches(first);
  if (3 * doubts.flat().length < links.length && doubts.every(({ length }) => length < leastInStretch))
    return undefined;
  const verdicts = links.length === sides[1].rows.length ? first : weighLinks(sides, links, sides[1].rows.keys());

  function findAmong(places: readonly number[], mostByChance: number): Link | undefined {
    const strays = places.filter((at) => typeof verdicts[at] === "number");
    const distinct = new Set(strays.map((at) => verdicts[at])).size;
    if (distinct > Math.max(mostByChance, places.length / 4))
      return [links[strays[0]][0], verdicts[strays[0]] as number];
  }
  const stretches = listStretches(verdicts);
  const fitting = stretches.length - 1;
  return (
    findAmong([...links.keys()], Math.max(2, fitting)) ??
    stretches.map((places) => findAmong(places, leastInStretch - 1)).find(Boolean)
  );
}
