/** A dataset's vocabularies. `measure` lists each shard's words, and `statistics` takes away those of the rows that the split dropped. */
import * as Effect from "effect/Effect";
import { numberExchange } from "../../artifacts/exchange.ts";
import type { TableReader } from "../../engine/graph/ports.ts";
import type { Rejected } from "../../schemas/pair.ts";
import type { WordLists } from "../../schemas/statistics.ts";
import { countWords, type Vocabularies } from "../../text/statistics.ts";
import { WordCounts, wordWidth } from "../../text/word-hashes.ts";
import { countBuckets, inPart, visitBuckets, visitRows, type Worker } from "./numbered.ts";

/** A task passes its words on when it has so many. */
const mostWordsHeld = 2 ** 18;

const startCounts = (): Vocabularies => ({ source: new WordCounts(), target: new WordCounts() });

export function collectWords(pass: (lists: WordLists) => void) {
  let counts = startCounts();
  const flush = (): void => {
    pass({ source: counts.source.list(), target: counts.target.list() });
    counts = startCounts();
  };
  return {
    /** The counts that the next pair's words are added to. */
    next(): Vocabularies {
      if (counts.source.size + counts.target.size >= mostWordsHeld) flush();
      return counts;
    },
    close: flush,
  };
}

const fields = ["source", "target"] as const;
/** A bucket is divided by the fields. */
const counted = numberExchange("words", wordWidth);

/** `words` are those of so many `rows`. */
export const dealWords = Effect.fnUntraced(function* (
  worker: Worker,
  { words, dropped }: { readonly words: TableReader<WordLists>; readonly dropped: TableReader<Rejected> },
  rows: number,
) {
  // No corpus has more than a few new words a row.
  const buckets = countBuckets(worker, rows);
  const writer = counted.write(worker, fields.length * buckets);
  function deal(lists: WordLists, sign: number): void {
    for (const [side, field] of fields.entries()) {
      const list = lists[field];
      for (let from = 0; from < list.length; from += wordWidth) {
        const to = writer.reserve(fields.length * ((list[from + 1] >>> 1) % buckets) + side);
        for (let at = 0; at < 3; at++) writer.numbers[to + at] = list[from + at];
        writer.numbers[to + 3] = sign * list[from + 3];
      }
    }
  }
  yield* visitRows(inPart(worker, 0, 2), [words], fields, (lists) => deal(lists, 1));
  const lost = collectWords((lists) => deal(lists, -1));
  yield* visitRows(inPart(worker, 1, 2), [dropped], fields, (row) => {
    const counts = lost.next();
    for (const field of fields) countWords(row[field], counts[field]);
  });
  lost.close();
  writer.close();
});

/** How many distinct words the kept rows have in this task's buckets. */
export function countDistinct(worker: Worker): Record<keyof WordLists, number> {
  using reader = counted.open(worker);
  const distinct = { source: 0, target: 0 };
  visitBuckets(worker, reader.buckets / fields.length, (bucket) => {
    for (const [side, field] of fields.entries()) {
      const counts = new WordCounts();
      for (const list of reader.read(fields.length * bucket + side)) counts.addList(list);
      distinct[field] += counts.list().length / wordWidth;
    }
  });
  return distinct;
}
