/**
 * A block of a decoder-only model. All of a model's blocks are alike, so one compiled function runs each in turn, with
 * its weights as inputs. Training and generation differ in how they project and what they attend to.
 */
import type { CausalArchitecture, Span } from "../families/llama.ts";
import type { Weights } from "../pretrained/weights.ts";
import { differentiable } from "../tensor/tape.ts";
import {
  add,
  cast,
  concatenate,
  DType,
  floats,
  integer,
  integers,
  multiply,
  reshape,
  run,
  type Size,
  sizeOf,
  subtract,
  type Tensor,
  toScalar,
  toShape,
} from "../tensor/tensor.ts";
import { computeAttention, MASKED, type Recall } from "./attention.ts";
import type { Dropout } from "./dropout.ts";
import { activations, addConstant, embed, gate, normalise, residual } from "./layers.ts";

/** RoPE's factors for each token, as [tokens, 1, head size]. The first half of `sin` is negated. */
export interface Rotation {
  readonly cos: Tensor;
  readonly sin: Tensor;
}

export interface BlockPass {
  readonly rotation: Rotation;
  /** The tokens whose results are wanted, if not all. */
  readonly rows?: Tensor;
  /** Applies the linear layer of that module. */
  project(module: string, x: Tensor): Tensor;
  /** Takes [tokens, heads · d], and twice [tokens, key heads · d]. Gives [tokens, heads · d]. */
  attend(queries: Tensor, keys: Tensor, values: Tensor): Tensor;
}

/** [tokens, width] → [tokens, width]. `weights` are the block's, without its prefix. */
export function runBlock(architecture: CausalArchitecture, weights: Weights, x: Tensor, pass: BlockPass): Tensor {
  const { modules, heads, keyHeads, headSize, scoreScale, activation } = architecture;
  const { project, rotation, rows } = pass;
  const choose = (all: Tensor): Tensor => (rows ? embed(all, rows) : all);
  const norm = (module: string | undefined, input: Tensor): Tensor =>
    module ? applyNorm(architecture, weights[`${module}.weight`], input) : input;
  const place = (module: string | undefined, input: Tensor, count: number, turn: Rotation): Tensor => {
    const normed = module ? regroup(norm(module, regroup(input, headSize)), count * headSize) : input;
    return rotate(normed, count, headSize, turn);
  };

  const input = norm(modules.attentionNorm, x);
  // The scores' scale goes on the rotation, which is far smaller than the queries.
  const scaled = { cos: multiply(rotation.cos, scoreScale), sin: multiply(rotation.sin, scoreScale) };
  const queries = place(modules.queryNorm, project(modules.query, input), heads, scaled);
  const keys = place(modules.keyNorm, project(modules.key, input), keyHeads, rotation);
  const found = pass.attend(queries, keys, project(modules.value, input));
  const attended = residual(choose(x), norm(modules.afterAttention, project(modules.output, choose(found))));

  const normed = norm(modules.feedForwardNorm, attended);
  const hidden = gate(activations[activation](project(modules.gate, normed)), project(modules.up, normed));
  return residual(attended, norm(modules.afterFeedForward, project(modules.down, hidden)));
}

export function applyNorm(architecture: CausalArchitecture, weight: Tensor, x: Tensor): Tensor {
  const offset = architecture.normOffset && floats(Float32Array.of(architecture.normOffset), []);
  return normalise(x, offset ? addConstant(weight, offset) : weight, undefined, architecture);
}

/** The same values in rows of another width. */
function regroup(x: Tensor, width: number): Tensor {
  return differentiable([x], () => ({
    output: reshape(x, [-1, width]),
    saved: [],
    backward: (gradient) => [reshape(gradient, [-1, x.shape[1]])],
  }));
}

/** `positions` is [tokens]. */
export function computeRotation({ frequencies }: Span, positions: Tensor): Rotation {
  const angles = multiply(
    reshape(cast(positions, DType.float32), [-1, 1, 1]),
    floats(frequencies, [frequencies.length]),
  );
  const [cos, sin] = [run("Cos", [angles]), run("Sin", [angles])];
  return { cos: concatenate([cos, cos], 2), sin: concatenate([run("Neg", [sin]), sin], 2) };
}

/** Turns each pair of a head's dimensions, one from each half, by its angle. The gradient is turned back. */
function rotate(x: Tensor, heads: number, headSize: number, { cos, sin }: Rotation): Tensor {
  const turn = (values: Tensor, join: typeof add): Tensor => {
    const swapped = run("ReverseV2", [reshape(values, [-1, 2, headSize / 2]), integers([1])]);
    const [straight, crossed] = [values, swapped].map((part) => reshape(part, [-1, heads, headSize]));
    return reshape(join(multiply(straight, cos), multiply(crossed, sin)), [-1, heads * headSize]);
  };
  return differentiable([x], () => ({
    output: turn(x, add),
    saved: [cos, sin],
    backward: (gradient) => [turn(gradient, subtract)],
  }));
}

/** MASKED where a key lies after its query, or `reach` or more tokens before it. */
export function maskDistances(distances: Tensor, reach: Tensor): Tensor {
  const hidden = run("LogicalOr", [run("Less", [distances, integer(0)]), run("GreaterEqual", [distances, reach])]);
  return multiply(cast(hidden, DType.float32), MASKED);
}

