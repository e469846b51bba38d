/** A decoder's weights, laid out for generation. */
import type { CausalArchitecture } from "../families/llama.ts";
import type { BlockPass } from "../nn/causal.ts";
import { addBias } from "../nn/layers.ts";
import { applyTransposed, multiplyTransposed, transposeWeight } from "../nn/transposed.ts";
import type { CausalInfo } from "../pretrained/causal.ts";
import { loadCausalWeights, type Weights } from "../pretrained/weights.ts";
import { concatenate, integers, matmul, own, release, reshape, run, type Tensor, widen } from "../tensor/tensor.ts";

/** They read the same input, and make one product, whose weight goes by the first one's name. */
const listJoined = ({ modules }: CausalArchitecture): string[] => [modules.query, modules.key, modules.value];

/**
 * The feed-forward layer's first two weights are cut into panels of so many outputs, [panels, inputs, outputs], each of
 * which a CPU reads from end to end. The hidden units then lie as [panels, tokens, outputs] until the last product.
 */
const PANEL = 64;

const hasPanels = (hidden: number): boolean => hidden % PANEL === 0 && process.env.SUNTO_DEVICE !== "cuda";

const swapAxes = (x: Tensor, order: readonly number[]): Tensor => run("Transpose", [x, integers(order)]);

/** The caller releases them. */
export function loadGenerationWeights(info: CausalInfo): Weights {
  const { blocks, embedding, head, modules, width } = info.architecture;
  const weights = loadCausalWeights(info, true);
  function replace(names: readonly string[], make: (parts: Tensor[]) => Tensor): void {
    const parts = names.map((name) => weights[name]);
    const made = own(() => make(parts.map(widen)));
    for (const name of names) delete weights[name];
    weights[names[0]] = made.declare(made.shape);
    release(parts);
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
    const [hidden] = weights[`${prefix}${modules.up}.weight`].shape;
    const panel = hasPanels(hidden) ? PANEL : hidden;
    for (const module of [modules.gate, modules.up]) {
      const [weight, bias] = ["weight", "bias"].map((kind) => `${prefix}${module}.${kind}`);
      replace([weight], ([matrix]) => swapAxes(reshape(matrix, [-1, panel, width]), [0, 2, 1]));
      if (bias in weights) replace([bias], ([row]) => reshape(row, [-1, 1, panel]));
    }
    for (const [name, { shape }] of Object.entries(weights))
      if (name.startsWith(prefix) && shape.length === 2) transpose(name);
  }
  if (head in weights) transpose(head);
  else Object.assign(weights, transposeWeight(head, weights[embedding]));
  return weights;
}

/** For one pass through a block, whose `weights` these are. */
export function projectJointly(architecture: CausalArchitecture, weights: Weights): BlockPass["project"] {
  const { modules, width, heads, keyHeads, headSize } = architecture;
  const [joined, starts] = [listJoined(architecture), [0, heads, heads + keyHeads]];
  let product: Tensor | undefined;
  function multiply(module: string, x: Tensor): Tensor {
    const [at, name] = [joined.indexOf(module), `${module}.weight`];
    if (module === modules.gate || module === modules.up) return matmul(reshape(x, [1, -1, width]), weights[name]);
    if (module === modules.down)
      return applyTransposed(weights, name, reshape(swapAxes(x, [1, 0, 2]), [-1, x.shape[0] * x.shape[2]]));
    if (at < 0) return applyTransposed(weights, name, x);
    product ??= multiplyTransposed(weights, `${joined[0]}.weight`, x);
    const size = (at === 0 ? heads : keyHeads) * headSize;
    return run("Slice", [product, integers([0, starts[at] * headSize]), integers([-1, size])]);
  }
  return (module, x) => addBias(multiply(module, x), weights[`${module}.bias`]);
}
