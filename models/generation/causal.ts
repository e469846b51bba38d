/**
 * Decodes with a decoder-only model. Each prompt is read alone, so none is padded while that costs most. Its keys and
 * values then serve all its beams, beside the cache of what they have written.
 */
import type { CausalArchitecture, Span } from "../families/llama.ts";
import { attend, type Memory, mergeHeads, type Packing, pack, splitHeads } from "../nn/attention.ts";
import {
  applyNorm,
  computeRotation,
  countUpTo,
  createMask,
  groupHeads,
  limitReach,
  maskDistances,
  type Rotation,
  runBlock,
  splitBlocks,
  ungroupHeads,
} from "../nn/causal.ts";
import { addBias, scale } from "../nn/layers.ts";
import { applyTransposed, isTransposed, transposeWeight } from "../nn/transposed.ts";
import type { CausalInfo } from "../pretrained/causal.ts";
import { loadCausalWeights, type Weights } from "../pretrained/weights.ts";
import { compile } from "../tensor/compile.ts";
import {
  add,
  cast,
  concatenate,
  DType,
  gather,
  integer,
  integers,
  matmul,
  own,
  release,
  reshape,
  retain,
  run,
  scope,
  sizeOf,
  stack,
  subtract,
  type Tensor,
  toScalar,
  toShape,
} from "../tensor/tensor.ts";
import { type CacheStep, KvCache, openCache } from "./cache.ts";
import type { Decoder } from "./decoder.ts";
import { holdSources } from "./sources.ts";

/** A prompt is read so many tokens at a time, which bounds attention's memory, and spares it most of the hidden half. */
const READ_AT_ONCE = 256;

type KeysAndValues = Pick<Memory, "keys" | "values">;

interface Reading {
  readonly weights: Weights;
  readonly x: Tensor;
  readonly rotation: Rotation;
  readonly mask: Tensor;
  /** [key heads, earlier tokens, d] */
  readonly past?: KeysAndValues;
  /** Only its keys and values are needed. */
  readonly isLast: boolean;
}

interface Stepping extends Pick<Reading, "weights" | "x" | "rotation"> {
  readonly packing: Packing;
  /** [prompts, key heads, longest, d] */
  readonly prompt: KeysAndValues;
  readonly cache: CacheStep;
  /** [prompts, 1, rows · group, longest + capacity] */
  readonly mask: Tensor;
}

interface Places {
  /** [rows] */
  readonly positions: Tensor;
  /** [prompts, 1, 1, longest]: how far back each token of a prompt lies; negative at padding. */
  readonly distances: Tensor;
  readonly cache: Pick<CacheStep, "ancestors" | "keys">;
}

const project =
  (weights: Weights) =>
  (module: string, x: Tensor): Tensor =>
    addBias(applyTransposed(weights, `${module}.weight`, x), weights[`${module}.bias`]);

function readBlock(architecture: CausalArchitecture, { weights, x, rotation, mask, past, isLast }: Reading) {
  let memory = past as KeysAndValues;
  const output = runBlock(architecture, weights, x, {
    rotation,
    project: project(weights),
    attend(...parts) {
      const [queries, keys, values] = parts.map((part) => groupHeads(part, architecture));
      memory = past
        ? { keys: concatenate([past.keys, keys], 1), values: concatenate([past.values, values], 1) }
        : { keys, values };
      return ungroupHeads(attend(queries, { ...memory, mask }), architecture);
    },
  });
  return { memory, output: isLast ? undefined : output };
}

