/** T5's relative position bias: a learned number for each head and each bucket of distance. */
import type { Stack } from "./architecture.ts";
import { embed } from "./layers.ts";
import { MASKED } from "./packing.ts";
import { differentiable } from "./tape.ts";
import { add, floats, integers, reshape, run, scope, type Tensor } from "./tensor.ts";

/** [heads, queries, keys], where the queries are the last of the keys. A causal stack's bias also hides later keys. */
export function positionBias(table: Tensor, stack: Stack, queries: number, keys: number): Tensor {
  const [count, heads] = table.shape;
  // Entry i is for a key that lies i − (keys − 1) places after its query.
  const byOffset = Int32Array.from({ length: 2 * keys - 1 }, (_, i) => findBucket(i - (keys - 1), count, stack));
  const buckets = new Int32Array(queries * keys);
  const future = new Float32Array(stack.causal ? queries * keys : 0);
  for (let query = 0; query < queries; query++) {
    const first = queries - 1 - query;
    buckets.set(byOffset.subarray(first, first + keys), query * keys);
    future.fill(MASKED, (query + 1) * keys - first, (query + 1) * keys);
  }
  const transpose = (x: Tensor): Tensor => run("Transpose", [x, integers([1, 0])]);
  return scope(() => {
    const rows = embed(table, buckets); // [queries · keys, heads]
    return differentiable([rows], () => {
      const bias = reshape(transpose(rows), [heads, queries, keys]);
      return {
        output: stack.causal ? add(bias, floats(future, [queries, keys])) : bias,
        saved: [],
        backward: (gradient) => [transpose(reshape(gradient, [heads, -1]))],
      };
    });
  });
}

/** Half of a side's buckets hold one distance each; the rest widen logarithmically, up to `maxDistance`. */
function findBucket(offset: number, count: number, { causal, maxDistance }: Stack): number {
  const side = causal ? count : Math.floor(count / 2);
  const base = !causal && offset > 0 ? side : 0;
  const distance = causal ? Math.max(-offset, 0) : Math.abs(offset);
  const exact = Math.floor(side / 2);
  if (distance < exact) return base + distance;
  // Rounded as PyTorch's float32 is, since some distances fall right on a boundary.
  const share = Math.fround(Math.fround(Math.log(distance / exact)) / Math.fround(Math.log(maxDistance / exact)));
  return base + Math.min(exact + Math.floor(Math.fround(share * (side - exact))), side - 1);
}
