/** Byte-pair encoding: the neighbours of lowest rank are joined, leftmost first, until no two have a rank. */
import type { Cutter, Piece } from "./unigram.ts";

function merge(symbols: string[], rank: (left: string, right: string) => number | undefined): string[] {
  const rankAt = (at: number): number =>
    (at + 1 < symbols.length ? rank(symbols[at], symbols[at + 1]) : null) ?? Infinity;
  const ranks = symbols.map((_, at) => rankAt(at));
  for (;;) {
    let best = 0;
    for (let at = 1; at < ranks.length; at++) if (ranks[at] < ranks[best]) best = at;
    if (!Number.isFinite(ranks[best])) return symbols;
    symbols.splice(best, 2, symbols[best] + symbols[best + 1]);
    ranks.splice(best, 2, rankAt(best));
    if (best > 0) ranks[best - 1] = rankAt(best - 1);
  }
}

/** GPT-2's and BART's kind: `merges` are pairs such as "Ġ t", in order of rank. */
export function createListedMerges(merges: readonly string[]): Cutter {
  const ranks = new Map(merges.map((pair, rank) => [pair, rank]));
  return (word) => merge([...word], (left, right) => ranks.get(`${left} ${right}`));
}

/** SentencePiece's kind: a pair ranks by the score of the piece that it makes. `whole` pieces are never cut. */
export function createScoredMerges(pieces: readonly Piece[], whole: readonly string[]): Cutter {
  const ranks = new Map(pieces.map(([text, score]) => [text, -score]));
  const symbol = new RegExp(
    [...whole.toSorted((a, b) => b.length - a.length).map(RegExp.escape), "."].join("|"),
    "gsu",
  );
  // Merging takes time by the square of the length, so words are taken singly unless a piece spans two.
  const spansWords = pieces.some(([text]) => text.includes("▁", 1));
  const cutWord = (word: string): string[] => merge(word.match(symbol) ?? [], (left, right) => ranks.get(left + right));
  return (text) => {
    const path: string[] = [];
    let wasKnown = true;
    for (const piece of (spansWords ? [text] : text.split(/(?=▁)/)).flatMap(cutWord)) {
      // A run of unknown characters is one piece.
      path.push(wasKnown || ranks.has(piece) ? piece : path.pop() + piece);
      wasKnown = ranks.has(piece);
    }
    return path;
  };
}