export const countUpTo = (size: Size): Tensor => run("Range", [integer(0), toScalar(size), integer(1)]);

/** A window that int32 can hold. */
export const limitReach = ({ window }: Span): Tensor => integer(Math.min(window, 2 ** 30));

/**
 * [tokens · group, earlier + tokens], for queries as `groupHeads` lays them out. Sequences lie end to end, and a token sees
 * as far back as its position says.
 */
export function createMask(
  { heads, keyHeads }: CausalArchitecture,
  span: Span,
  positions: Tensor,
  earlier: Tensor,
): Tensor {
  const [tokens, group] = [toScalar(sizeOf(positions, 0)), heads / keyHeads];
  const column = (values: Tensor): Tensor =>
    reshape(run("Tile", [reshape(values, [-1, 1]), integers([1, group])]), [-1, 1]);
  const distances = subtract(column(add(countUpTo(tokens), earlier)), countUpTo(add(tokens, earlier)));
  return maskDistances(distances, column(run("Minimum", [add(positions, integer(1)), limitReach(span)])));
}

/** So many entries of the middle axis, from `start`. */
const sliceRows = (x: Tensor, start: Size, count: Size): Tensor =>
  run("Slice", [x, toShape([0, start, 0]), toShape([-1, count, -1])]);

/**
 * Attention for grouped heads, a stretch of queries at a time. `masks` has a list for each pack, and in it one for each
 * stretch. A stretch meets only its pack's keys up to its own end, which saves nearly half of the work.
 */
export function attendInStretches(
  queries: Tensor,
  keys: Tensor,
  values: Tensor,
  masks: readonly (readonly Tensor[])[],
  dropout?: Dropout,
  recall?: Recall,
): Tensor {
  return differentiable([queries, keys, values], () => {
    let [nextQuery, firstKey] = [integer(0), integer(0)];
    const packs = masks.map((ofPack) => {
      const stretches = ofPack.map((mask) => {
        const [start, count, reach] = [nextQuery, toScalar(sizeOf(mask, 0)), toScalar(sizeOf(mask, 1))];
        const memory = { keys: sliceRows(keys, firstKey, reach), values: sliceRows(values, firstKey, reach), mask };
        nextQuery = add(start, count);
        const attention = computeAttention(sliceRows(queries, start, count), memory, undefined, dropout, recall);
        return { start, count, reach, ...attention };
      });
      firstKey = add(firstKey, stretches[stretches.length - 1].reach);
      return stretches;
    });
    const join = (each: readonly Tensor[]): Tensor => (each.length > 1 ? concatenate(each, 1) : each[0]);
    return {
      output: join(packs.flat().map(({ output }) => output)),
      saved: packs.flat().map(({ start, count, reach, saved }) => [start, count, reach, saved]),
      backward(gradient) {
        const found = packs.map((stretches) => {
          const parts = stretches.map(({ start, count, backward }) => backward(sliceRows(gradient, start, count)));
          const extend = (total: Tensor, next: Tensor, at: number): Tensor => {
            const margins = toShape([0, 0, 0, subtract(stretches[at].reach, stretches[at - 1].reach), 0, 0]);
            return add(run("Pad", [total, reshape(margins, [3, 2])]), next);
          };
          const [ofQueries, ofKeys, ofValues] = [0, 1, 2].map((input) => parts.map((each) => each[input]));
          return [ofQueries, [ofKeys.reduce(extend)], [ofValues.reduce(extend)]];
        });
        return [0, 1, 2].map((input) => join(found.flatMap((each) => each[input])));
      },
    };
  });
}

const swapAxes = (x: Tensor): Tensor => run("Transpose", [x, integers([1, 0, 2])]);

const toGroups = (x: Tensor, { keyHeads, headSize }: CausalArchitecture, width: number): Tensor =>
  reshape(swapAxes(reshape(x, [-1, keyHeads, width / keyHeads])), [keyHeads, -1, headSize]);

const toTokens = (x: Tensor, { keyHeads }: CausalArchitecture, width: number): Tensor =>
  reshape(swapAxes(reshape(x, [keyHeads, -1, width / keyHeads])), [-1, width]);

/** [tokens, heads · d] → [key heads, tokens · group, d]: the heads that share a key are rows of one product. */
export function groupHeads(x: Tensor, architecture: CausalArchitecture): Tensor {
  return differentiable([x], () => ({
    output: toGroups(x, architecture, x.shape[1]),
    saved: [],
    backward: (gradient) => [toTokens(gradient, architecture, x.shape[1])],
  }));
}

/** [key heads, tokens · group, d] → [tokens, heads · d] */
export function ungroupHeads(x: Tensor, architecture: CausalArchitecture): Tensor {
  const width = architecture.heads * architecture.headSize;
  return differentiable([x], () => ({
    output: toTokens(x, architecture, width),
    saved: [],
    backward: (gradient) => [toGroups(gradient, architecture, width)],
  }));
}

/** Each block's own of `weights`, under their names without its prefix. */
export function splitBlocks({ blocks }: CausalArchitecture, weights: Weights): Weights[] {
  const all = Object.entries(weights);
  return blocks.map(({ prefix }) =>
    Object.fromEntries(
      all.flatMap(([name, weight]) => (name.startsWith(prefix) ? [[name.slice(prefix.length), weight]] : [])),
    ),
  );
}