function stepBlock(
  architecture: CausalArchitecture,
  { weights, x, rotation, packing, prompt, cache, mask }: Stepping,
): Tensor {
  const { heads, keyHeads, headSize } = architecture;
  return runBlock(architecture, weights, x, {
    rotation,
    project: project(weights),
    attend(...parts) {
      // A group of heads travels as one wide head.
      const [wide, keys, values] = parts.map((part) => splitHeads(part, packing));
      const count = sizeOf(wide, 0);
      const queries = reshape(wide, [count, keyHeads, -1, headSize]);
      const memories = [prompt, openCache(cache)(0, { keys, values })];
      const scores = concatenate(
        memories.map((memory) => matmul(queries, memory.keys, "NT")),
        3,
      );
      const shares = run("Softmax", [add(scores, mask)]);
      const longest = sizeOf(prompt.keys, 2);
      const [early, late] = [
        [0, longest],
        [longest, -1],
      ].map(([start, size], at) =>
        matmul(run("Slice", [shares, toShape([0, 0, 0, start]), toShape([-1, -1, -1, size])]), memories[at].values),
      );
      const found = reshape(add(early, late), [count, keyHeads, -1, (heads / keyHeads) * headSize]);
      return reshape(mergeHeads(found, packing), [-1, heads * headSize]);
    },
  });
}

function maskStep({ heads, keyHeads }: CausalArchitecture, span: Span, { distances, cache }: Places): Tensor {
  const rows = run("Mul", [toScalar(sizeOf(cache.ancestors, 2)), integer(heads / keyHeads)]);
  const beams = run("FloorDiv", [countUpTo(rows), integer(heads / keyHeads)]);
  const ages = subtract(subtract(toScalar(sizeOf(cache.keys, 0)), integer(1)), cache.keys);
  const written = add(cache.ancestors, maskDistances(ages, limitReach(span)));
  const read = run("Tile", [maskDistances(distances, limitReach(span)), toShape([1, 1, rows, 1])]);
  return concatenate([read, run("GatherV2", [written, beams, integer(2)])], 3);
}

export type CausalGenerator = ReturnType<typeof loadCausalGenerator>;

/** The caller releases `weights`. */
export function loadCausalGenerator(info: CausalInfo) {
  const { architecture } = info;
  const { embedding, head, spans, finalNorm, embeddingScale } = architecture;
  const weights = loadCausalWeights(info, true);
  for (const [name, weight] of Object.entries(weights)) {
    if (name === embedding || weight.shape.length === 1) continue;
    delete weights[name];
    Object.assign(weights, transposeWeight(name, weight));
    release(weight);
  }
  if (!isTransposed(weights, head)) Object.assign(weights, transposeWeight(head, weights[embedding]));

  const embed = (ids: Tensor): Tensor => scale(cast(gather(weights[embedding], ids), DType.float32), embeddingScale);
  return {
    architecture,
    weights,
    blocks: splitBlocks(architecture, weights),
    startReading: compile(({ ids, positions, earlier }: Record<"ids" | "positions" | "earlier", Tensor>) => ({
      x: embed(ids),
      views: spans.map((span) => ({
        rotation: computeRotation(span, positions),
        mask: createMask(architecture, span, positions, earlier),
      })),
    })),
    readBlock: compile((reading: Reading) => readBlock(architecture, reading)),
    startStep: compile((places: Places & { readonly ids: Tensor }) => ({
      x: embed(places.ids),
      views: spans.map((span) => ({
        rotation: computeRotation(span, places.positions),
        mask: maskStep(architecture, span, places),
      })),
    })),
    stepBlock: compile((stepping: Stepping) => stepBlock(architecture, stepping)),
    predict: compile((x: Tensor) => applyTransposed(weights, head, applyNorm(architecture, weights[finalNorm], x))),
  };
}

