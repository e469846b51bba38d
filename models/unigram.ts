/** SentencePiece's unigram model: the most probable way to cut a word into pieces. */

export type Piece = readonly [text: string, score: number];

/** How much less probable an unknown character is than the rarest piece. */
const UNKNOWN_PENALTY = 10;
const MAX_REMEMBERED = 200_000;

export function createUnigram(pieces: readonly Piece[], unknown: number): (word: string) => readonly number[] {
  const ids = new Map(pieces.map(([text], id) => [text, id]));
  const longest = pieces.reduce((most, [text]) => Math.max(most, text.length), 2);
  const unknownScore = pieces.reduce((least, [, score]) => Math.min(least, score), Infinity) - UNKNOWN_PENALTY;

  function segment(word: string): number[] {
    // The best path to each position, by its last piece.
    const best = [{ score: 0, start: 0, id: unknown }];
    const offer = (start: number, end: number, id: number, pieceScore: number): void => {
      const score = best[start].score + pieceScore;
      if (!best[end] || score > best[end].score) best[end] = { score, start, id };
    };
    let start = 0;
    for (const character of word) {
      for (let end = start + 1; end <= Math.min(word.length, start + longest); end++) {
        const id = ids.get(word.slice(start, end));
        if (id !== undefined) offer(start, end, id, pieces[id][1]);
      }
      if (!ids.has(character)) offer(start, start + character.length, unknown, unknownScore);
      start += character.length;
    }
    const path: number[] = [];
    for (let end = word.length; end > 0; end = best[end].start) {
      // A run of unknown characters is one token.
      if (best[end].id !== unknown || path.at(-1) !== unknown) path.push(best[end].id);
    }
    return path.reverse();
  }

  const remembered = new Map<string, number[]>();
  return (word) => {
    const path = remembered.get(word) ?? segment(word);
    if (remembered.size < MAX_REMEMBERED) remembered.set(word, path);
    return path;
  };
}
