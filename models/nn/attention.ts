/** Dot-product attention, the packing of sequences into its heads, and its masks and position biases. */

import type { Stack } from "../families/architecture.ts";
import { differentiable } from "../tensor/tape.ts";
import {
  add,
  cast,
  DType,
  floats,
  gather,
  integer,
  integers,
  matmul,
  multiply,
  reshape,
  run,
  type Size,
  scope,
  sizeOf,
  subtract,
  sum,
  sumRows,
  type Tensor,
  toScalar,
  widen,
} from "../tensor/tensor.ts";
import { applyMask, type Dropout } from "./dropout.ts";
import { embed, narrow } from "./layers.ts";

/** What is attended to. */
export interface Memory {
  /** [batch, heads, keys, d] */
  readonly keys: Tensor;
  readonly values: Tensor;
  /** Added to the scores: [batch, 1, 1, keys] to hide padding, or [queries, keys] to hide the future. */
  readonly mask?: Tensor;
  /** As in Packing. */
  readonly unpadded?: Tensor;
}

/** Is shown each costly result, and may put in its place the same one from an earlier pass. */
export type Recall = (result: Tensor) => Tensor;

/**
 * softmax(q·kᵀ + bias + mask)·v, for queries [batch, heads, queries, d] and a bias [heads, queries, keys]. It is one op
 * on the tape, which keeps its probabilities and its dropout mask, but not its scores.
 */
export function attend(queries: Tensor, memory: Memory, bias?: Tensor, dropout?: Dropout): Tensor {
  const inputs = [queries, memory.keys, memory.values, ...(bias ? [bias] : [])];
  return differentiable(inputs, () => computeAttention(queries, memory, bias, dropout));
}

/** `attend`, as a part of a larger op on the tape. */
export function computeAttention(
  queries: Tensor,
  memory: Memory,
  bias?: Tensor,
  dropout?: Dropout,
  recall: Recall = (result) => result,
): { output: Tensor; saved: unknown; backward(gradient: Tensor): Tensor[] } {
  const [asked, keys, values] = [queries, memory.keys, memory.values].map(narrow);
  const weights = scope(() => {
    let scores = widen(matmul(asked, keys, "NT"));
    if (bias) scores = add(scores, bias);
    if (memory.mask) scores = add(scores, memory.mask);
    return recall(narrow(run("Softmax", [scores])));
  });
  const kept = dropout?.draw(weights);
  const drop = (x: Tensor, mask = kept): Tensor => (mask ? applyMask(x, mask) : x);
  // Dropout's gain goes on the output, which is far smaller than the weights.
  const amplify = (x: Tensor): Tensor => (dropout ? narrow(multiply(x, dropout.gain)) : x);
  const output = recall(amplify(matmul(drop(weights), values)));

  const backward = (gradient: Tensor): Tensor[] => {
    const amplified = amplify(gradient);
    const factors = kept && cast(kept, weights.dtype);
    const ofValues = scope(() => matmul(drop(weights, factors), amplified, "TN"));
    // Softmax's gradient subtracts Σ weight · its gradient from each row, and that sum equals gradient · output.
    const centre = sumRows(multiply(widen(gradient), output));
    const ofWeights = scope(() => drop(matmul(amplified, values, "NT"), factors));
    const ofScores = scope(() => narrow(multiply(subtract(ofWeights, centre), weights)));
    return [matmul(ofScores, keys), matmul(ofScores, asked, "TN"), ofValues, ...(bias ? [sum(ofScores, 0)] : [])];
  };
  return { output, saved: [asked, keys, values, weights, kept, output], backward };
}

/** Added to a score that must get no attention. */
export const MASKED = -1e30;

/**
 * Sequences lie end to end as [tokens, width] everywhere but in attention, which needs [batch, heads, length, head width].
 * One gather goes each way, so nothing is transposed and no linear layer sees padding.
 */
export interface Packing {
  readonly heads: number;
  /** [batch, heads, longest]: the packed row of each slot. Padding repeats row 0. */
  readonly rows: Tensor;
  /** [tokens · heads]: the slot of each packed row. */
  readonly slots: Tensor;
  /** [tokens]: each token's place in its sequence. */
  readonly positions: Tensor;
  /** [batch, 1, 1, longest]: MASKED at padding, else 0. */
  readonly mask: Tensor;
  /** The length of the longest sequence, where a bucket may have made `longest` greater. */
  readonly unpadded?: Tensor;
}

/** The sizes to pad sequences to, so that XLA sees few shapes. `tokens` is at most the batch's size times `longest`. */
export interface Room {
  readonly longest: number;
  readonly tokens: number;
}

export const measureRoom = (lengths: readonly number[]): Room => ({
  longest: Math.max(...lengths),
  tokens: lengths.reduce((total, length) => total + length, 0),
});