/** Reads the ids that `memories` lack. Those are each block's keys and values [key heads, tokens, d], and the caller's to release. */
function readPrompt(model: CausalGenerator, ids: Int32Array, memories: KeysAndValues[]): void {
  const { blocks, width } = model.architecture;
  const known = memories[0]?.keys.shape[1] ?? 0;
  const size = Math.ceil((ids.length - known) / Math.ceil((ids.length - known) / READ_AT_ONCE));
  for (let start = known; start < ids.length; start += size) {
    const part = ids.subarray(start, start + size);
    own(() => {
      const positions = integers(part.map((_, at) => start + at));
      let { x, views } = model.startReading({ ids: integers(part), positions, earlier: integer(start) });
      for (const [at, { span }] of blocks.entries()) {
        const [past, isLast] = [memories[at], at === blocks.length - 1];
        const { memory, output } = model.readBlock({
          weights: model.blocks[at],
          x: x.declare([-1, width]),
          ...views[span],
          past,
          isLast,
        });
        memories[at] = own(() => memory);
        release(past);
        x = output ?? x;
      }
    });
  }
}

/** The system's turn, the shots and the start of the instruction, which need reading only once. */
function findSharedStart([first, ...others]: readonly Int32Array[]): Int32Array {
  const end = first.findIndex((id, at) => others.some((ids) => ids[at] !== id));
  return end < 0 ? first : first.subarray(0, end);
}

/** By block, [prompts, key heads, longest, d], padded at the end. */
function readPrompts(model: CausalGenerator, prompts: readonly Int32Array[], longest: number): KeysAndValues[] {
  const { blocks, keyHeads, headSize } = model.architecture;
  // The last token is left for the first step. A prompt of one token is read all the same, and hidden.
  const heads = prompts.map((ids) => ids.subarray(0, Math.max(ids.length - 1, 1)));
  const [shared, read]: [KeysAndValues[], KeysAndValues[][]] = [[], []];
  const join = (parts: readonly Tensor[]): Tensor =>
    stack(parts.map((part) => run("Pad", [part, integers([0, 0, 0, longest - part.shape[1], 0, 0], [3, 2])]))).declare([
      -1,
      keyHeads,
      -1,
      headSize,
    ]);
  try {
    readPrompt(model, findSharedStart(heads), shared);
    for (const ids of heads) {
      read.push(retain([...shared]));
      readPrompt(model, ids, read[read.length - 1]);
    }
    return blocks.map(() => {
      const parts = read.map((memories) => memories[0]);
      const joined = scope(() => ({
        keys: join(parts.map(({ keys }) => keys)),
        values: join(parts.map(({ values }) => values)),
      }));
      release(read.map((memories) => memories.shift()));
      return joined;
    });
  } finally {
    release([shared, read]);
  }
}

/** A row's first token is the last of its prompt. */
export function openCausalDecoder(model: CausalGenerator, prompts: readonly Int32Array[]): Decoder {
  const { blocks, keyHeads, headSize, width } = model.architecture;
  const longest = Math.max(...prompts.map(({ length }) => length - 1), 1);
  const memories = own(() => readPrompts(model, prompts, longest));
  const kept = holdSources(prompts.length, memories, new KvCache(blocks.length, keyHeads, headSize));

  return {
    step(rows) {
      const { held, lengths, cache } = kept.advance(rows);
      const written = rows[0].tokens.length - 1;
      const distances = new Int32Array(held.length * longest).fill(-1);
      for (const [at, source] of held.entries()) {
        const read = prompts[source].length - 1;
        for (let position = 0; position < read; position++)
          distances[at * longest + position] = read + written - position;
      }
      const { stores, ...step } = cache;
      const packing = pack(lengths, keyHeads);
      let { x, views } = model.startStep({
        ids: integers(rows.map((row) => row.tokens[written])),
        positions: integers(rows.map((row) => prompts[row.source].length - 1 + written)),
        distances: integers(distances, [held.length, 1, 1, longest]),
        cache: step,
      });
      for (const [at, { span }] of blocks.entries()) {
        const own = { weights: model.blocks[at], prompt: memories[at], cache: { ...step, stores: [stores[at]] } };
        x = model.stepBlock({ ...own, ...views[span], x: x.declare([-1, width]), packing });
      }
      return model.predict(x);
    },
    close: kept.close,
  };
}
