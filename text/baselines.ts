/** Extractive baselines. Each gives the indices of at most k sentences, in document order. */
import type { Language } from "./language.ts";
import { findStart, type Tokenize, type Tokens, tokenizeSentences } from "./rouge/tokens.ts";
import { createUnicodeTokenizer } from "./rouge/unicode.ts";

export const lead = (sentences: readonly string[], k: number): number[] =>
  Array.from({ length: Math.min(k, sentences.length) }, (_, index) => index);

const damping = 0.85;
const tokenizers: Partial<Record<Language, Tokenize>> = {};

/** TextRank (Mihalcea and Tarau, 2004) over stemmed words. Of equally ranked sentences the earlier wins. */
export function textRank(sentences: readonly string[], k: number, language: Language): number[] {
  tokenizers[language] ??= createUnicodeTokenizer(language, true);
  const weights = weighEdges(tokenizeSentences(sentences, tokenizers[language]));
  // Rounding keeps the order of a sum from deciding between sentences that are alike.
  const ranks = rankNodes(weights).map((rank) => Math.round(rank * 1e9));
  return sentences
    .map((_, index) => index)
    .sort((a, b) => ranks[b] - ranks[a] || a - b)
    .slice(0, k)
    .sort((a, b) => a - b);
}

/** The distinct words that two sentences share, over the sum of the logarithms of their lengths. */
function weighEdges(tokens: Tokens): Float64Array[] {
  const weights = tokens.ends.map(() => new Float64Array(tokens.ends.length));
  const logs = tokens.ends.map((end, line) => Math.log(end - findStart(tokens, line)));
  const linesOf = new Map<number, number[]>();
  tokens.ends.forEach((end, line) => {
    for (let at = findStart(tokens, line); at < end; at++) {
      const lines = linesOf.get(tokens.ids[at]);
      if (!lines) linesOf.set(tokens.ids[at], [line]);
      else if (lines.at(-1) !== line) {
        for (const other of lines) weights[line][other]++;
        lines.push(line);
      }
    }
    for (let other = 0; other < line; other++) {
      const scale = logs[line] + logs[other];
      weights[line][other] = weights[other][line] = scale > 0 ? weights[line][other] / scale : 0;
    }
  });
  return weights;
}

/** Weighted PageRank on an undirected graph. */
function rankNodes(weights: Float64Array[]): number[] {
  const totals = weights.map((row) => row.reduce((sum, weight) => sum + weight, 0));
  let ranks = weights.map(() => 1);
  for (let change = 1; change > 1e-7; ) {
    const shares = ranks.map((rank, node) => (totals[node] > 0 ? rank / totals[node] : 0));
    const next = weights.map((row) => {
      let received = 0;
      for (let other = 0; other < row.length; other++) received += row[other] * shares[other];
      return 1 - damping + damping * received;
    });
    change = next.reduce((most, rank, node) => Math.max(most, Math.abs(rank - ranks[node])), 0);
    ranks = next;
  }
  return ranks;
}
