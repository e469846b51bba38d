/**
 * The keys and values of a decoder's self-attention. A source's beams share one store, which grows in place, and a mask
 * shows each beam its own ancestors. So nothing is copied when beams are reordered.
 */
import { MASKED, type Memory } from "../nn/attention.ts";
import { compile, mapTensors } from "../tensor/compile.ts";
import {
  add,
  concatenate,
  floats,
  gather,
  integer,
  integers,
  own,
  release,
  reshape,
  run,
  sizeOf,
  type Tensor,
  zeros,
} from "../tensor/tensor.ts";

/** The stores grow by so many steps at a time. */
const GROWTH_STEPS = 8;

/** What a compiled step takes of the cache. */
export interface CacheStep {
  /** By block, its keys and its values: [sources, heads, capacity, d]. */
  readonly stores: readonly (readonly Tensor[])[];
  /** [sources, 1, rows, capacity]: MASKED but at each row's ancestors. */
  readonly ancestors: Tensor;
  /** [capacity]: each slot's place among so many keys, of which the latest token is the last. */
  readonly keys: Tensor;
  /** Where the new keys and values go, among the rows of a store. */
  readonly slots: Tensor;
}

const gatherAll = compile(({ value, rows }: { value: unknown; rows: Tensor }) =>
  mapTensors(value, (x) => gather(x, rows)),
);

/** Those rows of each tensor in `value`. */
export const keepRows = <A>(value: A, indices: readonly number[]): A =>
  gatherAll({ value, rows: integers(indices) }) as A;

const widen = compile(({ stores, by }: { stores: Tensor[][]; by: Tensor }) =>
  stores.map((pair) => pair.map((x) => concatenate([x, zeros([sizeOf(x, 0), x.shape[1], by, x.shape[3]])], 2))),
);

export class KvCache {
  #stores: Tensor[][] = [];
  #capacity = 0;
  /** By slot, the position of the token in it. */
  readonly #positions: number[] = [];
  /** By row of the last step, the slots of its tokens. */
  #paths: number[][] = [];
  readonly #sizes: { blocks: number; heads: number; headWidth: number };

  constructor(blocks: number, heads: number, headWidth: number) {
    this.#sizes = { blocks, heads, headWidth };
  }

  /** `lengths` says how many rows each source has, and `parents` gives each row's own in the last step. */
  advance(lengths: readonly number[], parents: readonly number[]): CacheStep {
    const [width, first] = [Math.max(...lengths), this.#positions.length];
    const places = lengths.flatMap((length, source) => Array.from({ length }, (_, beam) => ({ source, beam })));
    this.#paths = places.map(({ beam }, row) => [...(this.#paths[parents[row]] ?? []), first + beam]);
    const position = this.#paths[0].length - 1;
    this.#positions.push(...new Array(width).fill(position));
    if (this.#positions.length > this.#capacity) this.#grow(lengths.length, GROWTH_STEPS * width);
    const capacity = this.#capacity;

    const hidden = new Float32Array(lengths.length * width * capacity).fill(MASKED);
    for (const [row, { source, beam }] of places.entries()) {
      for (const slot of this.#paths[row]) hidden[(source * width + beam) * capacity + slot] = 0;
    }
    const keys = new Int32Array(capacity).map((_, slot) => capacity - 1 - position + (this.#positions[slot] ?? 0));
    const slots = new Int32Array(lengths.length * this.#sizes.heads * width).map(
      (_, at) => Math.floor(at / width) * capacity + first + (at % width),
    );
    return {
      stores: this.#stores,
      ancestors: floats(hidden, [lengths.length, 1, width, capacity]),
      keys: integers(keys),
      slots: integers(slots),
    };
  }

  #grow(sources: number, by: number): void {
    const { blocks, heads, headWidth } = this.#sizes;
    const open = (): Tensor => zeros([sources, heads, by, headWidth]).declare([-1, heads, -1, headWidth]);
    this.#replace((stores) =>
      stores.length > 0 ? widen({ stores, by: integer(by) }) : Array.from({ length: blocks }, () => [open(), open()]),
    );
    this.#capacity += by;
  }

  #replace(make: (stores: Tensor[][]) => Tensor[][]): void {
    const made = own(() => make(this.#stores));
    release(this.#stores);
    this.#stores = made;
  }

  keepSources(indices: readonly number[]): void {
    this.#replace((stores) => keepRows(stores, indices));
  }

  close(): void {
    release(this.#stores.splice(0));
  }
}

const flatten = (x: Tensor): Tensor => reshape(x, [-1, x.shape[3]]);

/**
 * The result takes a block's new keys and values [sources, heads, rows, d], stores them, and gives all that they attend
 * to. `bias` is [heads, 1, capacity].
 */
export function openCache(
  { stores, ancestors, keys, slots }: CacheStep,
  bias?: Tensor,
): (block: number, latest: Memory) => Memory {
  const mask = bias ? add(ancestors, run("GatherV2", [bias, keys, integer(2)])) : ancestors;
  return (block, latest) => {
    // A reshaped tensor shares its memory, and this op writes into its input.
    for (const [at, part] of [latest.keys, latest.values].entries()) {
      run("InplaceUpdate", [flatten(stores[block][at]), slots, flatten(part)]);
    }
    return { keys: stores[block][0], values: stores[block][1], mask };
  };
}
