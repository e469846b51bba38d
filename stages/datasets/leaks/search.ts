/**
 * The search for leaks, which the split and the audit share: near duplicates of whole articles, and excerpts. It takes
 * four rounds. `learnBoilerplate` finds the passages that do not count. `dealKeys` sorts every row's MinHash bands and
 * passages into buckets. `matchKeys` pairs the rows that share a key, and `openLeaks` compares each pair in full.
 */
import { randomUUID } from "node:crypto";
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import { board, numberExchange, type Turn } from "../../../artifacts/exchange.ts";
import type { TableReader } from "../../../engine/graph/ports.ts";
import { type Fingerprint, type SplitName, splitNames } from "../../../schemas/pair.ts";
import {
  areOtherStories,
  distinctPassages,
  leastShared,
  measureExcerpt,
  type OwnPassages,
  removeBoilerplate,
  StoryCounter,
} from "../../../text/excerpts.ts";
import { bands, digestSignature, digestWidth, hashBand, mayReach, measureAgreement } from "../../../text/minhash.ts";
import { countBuckets, countRows, shareShards, visitBuckets, visitRows, type Worker } from "../numbered.ts";
import { Holders } from "./holders.ts";
import { openSketches, type Sketch, writeSketches } from "./sketches.ts";

export const seenSplits = ["train", "validation"] as const;
export type SeenSplit = (typeof seenSplits)[number];
export const setNames = { train: "training", validation: "validation" } as const;

/** For each split that is searched, the splits whose rows are sought in it. */
export type Searches = Readonly<Record<SeenSplit, readonly SplitName[]>>;

export interface Match {
  readonly id: string;
  readonly similarity: number;
}

/** A row is sought no further after this many matches, so that thousands of copies take linear time. */
const mostMatches = 8;
/** A band that more texts share comes from boilerplate or from copies. Searching them all would take quadratic time. */
const mostBandHolders = 64;
/** The same for a passage, beside those that hold its hash by chance. */
const mostPassageHolders = 12;
/** Boilerplate is learnt from so many of a table's rows. The counter has no room for more. */
const mostLearnt = 2 ** 21;
const keysPerBucket = 2 ** 17;
/** The candidates of 4,096 rows share a bucket. */
const blockBits = 12;

/** Without it, no excerpts are sought. */
const lesson = board<Uint8Array | undefined>("boilerplate");
const lessonNote = board<{ readonly id: string; readonly passagesPerRow: number }>("boilerplate-note");
// A key, a row's number and, with a band, the digest of its signature. A bucket is divided by the rows' splits.
const bandWidth = 2 + digestWidth;
const [bandKeys, passageKeys] = [numberExchange("bands", bandWidth), numberExchange("passages", 2)];
// Twice the seen row's number, plus 1 if the key is a band; and the number of the row that is sought.
const candidates = numberExchange("candidates", 2);

/** The one part that a single task does, since what a row teaches depends on the rows before it. */
export const learnBoilerplate = Effect.fnUntraced(function* (
  worker: Worker,
  tables: readonly TableReader<Fingerprint>[],
  texts = countRows(tables),
) {
  const counter = new StoryCounter(texts);
  const total = countRows(tables.map(({ rows }) => ({ rows: Math.min(rows, mostLearnt) })));
  let rows = 0;
  let passages = 0;
  for (const table of tables) {
    const end = rows + mostLearnt;
    yield* Stream.runForEachWhile(table.select("passages"), (batch) =>
      Effect.sync(() => {
        for (const row of batch.slice(0, end - rows)) {
          counter.learn(row.passages);
          passages += row.passages.length;
          rows++;
        }
        worker.progress(rows / total);
        return rows < end;
      }),
    );
  }
  postLesson(worker, counter.boilerplate, passages / (rows || 1));
});

/** In place of `learnBoilerplate`. */
export const skipExcerpts = (turn: Turn): void => postLesson(turn, undefined, 0);

