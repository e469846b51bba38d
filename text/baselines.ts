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
  const graph = connectSentences(tokenizeSentences(sentences, tokenizers[language]));
  // Rounding keeps the order of a sum from deciding between sentences that are alike.
  const ranks = rankNodes(graph, sentences.length).map((rank) => Math.round(rank * 1e9));
  return sentences
    .map((_, index) => index)
    .sort((a, b) => ranks[b] - ranks[a] || a - b)
    .slice(0, k)
    .sort((a, b) => a - b);
}

/** Gives each node the sum of its neighbours' values, each times the weight of their edge. */
type Graph = (values: Float64Array) => Float64Array;

/** For each word that several sentences have, those sentences, the shortest first. */
function listHolders(tokens: Tokens, lengths: readonly number[]): number[][] {
  const linesOf = new Map<number, number[]>();
  for (const line of [...lengths.keys()].sort((a, b) => lengths[a] - lengths[b])) {
    for (let at = findStart(tokens, line); at < tokens.ends[line]; at++) {
      const lines = linesOf.get(tokens.ids[at]);
      if (!lines) linesOf.set(tokens.ids[at], [line]);
      else if (lines[lines.length - 1] !== line) lines.push(line);
    }
  }
  return [...linesOf.values()].filter((lines) => lines.length > 1);
}

/**
 * An edge weighs the distinct words that two sentences share, over the sum of the logarithms of their lengths. Edges
 * would be as many as the sentences squared, so none is stored. Values pass through each word instead, and the
 * sentences of one length that have the word send and receive as one group.
 */
function connectSentences(tokens: Tokens): Graph {
  const lengths = tokens.ends.map((end, line) => end - findStart(tokens, line));
  const distinct = [...new Set(lengths)];
  const kinds = new Map(distinct.map((length, kind) => [length, kind]));
  const logs = distinct.map(Math.log);
  const weights = new Float64Array(logs.length ** 2).map((_, at) => {
    const scale = logs[Math.floor(at / logs.length)] + logs[at % logs.length];
    return scale > 0 ? 1 / scale : 0;
  });

  // Words, their groups and the groups' members lie end to end.
  const [members, groupOf, kindOf, wordEnds]: number[][] = [[], [], [], []];
  for (const lines of listHolders(tokens, lengths)) {
    lines.forEach((line, at) => {
      if (at === 0 || lengths[line] !== lengths[lines[at - 1]]) kindOf.push(kinds.get(lengths[line]) as number);
      members.push(line);
      groupOf.push(kindOf.length - 1);
    });
    wordEnds.push(kindOf.length);
  }
  const [sent, fromOthers] = [new Float64Array(kindOf.length), new Float64Array(kindOf.length)];
  const ownWeights = kindOf.map((kind) => weights[kind * logs.length + kind]);

  return (values) => {
    sent.fill(0);
    for (let at = 0; at < members.length; at++) sent[groupOf[at]] += values[members[at]];
    let first = 0;
    for (const end of wordEnds) {
      for (let group = first; group < end; group++) {
        const row = kindOf[group] * logs.length;
        let sum = 0;
        for (let other = first; other < group; other++) {
          const weight = weights[row + kindOf[other]];
          sum += weight * sent[other];
          fromOthers[other] += weight * sent[group];
        }
        fromOthers[group] = sum;
      }
      first = end;
    }
    const received = new Float64Array(values.length);
    for (let at = 0; at < members.length; at++) {
      const group = groupOf[at];
      received[members[at]] += fromOthers[group] + ownWeights[group] * (sent[group] - values[members[at]]);
    }
    return received;
  };
}

/** Weighted PageRank on an undirected graph. */
function rankNodes(graph: Graph, size: number): Float64Array {
  let ranks: Float64Array = new Float64Array(size).fill(1);
  const totals = graph(ranks);
  for (let change = 1; change > 1e-7; ) {
    const shares = ranks.map((rank, node) => (totals[node] > 0 ? rank / totals[node] : 0));
    const next = graph(shares).map((received) => 1 - damping + damping * received);
    change = next.reduce((most, rank, node) => Math.max(most, Math.abs(rank - ranks[node])), 0);
    ranks = next;
  }
  return ranks;
}
