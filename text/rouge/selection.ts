/** A changing set of an article's sentences that always knows its summary-level ROUGE-L counts against a reference. */
import { type Comparison, createZeros } from "./comparison.ts";
import { findStart } from "./tokens.ts";

interface Sentence {
  readonly length: number;
  /** Its tokens that the reference has too. */
  readonly shared: number[];
  /** The reference positions in its LCS with each reference sentence. Each 32 that hold any are an index and their bits. */
  readonly marks: number[] | Int32Array;
  /** The marks from here on hold only positions that the selection has reached. */
  end: number;
}

/** Short plain arrays are much cheaper to make than typed ones, and long ones twice as large. */
const longestPlain = 64;

export class Selection {
  /** The chosen sentences, in the order they were added. */
  readonly indices: number[] = [];
  /** F1 is 2 × hits / total. The total counts the tokens of both the reference and the selection. */
  hits = 0;
  total: number;
  /** How many sentences, tokens and positions it has looked at: its time, without a clock. */
  steps = 0;
  readonly sentences: readonly Sentence[];
  readonly #reference: number[];
  /** A bit for each reference position that a chosen sentence reaches. */
  readonly #reached: number[];
  /** Those positions in the order they were reached, and how many there were before each chosen sentence. */
  readonly #trail: number[] = [];
  readonly #trailStarts: number[] = [];
  /** For each token, its reached positions less its count in the selection. A token's hits are the smaller of the two. */
  readonly #surplus: number[];

  constructor(comparison: Comparison) {
    const { reference, candidate, width } = comparison;
    this.#reference = reference.ids;
    this.total = reference.ids.length;
    this.#reached = createZeros(width);
    this.#surplus = createZeros(comparison.distinct + 1);
    const marked = createZeros(width);
    this.sentences = candidate.ends.map((end, line) => {
      const start = findStart(candidate, line);
      const shared = candidate.ids.slice(start, end).filter((id) => id !== 0);
      const marks: number[] = [];
      if (shared.length > 0) {
        comparison.markLcs(line, marked.fill(0));
        for (let word = 0; word < width; word++) if (marked[word] !== 0) marks.push(word, marked[word]);
      }
      const packed = marks.length > longestPlain ? new Int32Array(marks) : marks;
      return { length: end - start, shared, marks: packed, end: marks.length };
    });
  }

  add(index: number): void {
    const { length, shared, marks, end } = this.sentences[index];
    const [trail, before] = [this.#trail, this.#trail.length];
    this.indices.push(index);
    this.#trailStarts.push(before);
    this.total += length;
    for (const id of shared) if (this.#surplus[id]-- > 0) this.hits++;
    for (let at = 0; at < end; at += 2) {
      const word = marks[at];
      for (let fresh = marks[at + 1] & ~this.#reached[word]; fresh !== 0; fresh &= fresh - 1) {
        const position = findLowest(word, fresh);
        trail.push(position);
        if (this.#surplus[this.#reference[position]]++ < 0) this.hits++;
      }
      this.#reached[word] |= marks[at + 1];
    }
    this.steps += 1 + shared.length + end / 2 + trail.length - before;
  }

  removeLast(): void {
    const { length, shared } = this.sentences[this.indices.pop() as number];
    this.total -= length;
    for (const before = this.#trailStarts.pop() as number; this.#trail.length > before; ) {
      const position = this.#trail.pop() as number;
      this.#reached[position >> 5] ^= 1 << position;
      if (--this.#surplus[this.#reference[position]] < 0) this.hits--;
    }
    for (const id of shared) if (++this.#surplus[id] > 0) this.hits--;
  }

  /** Spares later calls the positions reached so far. Until `clear`, the sentences chosen so far must stay. */
  settle(): void {
    for (const sentence of this.sentences) {
      const { marks } = sentence;
      for (let at = sentence.end - 2; at >= 0; at -= 2) {
        const [word, bits] = [marks[at], marks[at + 1]];
        if ((bits & ~this.#reached[word]) !== 0) continue;
        sentence.end -= 2;
        marks[at] = marks[sentence.end];
        marks[at + 1] = marks[sentence.end + 1];
        marks[sentence.end] = word;
        marks[sentence.end + 1] = bits;
      }
    }
  }

  clear(): void {
    while (this.indices.length > 0) this.removeLast();
    for (const sentence of this.sentences) sentence.end = sentence.marks.length;
  }

  /**
   * Adding any sentences gains no more hits than the sum of their bounds. A token that is short of copies gains at
   * most the copies added; any other gains at most the positions newly reached.
   */
  boundGain(index: number): number {
    const { shared, marks, end } = this.sentences[index];
    let [gain, steps] = [0, 1 + shared.length + end / 2];
    for (const id of shared) if (this.#surplus[id] > 0) gain++;
    for (let at = 0; at < end; at += 2) {
      for (let fresh = marks[at + 1] & ~this.#reached[marks[at]]; fresh !== 0; fresh &= fresh - 1, steps++) {
        if (this.#surplus[this.#reference[findLowest(marks[at], fresh)]] <= 0) gain++;
      }
    }
    this.steps += steps;
    return gain;
  }
}

const findLowest = (word: number, bits: number): number => 32 * word + 31 - Math.clz32(bits & -bits);