function postLesson(turn: Turn, boilerplate: Uint8Array | undefined, passagesPerRow: number): void {
  lesson.post(turn, boilerplate);
  lessonNote.post(turn, { id: randomUUID(), passagesPerRow });
}

/** It has up to 16 MB, which a worker reads once for all its tasks. */
let latest: { readonly id: string; readonly boilerplate: Uint8Array | undefined } | undefined;

function readBoilerplate(turn: Turn): Uint8Array | undefined {
  const [{ id }] = lessonNote.read(turn);
  if (latest?.id !== id) latest = { id, boilerplate: [...lesson.read(turn)][0] };
  return latest.boilerplate;
}

const noPassages: OwnPassages = { hashes: new Int32Array(), bound: Number.POSITIVE_INFINITY, hadBoilerplate: false };

/** `splitOf` gives each row's part in the search, if it has one. */
export const dealKeys = Effect.fnUntraced(function* (
  worker: Worker,
  tables: readonly TableReader<Fingerprint>[],
  splitOf: (row: Omit<Fingerprint, "content">, number: number, table: number) => SplitName | undefined,
) {
  const boilerplate = readBoilerplate(worker);
  const [{ passagesPerRow }] = lessonNote.read(worker);
  const rows = countRows(tables);
  const [bandBuckets, passageBuckets] = [bands, passagesPerRow].map((keys) =>
    countBuckets(worker, keys * rows, keysPerBucket),
  );
  const byBand = bandKeys.write(worker, splitNames.length * bandBuckets);
  const byPassage = passageKeys.write(worker, splitNames.length * passageBuckets);
  const sketches = writeSketches(worker, shareShards(worker, tables)[0].first);
  const digest = new Int32Array(digestWidth);
  yield* visitRows(worker, tables, ["id", "date", "split", "signature", "passages"], (row, number, table) => {
    const split = splitOf(row, number, table);
    if (split === undefined) return sketches.add(undefined);
    const { id, signature, passages } = row;
    const own = boilerplate ? removeBoilerplate(passages, boilerplate) : noPassages;
    const side = splitNames.indexOf(split);
    sketches.add({ id, signature, own });
    digestSignature(signature, digest);
    for (let band = 0; band < bands; band++) {
      const key = hashBand(signature, band);
      const at = byBand.reserve(splitNames.length * ((key >>> 1) % bandBuckets) + side);
      byBand.numbers[at] = key;
      byBand.numbers[at + 1] = number;
      for (let word = 0; word < digestWidth; word++) byBand.numbers[at + 2 + word] = digest[word];
    }
    for (let passage = 0; passage < own.hashes.length; passage++) {
      const key = own.hashes[passage];
      const at = byPassage.reserve(splitNames.length * ((key >>> 1) % passageBuckets) + side);
      byPassage.numbers[at] = key;
      byPassage.numbers[at + 1] = number;
    }
  });
  for (const writer of [byBand, byPassage, sketches]) writer.close();
});