/** It holds only tensors and `heads`, so that it can be the input of a compiled function. */
export function pack(lengths: readonly number[], heads: number, room?: Room): Packing {
  const [batch, { longest, tokens }] = [lengths.length, room ?? measureRoom(lengths)];
  const rows = new Int32Array(batch * heads * longest);
  const slots = new Int32Array(tokens * heads);
  const mask = new Float32Array(batch * longest).fill(MASKED);
  let row = 0;
  for (const [sequence, length] of lengths.entries()) {
    mask.fill(0, sequence * longest, sequence * longest + length);
    for (let position = 0; position < length; position++) {
      for (let head = 0; head < heads; head++, row++) {
        slots[row] = (sequence * heads + head) * longest + position;
        rows[slots[row]] = row;
      }
    }
  }
  // The tokens that fill a bucket read a slot of padding, whose gradient is always 0.
  const short = lengths.findIndex((length) => length < longest);
  slots.fill(short * heads * longest + lengths[short], row);
  const positions = new Int32Array(tokens);
  positions.set(listPositions(lengths, 0));
  return {
    heads,
    unpadded: room && integer(Math.max(...lengths)),
    rows: integers(rows, [batch, heads, longest]),
    slots: integers(slots),
    positions: integers(positions),
    mask: floats(mask, [batch, 1, 1, longest]),
  };
}

/** `filler` follows them, up to the room's tokens. */
export function joinSequences(sequences: readonly Int32Array[], room?: Room, filler = 0): Int32Array {
  const tokens = room?.tokens ?? sequences.reduce((total, { length }) => total + length, 0);
  const joined = new Int32Array(tokens).fill(filler);
  let start = 0;
  for (const sequence of sequences) {
    joined.set(sequence, start);
    start += sequence.length;
  }
  return joined;
}

const toSlots = (x: Tensor, { rows, heads }: Packing): Tensor => gather(reshape(x, [-1, x.shape[1] / heads]), rows);

const toRows = (x: Tensor, { slots, heads }: Packing): Tensor =>
  reshape(gather(reshape(x, [-1, x.shape[3]]), slots), [-1, heads * x.shape[3]]);

/** [batch, 1, longest, 1]: 0 at padding, else 1. */
function markTokens({ mask }: Packing, dtype: number): Tensor {
  return reshape(cast(run("Equal", [mask, 0]), dtype), [sizeOf(mask, 0), 1, -1, 1]);
}

/** [tokens, heads · d] → [batch, heads, longest, d] */
export function splitHeads(x: Tensor, packing: Packing): Tensor {
  return differentiable([x], () => ({
    output: toSlots(x, packing),
    saved: packing,
    backward: (gradient) => [toRows(gradient, packing)],
  }));
}

/** [batch, heads, longest, d] → [tokens, heads · d] */
export function mergeHeads(x: Tensor, packing: Packing): Tensor {
  return differentiable([x], () => ({
    output: toRows(x, packing),
    saved: packing,
    backward: (gradient) => [multiply(toSlots(gradient, packing), markTokens(packing, gradient.dtype))],
  }));
}

/** The position of each token of sequences that lie end to end, counted from `first`. */
export function listPositions(lengths: readonly number[], first: number): number[] {
  return lengths.flatMap((length) => Array.from({ length }, (_, position) => first + position));
}

/** [queries, keys]: how many places each key lies after each query, where the queries are the last of the keys. */
function measureOffsets(queries: Size, keys: Size): Tensor {
  const countBack = (size: Size): Tensor =>
    cast(run("Range", [toScalar(size), toScalar(0), toScalar(-1)]), DType.float32);
  return subtract(reshape(countBack(queries), [-1, 1]), countBack(keys));
}

/** [queries, keys] */
export function createCausalMask(length: Size): Tensor {
  return scope(() => multiply(cast(run("Greater", [measureOffsets(length, length), 0]), DType.float32), MASKED));
}

/** [heads, queries, keys], where the queries are the last of the keys; none for a stack without relative positions. */
export function positionBias(
  weights: Record<string, Tensor>,
  { causal, relative }: Stack,
  queries: Size,
  keys: Size,
): Tensor | undefined {
  if (!relative) return undefined;
  const table = weights[relative.table];
  const [count, heads] = table.shape;
  // Entry i is for a key that lies i − reach places after its query. Those further off share the outermost buckets.
  const reach = Math.max(relative.maxDistance, count);
  const buckets = Int32Array.from({ length: 2 * reach + 1 }, (_, i) =>
    findBucket(i - reach, count, causal, relative.maxDistance),
  );
  const transpose = (x: Tensor): Tensor => run("Transpose", [x, integers([1, 0])]);
  return scope(() => {
    const near = run("Minimum", [run("Maximum", [measureOffsets(queries, keys), -reach]), reach]);
    const entries = cast(reshape(add(near, reach), [-1]), DType.int32);
    const rows = embed(embed(table, buckets), entries); // [queries · keys, heads]
    return differentiable([rows], () => ({
      output: reshape(transpose(rows), [heads, queries, keys]),
      saved: [],
      backward: (gradient) => [transpose(reshape(gradient, [heads, -1]))],
    }));
  });
}

/** Half of a side's buckets hold one distance each; the rest widen logarithmically, up to `maxDistance`. */
function findBucket(offset: number, count: number, causal: boolean, maxDistance: number): number {
  const side = causal ? count : Math.floor(count / 2);
  const base = !causal && offset > 0 ? side : 0;
  const distance = causal ? Math.max(-offset, 0) : Math.abs(offset);
  const exact = Math.floor(side / 2);
  if (distance < exact) return base + distance;
  // Rounded as PyTorch's float32 is, since some distances fall right on a boundary.
  const share = Math.fround(Math.fround(Math.log(distance / exact)) / Math.fround(Math.log(maxDistance / exact)));
  return base + Math.min(exact + Math.floor(Math.fround(share * (side - exact))), side - 1);
}
