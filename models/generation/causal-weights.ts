/** A decoder's weights, laid out for generation. */
import type { CausalArchitecture } from "../families/llama.ts";
import type { BlockPass } from "../nn/causal.ts";
import { addBias } from "../nn/layers.ts";
import { applyTransposed, measurePadding, multiplyTransposed, transposeWeight } from "../nn/transposed.ts";
import type { CausalInfo } from "../pretrained/causal.ts";
import { loadCausalWeights, type Weights } from "../pretrained/weights.ts";
import { concatenate, integers, own, release, run, type Tensor, widen } from "../tensor/tensor.ts";

/** They read the same input, and make one product, whose weight goes by the first one's name. */
const listJoined = ({ modules }: CausalArchitecture): string[] => [modules.query, modules.key, modules.value];

/** The caller releases them. */
export function loadGenerationWeights(info: CausalInfo): Weights {
  const { blocks, embedding, head, modules } = info.architecture;
  const weights = loadCausalWeights(info, true);
  function replace(names: readonly string[], make: (parts: Tensor[]) => Tensor): void {
    const parts = names.map((name) => weights[name]);
    const made = own(() => make(parts.map(widen)));
    for (const name of names) delete weights[name];
    weights[names[0]] = made.declare(made.shape);
    release(parts);
  }
  function pad(name: string, axis: number): void {
    const shape = weights[name]?.shape;
    if (!shape || measurePadding(shape[axis]) === 0) return;
    const margins = shape.flatMap((size, at) => [0, at === axis ? measurePadding(size) : 0]);
    replace([name], ([weight]) => run("Pad", [weight, integers(margins, [shape.length, 2])]));
  }
  function transpose(name: string): void {
    const weight = weights[name];
    delete weights[name];
    Object.assign(weights, transposeWeight(name, weight));
    release(weight);
  }

  for (const { prefix } of blocks) {
    const joined = listJoined(info.architecture).map((module) => `${prefix}${module}.weight`);
    replace(joined, (parts) => concatenate(parts, 0));
    // Hidden units that are always 0 do no harm, so these products need not be cut to size.
    for (const module of [modules.gate, modules.up])
      for (const kind of ["weight", "bias"]) pad(`${prefix}${module}.${kind}`, 0);
    pad(`${prefix}${modules.down}.weight`, 1);
    for (const [name, { shape }] of Object.entries(weights))
      if (name.startsWith(prefix) && shape.length > 1) transpose(name);
  }
  if (head in weights) transpose(head);
  else Object.assign(weights, transposeWeight(head, weights[embedding]));
  return weights;
}

/** For one pass through a block, whose `weights` these are. */
export function projectJointly(architecture: CausalArchitecture, weights: Weights): BlockPass["project"] {
  const { heads, keyHeads, headSize } = architecture;
  const [joined, starts] = [listJoined(architecture), [0, heads, heads + keyHeads]];
  let product: Tensor | undefined;
  function multiply(module: string, x: Tensor): Tensor {
    const at = joined.indexOf(module);
    if (at < 0) return applyTransposed(weights, `${module}.weight`, x);
    product ??= multiplyTransposed(weights, `${joined[0]}.weight`, x);
    const size = (at === 0 ? heads : keyHeads) * headSize;
    return run("Slice", [product, integers([0, starts[at] * headSize]), integers([-1, size])]);
  }
  return (module, x) => addBias(multiply(module, x), weights[`${module}.bias`]);
}