/** Counts the keys of sought rows that more validation rows hold than are searched. */
export function matchKeys(worker: Worker, rows: number, searches: Searches, threshold: number): number {
  let crowded = 0;
  const [{ passagesPerRow }] = lessonNote.read(worker);
  const found = candidates.write(worker, seenSplits.length * ((rows >> blockBits) + 1));
  const byChance = Math.floor((3 * passagesPerRow * rows) / distinctPassages);
  const kinds = [
    { exchange: bandKeys, width: bandWidth, most: mostBandHolders, isBand: true },
    { exchange: passageKeys, width: 2, most: mostPassageHolders + byChance, isBand: false },
  ];

  function probe(holders: Holders, block: Int32Array, width: number, isBand: boolean, side: number): void {
    const { records } = holders;
    for (let at = 0; at < block.length; at += width) {
      const sought = block[at + 1];
      if (seenSplits[side] === "validation" && holders.isCrowded(block[at])) crowded++;
      let matches = 0;
      for (let place = holders.findFirst(block[at]); place !== 0; place = records[place + width]) {
        if (isBand && !mayReach(block, at + 2, records, place + 2, threshold)) continue;
        const to = found.reserve(seenSplits.length * (sought >> blockBits) + side);
        found.numbers[to] = 2 * records[place + 1] + Number(isBand);
        found.numbers[to + 1] = sought;
        if (isBand && ++matches === mostMatches) break;
      }
    }
  }

  for (const [kind, { exchange, width, most, isBand }] of kinds.entries()) {
    using keys = exchange.open(worker);
    const holders = new Holders(width, most);
    const part = { ...worker, progress: (share: number) => worker.progress((kind + share) / kinds.length) };
    visitBuckets(part, keys.buckets / splitNames.length, (bucket) => {
      const read = (split: SplitName) => keys.read(splitNames.length * bucket + splitNames.indexOf(split));
      for (const [side, seen] of seenSplits.entries()) {
        if (searches[seen].length === 0) continue;
        holders.clear();
        for (const split of searches[seen]) for (const block of read(split)) holders.want(block);
        for (const block of read(seen)) holders.add(block);
        for (const split of searches[seen]) for (const block of read(split)) probe(holders, block, width, isBand, side);
      }
    });
  }
  found.close();
  return crowded;
}

/** A bucket's candidates, sorted by the row that is sought and then by the seen row, and where each sought row's begin. */
function sortCandidates(blocks: readonly Int32Array[]): { pairs: Int32Array; starts: Map<number, number> } {
  const pairs = new Int32Array(blocks.reduce((sum, { length }) => sum + length, 0));
  let end = 0;
  for (const block of blocks) {
    pairs.set(block, end);
    end += block.length;
  }
  new BigUint64Array(pairs.buffer).sort();
  const starts = new Map<number, number>();
  for (let at = 0; at < end; at += 2) if (pairs[at + 1] !== pairs[at - 1]) starts.set(pairs[at + 1], at);
  return { pairs, starts };
}

/** `find` gives a row's closest match in a split, of the first few. It is to be asked for the rows in their order. */
export function openLeaks(turn: Turn, threshold: number) {
  const reader = candidates.open(turn);
  const sketches = openSketches(turn);
  const loaded = seenSplits.map(() => ({ block: -1, ...sortCandidates([]) }));
  return {
    find(row: number, split: SeenSplit): Match | undefined {
      const side = seenSplits.indexOf(split);
      const block = row >> blockBits;
      if (loaded[side].block !== block)
        loaded[side] = { block, ...sortCandidates([...reader.read(seenSplits.length * block + side)]) };
      const { pairs, starts } = loaded[side];
      let sought = undefined as Sketch | undefined;
      let best = undefined as Match | undefined;
      let matches = 0;
      for (let at = starts.get(row) ?? pairs.length; pairs[at + 1] === row && matches < mostMatches; ) {
        const other = pairs[at] >>> 1;
        let sharesBand = false;
        let passages = 0;
        for (; pairs[at + 1] === row && pairs[at] >>> 1 === other; at += 2) {
          if (pairs[at] & 1) sharesBand = true;
          else passages++;
        }
        if (!sharesBand && passages < leastShared) continue;
        sought ??= sketches.read(row);
        const { id, signature, own } = sketches.read(other);
        const whole = sharesBand && !areOtherStories(own, sought.own) && measureAgreement(signature, sought.signature);
        for (const similarity of [whole, measureExcerpt(own, sought.own)]) {
          if (!similarity || similarity < threshold) continue;
          matches++;
          if (similarity > (best?.similarity ?? 0)) best = { id, similarity };
        }
      }
      return best;
    },
    [Symbol.dispose](): void {
      reader[Symbol.dispose]();
      sketches[Symbol.dispose]();
    },
  };
}
