/**
 * What a candidate text shares with a reference: n-grams and longest common subsequences. A set of reference
 * positions is a row of 32-bit words, so one candidate token meets the whole reference in a few operations
 * (the bit-vector LCS of Crochemore, Iliopoulos, Pinzon and Reid, 2001).
 */
import { findStart, type Tokens } from "./tokens.ts";

// Maps a tokenizer's ids to a comparison's own. All zeros between calls.
let renumbering = new Int32Array(0);
// The LCS table, a row for each candidate token. A 0 bit marks a reference position where the length grows.
let table = new Int32Array(1024);
/** A larger table is filled a block of rows at a time. */
const mostCells = 2 ** 20;

export class Comparison {
  /** The reference's distinct tokens are numbered from 1 to `distinct`; every other token is 0. */
  readonly distinct: number;
  readonly reference: Tokens;
  readonly candidate: Tokens;
  /** How many 32-bit words a row has. */
  readonly width: number;
  /** An empty row, one of each sentence's last position, and one of the positions of each token that both texts have. */
  readonly #rows: number[] | Int32Array;
  /** Where each token's row starts. */
  readonly #rowOf: number[];

  constructor(reference: Tokens, candidate: Tokens) {
    let distinct = 0;
    const referenceIds = reference.ids.map((id) => {
      if (id >= renumbering.length) {
        const larger = new Int32Array(2 * id + 1024);
        larger.set(renumbering);
        renumbering = larger;
      }
      renumbering[id] ||= ++distinct;
      return renumbering[id];
    });
    const candidateIds = renumber(candidate.ids);
    for (const id of reference.ids) renumbering[id] = 0;

    const width = (referenceIds.length + 31) >> 5;
    const rowOf = createZeros(distinct + 1);
    let size = 2 * width;
    for (let at = 0; at < candidateIds.length; at++) rowOf[candidateIds[at]] = 1;
    rowOf[0] = 0;
    for (let id = 1; id <= distinct; id++) {
      if (rowOf[id] === 0) continue;
      rowOf[id] = size;
      size += width;
    }
    const rows = size > mostCells ? new Int32Array(size) : createZeros(size);
    for (let at = 0; at < referenceIds.length; at++) {
      const row = rowOf[referenceIds[at]];
      if (row !== 0) rows[row + (at >> 5)] |= 1 << at;
    }
    for (const end of reference.ends) if (end > 0) rows[width + ((end - 1) >> 5)] |= 1 << (end - 1);

    this.distinct = distinct;
    this.width = width;
    this.reference = { ids: referenceIds, ends: reference.ends };
    this.candidate = { ids: candidateIds, ends: candidate.ends };
    this.#rows = rows;
    this.#rowOf = rowOf;
  }

  /** Shared tokens, clipped by their counts on both sides; with `marked`, only at those reference positions. */
  countUnigrams(marked?: number[]): number {
    const left = createZeros(this.distinct + 1);
    for (const id of this.candidate.ids) left[id]++;
    const { ids } = this.reference;
    let hits = 0;
    for (let at = 0; at < ids.length; at++) {
      if ((!marked || (marked[at >> 5] >>> at) & 1) && left[ids[at]]-- > 0) hits++;
    }
    return hits;
  }

  /** Shared bigrams, clipped: each of the candidate's takes the first free place where the reference has it. */
  countBigrams(): number {
    const { width } = this;
    const { ids } = this.candidate;
    const rows = this.#rows;
    const rowOf = this.#rowOf;
    const taken = createZeros(width);
    let hits = 0;
    for (let at = 1; at < ids.length; at++) {
      if (ids[at - 1] === 0 || ids[at] === 0) continue;
      for (let word = 0, carry = 0; word < width; word++) {
        const first = rows[rowOf[ids[at - 1]] + word];
        const free = ((first << 1) | carry) & rows[rowOf[ids[at]] + word] & ~taken[word];
        if (free !== 0) {
          taken[word] |= free & -free;
          hits++;
          break;
        }
        carry = first >>> 31;
      }
    }
    return hits;
  }

