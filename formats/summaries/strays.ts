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

const listBigrams = (text: string, length: number): string[] =>
  listNgrams(spaceWords(text.slice(0, length).toLowerCase()).match(/[\p{L}\p{N}]+/gu) ?? [], 2);

function readStory({ rows, texts }: Side, at: number): string {
  const articles = usualNames.source.map((name) => rows[at].values[name]).filter((cell) => typeof cell === "string");
  return [...texts[at], ...articles].join("\n");
}

/** How many of the links' predictions lie nearest to their own row among `searched`, and which lie far nearer to another. */
function weighLinks([predictions, references]: Sides, links: readonly Link[], searched: Iterable<number>) {
  const bigrams = links.map(([row]) => new Set(listBigrams(predictions.texts[row][0], longestPrediction)));
  const holders = new Map(bigrams.flatMap((all) => Array.from(all, (bigram) => [bigram, [] as number[]])));
  for (const at of searched) {
    for (const bigram of listBigrams(readStory(references, at), longestReference)) {
      const rows = holders.get(bigram);
      if (rows && rows.length <= mostHolders && rows.at(-1) !== at) rows.push(at);
    }
  }
  let fitting = 0;
  const strays: Link[] = [];
  for (const [at, [row, own]] of links.entries()) {
    const telling = Array.from(bigrams[at], (bigram) => holders.get(bigram) ?? []).filter(
      ({ length }) => length <= mostHolders,
    );
    const shared = Map.groupBy(telling.flat(), (each) => each);
    const [nearest = [], next = []] = [...shared.values()].sort((a, b) => b.length - a.length);
    const withOwn = shared.get(own)?.length ?? 0;
    if (withOwn > 0 && 2 * withOwn >= nearest.length) fitting++;
    else if (nearest.length >= Math.max(leastShared, 2 * next.length + 1)) strays.push([row, nearest[0]]);
  }
  return { fitting, strays };
}

/** A prediction and the other row that it sums up, if many are so. A poor system's summaries resemble no row, or all the same few. */
export function findStray(sides: Sides, partners: readonly (number | undefined)[]): Link | undefined {
  const all = partners.flatMap((row, at): Link[] => (row === undefined ? [] : [[row, at]]));
  const links = all.filter((_, at) => at % Math.ceil(all.length / mostSampled) === 0);
  // Rows that are rightly paired show it without a look at the rest.
  const first = weighLinks(
    sides,
    links,
    links.map(([, own]) => own),
  );
  if (3 * first.fitting > 2 * links.length) return undefined;
  const isAllSearched = links.length === sides[1].rows.length;
  const { fitting, strays } = isAllSearched ? first : weighLinks(sides, links, sides[1].rows.keys());
  const distinct = new Set(strays.map(([, nearest]) => nearest)).size;
  return distinct > Math.max(2, fitting, links.length / 4) ? strays[0] : undefined;
}
