/** Decodes a token at a time for any number of rows per source. All the rows of a source share its keys and values. */
import type { Memory } from "./attention.ts";
import { pack } from "./packing.ts";
import { concatenate, gather, integers, own, release, retain, type Tensor } from "./tensor.ts";
import { decode, encode } from "./transformer.ts";
import type { Model } from "./weights.ts";

/** A sequence that goes on. The rows of one source are neighbours, and sources keep their order. */
export interface Row {
  readonly source: number;
  /** Its row in the last step. */
  readonly parent: number;
  /** From the start token on. */
  readonly tokens: readonly number[];
}

export interface Decoder {
  /** The logits [rows, vocabulary] of each row's next token. A source left without rows is dropped for good. */
  step(rows: readonly Row[]): Tensor;
  close(): void;
}

export function openDecoder(model: Model, sources: readonly Int32Array[]): Decoder {
  const { heads } = model.architecture.decoder;
  const memories = own(() => encode(model, sources));
  let live = sources.map((_, index) => index);
  const cache: Memory[] = []; // by block: [rows, heads, past, d]

  return {
    step(rows) {
      const groups = Map.groupBy(rows, (row) => row.source);
      if (groups.size < live.length) {
        const kept = [...groups.keys()].map((source) => live.indexOf(source));
        select(memories, kept);
        live = [...groups.keys()];
      }
      const parents = rows.map((row) => row.parent);
      if (rows.length !== cache[0]?.keys.shape[0] || parents.some((parent, row) => parent !== row)) {
        select(cache, parents);
      }

      const past = rows[0].tokens.length - 1;
      const ids = rows.map((row) => row.tokens[past]);
      const perSource = [...groups.values()].map((group) => group.length);
      return decode(model, ids, {
        packing: pack(new Array(rows.length).fill(1), heads),
        past,
        remember: (block, latest) => replace(cache, block, past === 0 ? latest : extend(cache[block], latest)),
        sources: { memories, packing: pack(perSource, heads) },
      });
    },
    close: () => release([memories, cache]),
  };
}

function replace(memories: Memory[], block: number, memory: Memory): Memory {
  const earlier = memories[block];
  memories[block] = retain(memory);
  release(earlier);
  return memory;
}

function select(memories: Memory[], indices: readonly number[]): void {
  for (const [block, { keys, values, mask }] of memories.entries()) {
    own(() => {
      const pick = (x: Tensor): Tensor => gather(x, integers(indices));
      replace(memories, block, { keys: pick(keys), values: pick(values), mask: mask && pick(mask) });
    });
  }
}

function extend(earlier: Memory, latest: Memory): Memory {
  return { keys: concatenate([earlier.keys, latest.keys], 2), values: concatenate([earlier.values, latest.values], 2) };
}