  /** The length of the LCS of the two whole texts. */
  measureLcs(): number {
    return countRises(this.#fillTable(0, this.candidate.ids.length, false, false), 0, this.reference.ids.length);
  }

  /** For each reference sentence, the length of its LCS with the candidate's tokens from `start` to `end`. */
  measureSentenceLcs(start: number, end: number): number[] {
    const row = this.#fillTable(start, end, true, false);
    return this.reference.ends.map((last, line) => countRises(row, findStart(this.reference, line), last));
  }

  /** ROUGE's summary-level hits: the union of all sentence-to-sentence LCSs, clipped by the candidate's counts. */
  countUnionLcs(): number {
    const marked = createZeros(this.width);
    for (let line = 0; line < this.candidate.ends.length; line++) this.markLcs(line, marked);
    return this.countUnigrams(marked);
  }

  /** Adds to `marked` the positions of one LCS of each reference sentence with a candidate sentence. */
  markLcs(line: number, marked: number[]): void {
    const start = findStart(this.candidate, line);
    const end = this.candidate.ends[line];
    const { ends } = this.reference;
    if ((end - start) * this.width > mostCells) {
      this.#markByBlock(start, end, marked);
      return;
    }
    this.#fillTable(start, end, true, true);
    for (let at = 0, first = 0; at < ends.length; first = ends[at++])
      this.#walkBack(first, ends[at], start, end, marked);
  }

  /** Keeps only each block's first row, and fills the block again from it on the way back. */
  #markByBlock(start: number, end: number, marked: number[]): void {
    const size = Math.ceil(Math.sqrt(end - start));
    const blocks: { from: number; to: number; firstRow?: Int32Array }[] = [];
    let firstRow: Int32Array | undefined;
    for (let from = start; from < end; from += size) {
      const to = Math.min(from + size, end);
      blocks.push({ from, to, firstRow });
      this.#fillTable(from, to, true, false, firstRow);
      firstRow = table.slice(0, this.width);
    }
    let { ends } = this.reference;
    for (const { from, to, firstRow } of blocks.reverse()) {
      this.#fillTable(from, to, true, true, firstRow);
      ends = ends.map((last, line) => this.#walkBack(findStart(this.reference, line), last, from, to, marked));
    }
  }

  /** Follows an LCS back through the table of the candidate's `start` to `end`. Returns what is left of `last`. */
  #walkBack(first: number, last: number, start: number, end: number, marked: number[]): number {
    const { width } = this;
    const referenceIds = this.reference.ids;
    const candidateIds = this.candidate.ids;
    let at = last - 1;
    // Which LCS is taken changes the union. Both tools take a match at once, and on a tie step back in the reference.
    for (let other = end - 1; at >= first && other >= start; ) {
      if (referenceIds[at] === candidateIds[other]) {
        marked[at >> 5] |= 1 << at;
        at--;
        other--;
      } else if ((table[(other - start + 1) * width + (at >> 5)] >>> at) & 1) at--;
      else other--;
    }
    return at + 1;
  }

  /** Returns where the table's last row starts. Without `keepRows` each row overwrites the one before. */
  #fillTable(start: number, end: number, bySentence: boolean, keepRows: boolean, firstRow?: Int32Array): number {
    const { width } = this;
    const { ids } = this.candidate;
    const rows = this.#rows;
    const step = keepRows ? width : 0;
    const size = (end - start) * step + width;
    if (size > table.length) table = new Int32Array(2 * size);
    const cells = table;
    const stops = bySentence ? width : 0;
    for (let word = 0; word < width; word++) cells[word] = firstRow ? firstRow[word] : -1;
    let row = 0;
    for (let at = start; at < end; at++, row += step) {
      if (ids[at] === 0 && !keepRows) continue;
      const positions = this.#rowOf[ids[at]];
      for (let word = 0, carry = 0; word < width; word++) {
        const previous = cells[row + word];
        const matches = previous & rows[positions + word];
        // Leaving each sentence's last bit out of the sum keeps carries from crossing into the next sentence.
        const stop = rows[stops + word];
        const a = previous & ~stop;
        const b = matches & ~stop;
        const sum = (a + b + carry) | 0;
        carry = (b | (a & ~sum)) >>> 31;
        cells[row + step + word] = sum | (previous & ~matches);
      }
    }
    return row;
  }
}

function renumber(ids: readonly number[]): number[] {
  const [own, numbers] = [new Array<number>(ids.length), renumbering];
  for (let at = 0; at < ids.length; at++) own[at] = ids[at] < numbers.length ? numbers[ids[at]] : 0;
  return own;
}

function countRises(row: number, start: number, end: number): number {
  let rises = 0;
  for (let at = start; at < end; at++) rises += (~table[row + (at >> 5)] >>> at) & 1;
  return rises;
}

/** Short plain arrays are much cheaper to make than typed ones. */
export function createZeros(length: number): number[] {
  const zeros = new Array<number>(length);
  for (let at = 0; at < length; at++) zeros[at] = 0;
  return zeros;
}
