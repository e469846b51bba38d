/** LoRA: a frozen linear layer gains a trained update of low rank. */
import * as Record from "effect/Record";
import type { Weights } from "../pretrained/weights.ts";
import { differentiable } from "../tensor/tape.ts";
import { add, matmul, multiply, run, type Tensor, widen } from "../tensor/tensor.ts";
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

const findPair = (weight: string, lora: Lora | undefined): Tensor[] =>
  nameLora(weight).flatMap((name) => lora?.weights[name] ?? []);

/** y + scale · x·Aᵀ·Bᵀ, where y is the layer's own result for x. A layer without an adapter keeps y. */
export function addLora(y: Tensor, x: Tensor, weight: string, lora: Lora | undefined): Tensor {
  const [a, b] = findPair(weight, lora);
  if (!lora || !a) return y;
  return residual(y, linear(scale(linear(applyDropout(x, lora.dropout), a), lora.scale), b));
}

/** W + scale · B·A, as float32. For many tokens that costs less than `addLora`, but it cannot drop out. */
export const mergeLora = (frozen: Weights, lora: Lora): Weights =>
  Record.map(frozen, (matrix, name) => {
    const [a, b] = findPair(name, lora);
    return a ? add(widen(matrix), matmul(multiply(b, lora.scale), a)) : widen(matrix);
  });

/** Gives A and B their gradients, where y is the result for x of a weight from `mergeLora`. */
export function followLora(y: Tensor, x: Tensor, weight: string, lora: Lora | undefined): Tensor {
  const [a, b] = findPair(weight, lora);
  if (!lora || !a) return y;
  return differentiable([y, a, b], () => ({
    output: run("Identity", [y]),
    saved: [x, a, b],
    backward: (gradient) => [
      gradient,
      multiply(matmul(matmul(gradient, b), x, "TN"), lora.scale),
      multiply(matmul(gradient, matmul(x, a, "NT"), "TN"), lora.scale),
    ],
  }));
}
