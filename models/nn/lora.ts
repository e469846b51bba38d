/** LoRA: a frozen linear layer gains a trained update of low rank. */
import type { Weights } from "../pretrained/weights.ts";
import type { Tensor } from "../tensor/tensor.ts";
import type { Recall } from "./attention.ts";
import { applyDropout, type Dropout } from "./dropout.ts";
import { linear, residual, scale } from "./layers.ts";

export interface Lora {
  /** Under the names that `nameLora` gives. */
  readonly weights: Weights;
  /** alpha / rank */
  readonly scale: number;
  readonly dropout?: Dropout;
}

/** The names of A [rank, inputs] and B [outputs, rank], for the layer whose weight is called `weight`. */
export const nameLora = (weight: string): string[] =>
  ["A", "B"].map((part) => weight.replace(/weight$/, `lora_${part}.weight`));

/** y + scale · x·Aᵀ·Bᵀ, where y is the layer's own result for x. A layer without an adapter keeps y. `recall` is shown x·Aᵀ. */
export function addLora(
  y: Tensor,
  x: Tensor,
  weight: string,
  lora: Lora | undefined,
  recall: Recall = (low) => low,
): Tensor {
  const [a, b] = nameLora(weight).map((name) => lora?.weights[name]);
  if (!lora || !a || !b) return y;
  return residual(y, linear(recall(scale(linear(applyDropout(x, lora.dropout), a), lora.scale)), b));
}
