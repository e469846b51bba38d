/**
 * Excerpt search: how much of the shorter of two articles stands in the other, boilerplate aside. An article's sketch
 * holds its passages whose hashes are lowest, so an excerpt's sketch, as far as both reach, is a part of its article's.
 */
import { hashPassages } from "./containment.ts";

/** Every sketch holds the passages that hash below this, one in 24. A short text's goes on until it has `leastSize`. */
const alwaysSampled = -(2 ** 31) + Math.floor(2 ** 32 / 24);
const leastSize = 96;
/** How many hashes those passages can have. */
export const distinctPassages = alwaysSampled + 2 ** 31;
/** Less is a stock phrase or a quotation. An excerpt has this many from about 250 letters, or an eighth of its article. */
export const leastShared = 8;
/** Fewer passages beside the boilerplate may be just a date or a byline. */
const leastOwn = 5;
/** A passage in more stories than this is boilerplate. */
const mostStories = 5;
/** A text is another story, and no copy, if this share of it has not been seen before. */
const leastNovelty = 0.1;

/** Sorted and without repeats. A text of under 50 letters has none: it is too short to be told from a phrase. */
export function sketchPassages(text: string): Int32Array {
  const hashes = hashPassages(text);
  if (hashes.length <= 26) return new Int32Array();
  // Sorting only what can be among the lowest saves most of the time.
  const reach = Math.floor(-(2 ** 31) + (2 ** 32 * 1.5 * leastSize) / hashes.length);
  const bound = Math.min(Math.max(alwaysSampled, reach), 2 ** 31 - 1) | 0;
  let size = 0;
  for (let at = 0; at < hashes.length; at++) {
    const hash = hashes[at];
    hashes[size] = hash;
    size += Number(hash <= bound);
  }
  const sorted = sortHashes(hashes, size, bound);
  size = 0;
  for (let at = 0; at < sorted.length && (size < leastSize || sorted[at] <= alwaysSampled); at++) {
    if (size === 0 || sorted[at] !== sorted[size - 1]) sorted[size++] = sorted[at];
  }
  return sorted.slice(0, size);
}

const [places, sortedHashes] = [new Int32Array(1024), new Int32Array(1024)];

/** Hashes spread evenly up to `bound`, so dealing a few by their size leaves them almost sorted. Valid until the next call. */
function sortHashes(hashes: Int32Array, size: number, bound: number): Int32Array {
  if (size >= places.length) return hashes.subarray(0, size).sort();
  const scale = size / (bound + 2 ** 31 + 2);
  places.fill(0, 0, size + 1);
  for (let at = 0; at < size; at++) places[(((hashes[at] + 2 ** 31) * scale) | 0) + 1]++;
  for (let at = 1; at < size; at++) places[at] += places[at - 1];
  for (let at = 0; at < size; at++) sortedHashes[places[((hashes[at] + 2 ** 31) * scale) | 0]++] = hashes[at];
  for (let at = 1; at < size; at++) {
    const hash = sortedHashes[at];
    let to = at;
    for (; to > 0 && sortedHashes[to - 1] > hash; to--) sortedHashes[to] = sortedHashes[to - 1];
    sortedHashes[to] = hash;
  }
  return sortedHashes.subarray(0, size);
}

function countUpTo(sketch: Int32Array, bound: number): number {
  let count = 0;
  while (count < sketch.length && sketch[count] <= bound) count++;
  return count;
}

const powerOfTwoAbove = (least: number): number => 2 ** Math.ceil(Math.log2(Math.max(least, 256)));

/** The passages that tell an article from others: all of them that hash up to `bound`. */
export interface OwnPassages {
  readonly hashes: Int32Array;
  readonly bound: number;
  readonly hadBoilerplate: boolean;
}

const readCount = (counts: Uint8Array, cell: number): number => (counts[cell >> 1] >> (4 * (cell & 1))) & 15;

/** Counts the stories that hold each passage. However often an article is copied or updated, it stays one story. */
export class StoryCounter {
  /** A bit for each count, set once it is past the limit. */
  readonly boilerplate: Uint8Array;
  /** Two counts a byte, by hash and with no keys: a collision adds one to a count, which seldom takes it past the limit. */
  readonly #stories: Uint8Array;

