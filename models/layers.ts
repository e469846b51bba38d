/** The layers that every family shares, each one op on the tape. Activations are [tokens, width], with no padding. */
import { differentiable } from "./tape.ts";
import {
  add,
  gather,
  integer,
  integers,
  multiply,
  product,
  run,
  runMany,
  subtract,
  sum,
  sumRows,
  type Tensor,
} from "./tensor.ts";

/** The rows of `table` at `ids`. */
export function embed(table: Tensor, ids: ArrayLike<number>): Tensor {
  return differentiable([table], () => {
    const rows = integers(ids);
    return {
      output: gather(table, rows),
      saved: rows,
      backward: (gradient) => [run("UnsortedSegmentSum", [gradient, rows, integer(table.shape[0])])],
    };
  });
}

/** x·Wᵀ, for a weight laid out as PyTorch's: [outputs, inputs]. */
export function linear(x: Tensor, weight: Tensor): Tensor {
  return differentiable([x, weight], () => ({
    output: product(x, weight, "NT"),
    saved: [x, weight],
    backward: (gradient) => [product(gradient, weight), product(gradient, x, "TN")],
  }));
}

export function residual(x: Tensor, update: Tensor): Tensor {
  return differentiable([x, update], () => ({
    output: add(x, update),
    saved: [],
    backward: (gradient) => [gradient, gradient],
  }));
}

export function gate(x: Tensor, by: Tensor): Tensor {
  return differentiable([x, by], () => ({
    output: multiply(x, by),
    saved: [x, by],
    backward: (gradient) => [multiply(gradient, by), multiply(gradient, x)],
  }));
}

export function scale(x: Tensor, factor: number): Tensor {
  if (factor === 1) return x;
  return differentiable([x], () => ({
    output: multiply(x, factor),
    saved: [],
    backward: (gradient) => [multiply(gradient, factor)],
  }));
}

export function rmsNorm(x: Tensor, weight: Tensor, epsilon: number): Tensor {
  const meanRows = (values: Tensor): Tensor => multiply(sumRows(values), 1 / x.shape[1]);
  return differentiable([x, weight], () => {
    const inverse = run("Rsqrt", [add(meanRows(multiply(x, x)), epsilon)]);
    const unit = multiply(x, inverse);
    return {
      output: multiply(unit, weight),
      saved: [unit, inverse, weight],
      backward: (gradient) => {
        const weighted = multiply(gradient, weight);
        const along = multiply(unit, meanRows(multiply(weighted, unit)));
        return [multiply(subtract(weighted, along), inverse), sum(multiply(gradient, unit), 0)];
      },
    };
  });
}

function relu(x: Tensor): Tensor {
  return differentiable([x], () => {
    const output = run("Relu", [x]);
    return { output, saved: output, backward: (gradient) => [run("ReluGrad", [gradient, output])] };
  });
}

/** GELU's tanh form, written as x·σ(ax + bx³). */
function tanhGelu(x: Tensor): Tensor {
  const a = 2 * Math.sqrt(2 / Math.PI);
  const b = a * 0.044715;
  const cubic = (coefficient: number): Tensor => multiply(x, add(multiply(multiply(x, x), coefficient), a));
  return differentiable([x], () => {
    const sigmoid = run("Sigmoid", [cubic(b)]);
    return {
      output: multiply(x, sigmoid),
      saved: [x, sigmoid],
      backward: (gradient) => [multiply(gradient, add(sigmoid, run("SigmoidGrad", [sigmoid, cubic(3 * b)])))],
    };
  });
}

export const activations = { relu, tanhGelu };

/** The sum over rows of −log softmax(logits)[label]. */
export function crossEntropy(logits: Tensor, labels: Int32Array): Tensor {
  return differentiable([logits], () => {
    const [losses, slopes] = runMany("SparseSoftmaxCrossEntropyWithLogits", [logits, integers(labels)], 2);
    return { output: sum(losses, 0), saved: slopes, backward: (gradient) => [multiply(slopes, gradient)] };
  });
}
