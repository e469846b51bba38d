/** Linear layers for generation, kept as float32 [inputs, outputs]: a product of few rows is 2 to 3 times as fast that way. */
import type { Weights } from "../pretrained/weights.ts";
import { cast, DType, integers, matmul, own, run, type Tensor } from "../tensor/tensor.ts";

const PADDING = 16;
/** Rows that lie a multiple of 1 kB apart crowd into a few sets of a CPU's cache, which halves the speed. */
const measurePadding = (outputs: number): number =>
  outputs % 256 === 0 && process.env.SUNTO_DEVICE !== "cuda" ? PADDING : 0;
const padded = (name: string): string => `${name}.padded`;

/** The one entry that stands for the weight `name`. The caller releases it. */
export function transposeWeight(name: string, weight: Tensor): Weights {
  const [outputs, inputs] = weight.shape;
  const extra = measurePadding(outputs);
  const result = own(() => {
    const turned = cast(run("Transpose", [weight, integers([1, 0])]), DType.float32);
    return (extra ? run("Pad", [turned, integers([0, 0, 0, extra], [2, 2])]) : turned).declare([
      inputs,
      outputs + extra,
    ]);
  });
  return { [extra ? padded(name) : name]: result };
}

export const isTransposed = (transposed: Weights, name: string): boolean =>
  name in transposed || padded(name) in transposed;

/** The outputs, and after them any padding. */
export const multiplyTransposed = (transposed: Weights, name: string, x: Tensor): Tensor =>
  matmul(x, transposed[padded(name)] ?? transposed[name]);

/** [rows, inputs] → [rows, outputs] */
export function applyTransposed(transposed: Weights, name: string, x: Tensor): Tensor {
  const [product, weight] = [multiplyTransposed(transposed, name, x), transposed[padded(name)]];
  return weight ? run("Slice", [product, integers([0, 0]), integers([-1, weight.shape[1] - PADDING])]) : product;
}