  constructor(texts: number) {
    const cells = Math.min(powerOfTwoAbove(1024 * texts), 2 ** 27);
    // A page of memory that is read before it is written takes two page faults.
    this.#stories = new Uint8Array(cells / 2).fill(0);
    this.boilerplate = new Uint8Array(cells / 8);
  }

  learn(sketch: Int32Array): void {
    const stories = this.#stories;
    const mask = 2 * this.#stories.length - 1;
    // An excerpt is sampled more densely than its article, so only what both would hold can show that it is new.
    const comparable = countUpTo(sketch, alwaysSampled);
    let unseen = 0;
    let once = 0;
    for (let at = 0; at < comparable; at++) {
      const count = readCount(stories, sketch[at] & mask);
      // With no branch between them, the reads that miss the processor's cache overlap.
      unseen += (count - 1) >>> 31;
      once += ((count ^ 1) - 1) >>> 31;
    }
    if (unseen <= leastNovelty * comparable) return;
    // A story that keeps growing holds, beside its opening, what only its last versions had. That adds no story.
    const isUpdate = once >= unseen && unseen + once < comparable;
    const most = isUpdate ? 0 : mostStories;
    for (let at = 0; at < sketch.length; at++) {
      const cell = sketch[at] & mask;
      const count = readCount(stories, cell);
      if (count > most) continue;
      stories[cell >> 1] += 1 << (4 * (cell & 1));
      if (count === mostStories) this.boilerplate[cell >> 3] |= 1 << (cell & 7);
    }
  }
}

let ownHashes = new Int32Array(1024);

/** `boilerplate` is a StoryCounter's. The result's hashes are valid until the next call. */
export function removeBoilerplate(sketch: Int32Array, boilerplate: Uint8Array): OwnPassages {
  if (sketch.length > ownHashes.length) ownHashes = new Int32Array(sketch.length);
  const mask = 8 * boilerplate.length - 1;
  let size = 0;
  for (let at = 0; at < sketch.length; at++) {
    const cell = sketch[at] & mask;
    ownHashes[size] = sketch[at];
    size += 1 - ((boilerplate[cell >> 3] >> (cell & 7)) & 1);
  }
  const bound =
    sketch.length < leastSize ? Number.POSITIVE_INFINITY : Math.max(alwaysSampled, sketch[sketch.length - 1]);
  return { hashes: ownHashes.subarray(0, size), bound, hadBoilerplate: size < sketch.length };
}

/** How many passages each text has, of those that both sketches would hold. */
const countComparable = (a: OwnPassages, b: OwnPassages): number[] => [
  countUpTo(a.hashes, b.bound),
  countUpTo(b.hashes, a.bound),
];

function countShared({ hashes: a }: OwnPassages, { hashes: b }: OwnPassages): number {
  let shared = 0;
  for (let inA = 0, inB = 0; inA < a.length && inB < b.length; ) {
    const difference = a[inA] - b[inB];
    if (difference === 0) shared++;
    if (difference <= 0) inA++;
    if (difference >= 0) inB++;
  }
  return shared;
}

/** Two texts of under 120 letters are sentences, which have neither excerpts nor boilerplate. MinHash alone judges them. */
const areSentences = (a: OwnPassages, b: OwnPassages): boolean =>
  Math.min(a.bound, b.bound) === Number.POSITIVE_INFINITY;

/** Whether two texts that look alike owe that to boilerplate: one has words of its own, which the other mostly lacks. */
export function areOtherStories(a: OwnPassages, b: OwnPassages): boolean {
  if (!(a.hadBoilerplate && b.hadBoilerplate) || areSentences(a, b)) return false;
  const comparable = Math.max(...countComparable(a, b));
  return comparable >= leastOwn && countShared(a, b) < comparable / 2;
}

/** Estimates the share of the shorter text that is in the other. It is 0 where they share too little to tell. */
export function measureExcerpt(a: OwnPassages, b: OwnPassages): number {
  const shared = countShared(a, b);
  return shared < leastShared || areSentences(a, b) ? 0 : shared / Math.min(...countComparable(a, b));
}
