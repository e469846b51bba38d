/** Bae et al.'s (2019) three extractive oracles. Scores are compared as exact fractions, so results are reproducible. */
import { Comparison } from "./rouge/comparison.ts";
import { findTokenizer, type WordSettings } from "./rouge/dialects.ts";
import { Selection } from "./rouge/selection.ts";
import { findStart, tokenizeSentences } from "./rouge/tokens.ts";

export interface OracleOptions extends WordSettings {
  /** The greedy oracle has no limit by default, the combination oracle 5. Sentence matching ignores it. */
  maxSentences?: number;
  /** How many sets the combination oracle may score for one article. Fewer, if they take over `stepsPerNode` each. */
  nodeBudget?: number;
}

export interface Extract {
  indices: number[];
  /** False only when the combination oracle ran out of budget, so that a better set may exist. */
  exact: boolean;
}

export const defaultNodeBudget = 200_000;
/** The sets of a news article take up to about 1,000 steps each, and those of a book a thousand times as many. */
const stepsPerNode = 2000;

type Sentences = readonly string[];

function compare(sentences: Sentences, references: Sentences, settings: WordSettings): Comparison {
  const tokenize = findTokenizer(settings);
  return new Comparison(tokenizeSentences(references, tokenize), tokenizeSentences(sentences, tokenize));
}

/** Equation 7: for each reference sentence in turn, the first sentence with the best ROUGE-L F1. Indices can repeat. */
export function matchSentences(sentences: Sentences, referenceSentences: Sentences, options: OracleOptions): Extract {
  if (sentences.length === 0) return { indices: [], exact: true };
  const comparison = compare(sentences, referenceSentences, options);
  const { reference, candidate } = comparison;
  const best = reference.ends.map(() => ({ index: 0, hits: 0, total: 1 }));
  candidate.ends.forEach((end, index) => {
    const start = findStart(candidate, index);
    comparison.measureSentenceLcs(start, end).forEach((hits, line) => {
      const total = end - start + reference.ends[line] - findStart(reference, line);
      if (isBetter({ hits, total }, best[line])) best[line] = { index, hits, total };
    });
  });
  return { indices: best.map(({ index }) => index), exact: true };
}

/** Adds the sentence that most raises summary-level ROUGE-L F1 until none does. Indices are in the order chosen. */
export function greedyOracle(sentences: Sentences, referenceSentences: Sentences, options: OracleOptions): Extract {
  const selection = new Selection(compare(sentences, referenceSentences, options));
  extendGreedily(selection, options.maxSentences ?? sentences.length);
  return { indices: selection.indices, exact: true };
}

/** The set with the best summary-level ROUGE-L F1, in document order, by branch and bound from the greedy set. */
export function combinationOracle(
  sentences: Sentences,
  referenceSentences: Sentences,
  options: OracleOptions,
): Extract {
  const { maxSentences = 5, nodeBudget = defaultNodeBudget } = options;
  const selection = new Selection(compare(sentences, referenceSentences, options));
  const remember = () => ({ indices: [...selection.indices], hits: selection.hits, total: selection.total });
  extendGreedily(selection, maxSentences);
  let best = remember();
  selection.clear();
  let nodes = 0;
  selection.steps = 0;

  /** Tries the selection with every promising subset of the candidates. False if the budget ran out. */
  function search(candidates: number[]): boolean {
    // A set beats the best one when hits × best.total − best.hits × total > 0. That margin is at most
    // the selection's own plus a term for each added sentence, so the largest terms bound a whole branch.
    const margin = selection.hits * best.total - best.hits * selection.total;
    const terms = candidates
      .map((index) => ({
        index,
        term: selection.boundGain(index) * best.total - best.hits * selection.sentences[index].length,
      }))
      .sort((a, b) => b.term - a.term || a.index - b.index);
    selection.steps += terms.length * Math.log2(terms.length + 1);
    const room = maxSentences - selection.indices.length;
    const sumGains = (start: number, count: number): number => {
      let sum = 0;
      for (let at = start; at < start + count && at < terms.length && terms[at].term > 0; at++) sum += terms[at].term;
      return sum;
    };
    for (let first = 0; first < terms.length; first++) {
      const reach = margin + terms[first].term;
      if (reach + sumGains(first + 1, room - 1) <= 0) break;
      if (++nodes > nodeBudget || selection.steps > nodeBudget * stepsPerNode) return false;
      selection.add(terms[first].index);
      if (isBetter(selection, best)) best = remember();
      const partners: number[] = [];
      const hope = reach + sumGains(first + 1, room - 2);
      for (let at = first + 1; room > 1 && at < terms.length && hope + terms[at].term > 0; at++) {
        partners.push(terms[at].index);
      }
      if (partners.length > 0 && !search(partners)) return false;
      selection.removeLast();
    }
    return true;
  }

  const exact = maxSentences < 1 || search(listUseful(selection));
  return { indices: best.indices.sort((a, b) => a - b), exact };
}

export const oracleSearches = { matching: matchSentences, greedy: greedyOracle, combination: combinationOracle };

interface Fraction {
  hits: number;
  total: number;
}

const isBetter = (a: Fraction, b: Fraction): boolean => a.hits * b.total > b.hits * a.total;

/** A sentence that shares no word with the reference can only lower a score. */
const listUseful = ({ sentences }: Selection): number[] =>
  [...sentences.keys()].filter((index) => sentences[index].shared.length > 0);

function extendGreedily(selection: Selection, limit: number): void {
  const left = listUseful(selection);
  while (selection.indices.length < limit) {
    let best = { at: -1, hits: selection.hits, total: selection.total };
    for (let at = 0; at < left.length; at++) {
      // Most sentences are ruled out by their bound, which is cheaper than trying them.
      const total = selection.total + selection.sentences[left[at]].length;
      if (!isBetter({ hits: selection.hits + selection.boundGain(left[at]), total }, best)) continue;
      selection.add(left[at]);
      if (isBetter(selection, best)) best = { at, hits: selection.hits, total };
      selection.removeLast();
    }
    if (best.at < 0) return;
    selection.add(left.splice(best.at, 1)[0]);
    selection.settle();
  }
}
