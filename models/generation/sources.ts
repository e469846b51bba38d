/** The sources that a decoder still writes for: each block's keys and values of them, and the cache of what it has written. */
import { own, release } from "../tensor/tensor.ts";
import { type CacheStep, type KvCache, keepRows } from "./cache.ts";
import type { Row } from "./decoder.ts";

/** Dropping finished sources copies the others' keys and values, so it waits until they are this share. */
const FINISHED_SHARE = 1 / 4;

interface HeldSources {
  /** Gives the sources that the step's tensors hold, and how many of its rows each has. */
  advance(rows: readonly Row[]): { held: readonly number[]; lengths: number[]; cache: CacheStep };
  close(): void;
}

/** Takes over `memories`, whose tensors have a row for each of so many sources, and replaces its entries as sources finish. */
export function holdSources<Memory>(count: number, cache: KvCache, memories: Memory[]): HeldSources {
  let held = Array.from({ length: count }, (_, source) => source);

  function keep(indices: readonly number[]): void {
    for (const [block, memory] of memories.entries()) {
      memories[block] = own(() => keepRows(memory, indices));
      release(memory);
    }
    cache.keepSources(indices);
    held = indices.map((index) => held[index]);
  }

  return {
    advance(rows) {
      const groups = Map.groupBy(rows, (row) => row.source);
      if (groups.size <= (1 - FINISHED_SHARE) * held.length)
        keep([...groups.keys()].map((source) => held.indexOf(source)));
      const lengths = held.map((source) => groups.get(source)?.length ?? 0);
      const parents = rows.map((row) => row.parent);
      return { held, lengths, cache: cache.advance(lengths, parents) };
    },
    close() {
      release(memories);
      cache.close();
    },
  };
}
