/** chrF (Popović, 2015) and chrF++ (2017), as sacreBLEU gives them by default: case kept, spaces dropped, six orders. */

export interface ChrfSettings {
  /** How many times recall counts as much as precision. */
  readonly beta: number;
  /** 0 for chrF, and 2 for chrF++. */
  readonly wordOrder: number;
}

const characterOrder = 6;

/** Python's white space, which is not JavaScript's. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Python splits at these four separators too.
const space = /[\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+/;
const isSpace = Uint8Array.from({ length: 0x3001 }, (_, code) => Number(space.test(String.fromCharCode(code))));
const marks = Array.from({ length: 128 }, (_, code) => /[!-/:-@[-`{-~]/.test(String.fromCharCode(code)));
const hasMark = (word: string, at: number): boolean => word.charCodeAt(at) < 128 && marks[word.charCodeAt(at)];

/** Room that every pair uses again. Both texts' symbols lie in `symbols`, the reference's first, each after a free place. */
function makeRoom(size: number) {
  const [symbols, sorted, starts, grams, longer, children, counts] = Array.from(
    { length: 7 },
    () => new Int32Array(size),
  );
  return {
    symbols,
    sorted,
    starts,
    grams,
    longer,
    children,
    counts,
    tallies: new Int32Array(Math.max(size, 0x110000)),
  };
}
let room = makeRoom(4096);

function putCharacters(text: string, start: number): number {
  const { symbols } = room;
  let end = start;
  for (let at = 0; at < text.length; at++) {
    const code = text.codePointAt(at) as number;
    if (code > 0xffff) at++;
    if (code > 0x3000 || isSpace[code] === 0) symbols[end++] = code;
  }
  return end;
}

/** One mark is split from a word's end, or else from its start. */
function putWords(text: string, start: number, ids: Map<string, number>): number {
  let end = start;
  const put = (word: string): void => {
    room.symbols[end++] = ids.get(word) ?? ids.set(word, ids.size).size - 1;
  };
  for (const word of text.split(space)) {
    const cut = word.length < 2 ? 0 : hasMark(word, word.length - 1) ? -1 : Number(hasMark(word, 0));
    if (cut !== 0) put(word.slice(0, cut));
    if (word) put(word.slice(cut));
  }
  return end;
}

/** Sorts the places by their symbol, stably. `starts` has, for each of them, where its symbol's run starts. */
function sortPlaces(middle: number, end: number): void {
  const { symbols, sorted, starts, tallies } = room;
  const distinct: number[] = [];
  for (let at = 1; at < end; at++) if (at !== middle && tallies[symbols[at]]++ === 0) distinct.push(symbols[at]);
  let filled = 0;
  for (const symbol of distinct) {
    const start = filled;
    for (const last = start + tallies[symbol]; filled < last; filled++) starts[filled] = start;
    tallies[symbol] = start;
  }
  for (let at = 1; at < end; at++) if (at !== middle) sorted[tallies[symbols[at]]++] = at;
  for (const symbol of distinct) tallies[symbol] = 0;
}

/**
 * Adds each order's three counts: the prediction's n-grams, the reference's, and those that match. Each n-gram gets a
 * number, kept at its last place. Within one symbol's run, places whose shorter n-gram just before is the same share one.
 * So nothing is hashed, and the inner loop has no branch to mispredict.
 */
function countMatches(middle: number, end: number, orders: number, statistics: number[]): void {
  sortPlaces(middle, end);
  const { sorted, starts, children, counts } = room;
  const total = end - 2;
  let { grams, longer } = room;
  grams.fill(0, 0, end);
  for (let order = 0; order < orders; order++) {
    children.fill(-1, 0, end);
    let matches = 0;
    for (let at = 0; at < total; at++) {
      const place = sorted[at];
      const prefix = grams[place - 1];
      const known = children[prefix];
      const isNew = (known - starts[at]) >> 31;
      // Kept by the prefix, whose place in memory is known sooner than the n-gram's.
      const count = counts[prefix] & ~isNew;
      // −1 in the prediction, whose places follow the reference's in each run, and else 0.
      const side = (middle - place) >> 31;
      children[prefix] = longer[place] = known + ((at - known) & isNew);
      counts[prefix] = count + (side | 1);
      matches += (side & (0 - count)) >>> 31;
    }
    // What reaches back beyond a text's start matches nothing in the other.
    longer[0] = total;
    longer[middle] = total + 1;
    [grams, longer] = [longer, grams];
    const theirs = Math.max(middle - 1 - order, 0);
    statistics.push(theirs > 0 ? Math.max(end - middle - 1 - order, 0) : 0, theirs, matches);
  }
}

function compare(prediction: string, reference: string, wordOrder: number): number[] {
  const size = prediction.length + reference.length + 2;
  if (size > room.symbols.length) room = makeRoom(2 * size);
  const statistics: number[] = [];
  const middle = putCharacters(reference, 1);
  countMatches(middle, putCharacters(prediction, middle + 1), characterOrder, statistics);
  if (wordOrder > 0) {
    const ids = new Map<string, number>();
    const words = putWords(reference, 1, ids);
    countMatches(words, putWords(prediction, words + 1, ids), wordOrder, statistics);
  }
  return statistics;
}

/** Precision and recall are averaged over the orders that both texts are long enough to have. */
function computeScore(statistics: readonly number[], beta: number): number {
  let [precision, recall, orders] = [0, 0, 0];
  for (let at = 0; at < statistics.length; at += 3) {
    if (statistics[at] === 0 || statistics[at + 1] === 0) continue;
    precision += statistics[at + 2] / statistics[at];
    recall += statistics[at + 2] / statistics[at + 1];
    orders++;
  }
  if (precision + recall === 0) return 0;
  [precision, recall] = [precision / orders, recall / orders];
  return 100 * (((1 + beta ** 2) * precision * recall) / (beta ** 2 * precision + recall));
}

/**
 * From 0 to 100. `pairs` are sacreBLEU's `sentence_score`, each by its best reference. `corpus` is its `corpus_score`,
 * which adds up the counts first, and so is not their mean.
 */
export function scoreChrf(
  summaries: readonly { readonly prediction: string; readonly references: readonly string[] }[],
  { beta, wordOrder }: ChrfSettings,
): { pairs: number[]; corpus: number } {
  const totals = new Array<number>(3 * (characterOrder + wordOrder)).fill(0);
  const pairs = summaries.map(({ prediction, references }) => {
    let [best, chosen] = [-1, totals];
    for (const reference of references) {
      const statistics = compare(prediction, reference, wordOrder);
      const score = computeScore(statistics, beta);
      if (score > best) [best, chosen] = [score, statistics];
    }
    for (let at = 0; at < totals.length; at++) totals[at] += chosen[at];
    return best;
  });
  return { pairs, corpus: computeScore(totals, beta) };
}
