/** The two subword algorithms, unigram and byte-pair encoding, which segment a word into pieces. */

export type Piece = readonly [text: string, score: number];

/** Splits a text into pieces that add up to it. Those that the vocabulary lacks are for the caller to replace. */
export type Segmenter = (text: string) => string[];

/** How much less probable an unknown character is than the rarest piece. */
const UNKNOWN_PENALTY = 10;

export const findUnknownScore = (pieces: readonly Piece[]): number =>
  pieces.reduce((least, [, score]) => Math.min(least, score), Infinity) - UNKNOWN_PENALTY;

/**
 * SentencePiece's unigram model: the most probable segmentation of a text. `round` is applied to each sum, because its
 * precision decides ties such as 0·00 and 00·0.
 */
export function createUnigram(pieces: readonly Piece[], round = (score: number): number => score): Segmenter {
  const scores = new Map(pieces);
  const unknownScore = findUnknownScore(pieces);
  // By their first two code units, the length of the longest pieces, which bounds the search.
  const reach = new Map<string, number>();
  for (const [text] of pieces) reach.set(text.slice(0, 2), Math.max(text.length, reach.get(text.slice(0, 2)) ?? 0));

  return (text) => {
    // The best path to each position, by its last piece.
    const best = [{ score: 0, start: 0, known: true }];
    const offer = (start: number, end: number, pieceScore: number, known: boolean): void => {
      const score = round(best[start].score + pieceScore);
      if (!best[end] || score > best[end].score) best[end] = { score, start, known };
    };
    let start = 0;
    for (const character of text) {
      const last = Math.min(text.length, start + (reach.get(text.slice(start, start + 2)) ?? 1));
      for (let end = start + 1; end <= last; end++) {
        const score = scores.get(text.slice(start, end));
        if (score !== undefined) offer(start, end, score, true);
      }
      if (!scores.has(character)) offer(start, start + character.length, unknownScore, false);
      start += character.length;
    }
    const path: string[] = [];
    for (let end = text.length; end > 0; end = start) {
      start = best[end].start;
      // A run of unknown characters is one piece.
      while (!best[end].known && !best[start].known) start = best[start].start;
      path.push(text.slice(start, end));
    }
    return path.reverse();
  };
}

/** Byte-pair encoding: the neighbours of lowest rank are joined, leftmost first, until no two have a rank. */
function merge(symbols: string[], rank: (left: string, right: string) => number | undefined): string[] {
  const size = symbols.length;
  // A symbol that has been joined to the one before is empty, and is passed over.
  const [before, after] = [symbols.map((_, at) => at - 1), symbols.map((_, at) => at + 1)];
  const rankAt = (at: number): number => (after[at] < size ? rank(symbols[at], symbols[after[at]]) : null) ?? Infinity;
  const ranks = symbols.map((_, at) => rankAt(at));

  // A tournament tree: each node has the best place below it. Text without spaces is one word, however long.
  const tree = [...ranks.keys(), ...ranks.keys()];
  const play = (node: number): void => {
    const [one, other] = [tree[2 * node], tree[2 * node + 1]];
    tree[node] = ranks[one] < ranks[other] || (ranks[one] === ranks[other] && one < other) ? one : other;
  };
  const setRank = (at: number, value: number): void => {
    ranks[at] = value;
    for (let node = (size + at) >> 1; node > 0; node >>= 1) play(node);
  };
  for (let node = size - 1; node > 0; node--) play(node);

  for (let best = tree[1]; Number.isFinite(ranks[best]); best = tree[1]) {
    const joined = after[best];
    symbols[best] += symbols[joined];
    symbols[joined] = "";
    after[best] = after[joined];
    if (after[best] < size) before[after[best]] = best;
    setRank(joined, Infinity);
    setRank(best, rankAt(best));
    if (best > 0) setRank(before[best], rankAt(before[best]));
  }
  return symbols.filter(Boolean);
}

/** GPT-2's and BART's kind: `merges` are pairs such as "Ġ t", in order of rank. */
export function createListedMerges(merges: readonly string[]): Segmenter {
  const ranks = new Map(merges.map((pair, rank) => [pair, rank]));
  return (word) => merge([...word], (left, right) => ranks.get(`${left} ${right}`));
}

/** SentencePiece's kind: a pair ranks by the score of the piece that it makes. `whole` pieces are never cut. */
export function createScoredMerges(pieces: readonly Piece[], whole: readonly string[]): Segmenter {
  const ranks = new Map(pieces.map(([text, score]) => [text, -score]));
  const symbol = new RegExp(
    [...whole.toSorted((a, b) => b.length - a.length).map(RegExp.escape), "."].join("|"),
    "gsu",
  );
  // Merging is faster in short texts, so words are taken singly unless a piece spans two.
  const spansWords = pieces.some(([text]) => text.includes("▁", 1));
  const segmentWord = (word: string): string[] =>
    merge(word.match(symbol) ?? [], (left, right) => ranks.get(left + right));
  return (text) => {
    const path: string[] = [];
    let wasKnown = true;
    for (const piece of (spansWords ? [text] : text.split(/(?=▁)/)).flatMap(segmentWord)) {
      // A run of unknown characters is one piece.
      path.push(wasKnown || ranks.has(piece) ? piece : path.pop() + piece);
      wasKnown = ranks.has(piece);
    }
    return path;
  };
}
