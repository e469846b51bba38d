/**
 * Reads a decoder's prompts into keys and values, a few prompts at a time. Their tokens lie end to end, so no linear layer
 * sees padding, and its product is large enough to keep all threads busy.
 */
import type { CausalArchitecture } from "../families/llama.ts";
import {
  attend,
  joinSequences,
  listPositions,
  type Memory,
  mergeHeads,
  type Packing,
  pack,
  splitHeads,
} from "../nn/attention.ts";
import { computeRotation, createMask, type Rotation, runBlock } from "../nn/causal.ts";
import type { Weights } from "../pretrained/weights.ts";
import { compile, mapTensors } from "../tensor/compile.ts";
import { cutBatches } from "../tensor/compute.ts";
import { hasLanes, runInLanes } from "../tensor/lanes.ts";
import {
  concatenate,
  integer,
  integers,
  own,
  release,
  reshape,
  retain,
  run,
  scope,
  sizeOf,
  type Tensor,
} from "../tensor/tensor.ts";
import { projectJointly } from "./causal-weights.ts";

/** A prompt is read in stretches of so many tokens, which bounds attention's memory, and spares it most of the hidden half. */
const STRETCH_TOKENS = 128;
const PROMPTS_AT_ONCE = 10;

/** [prompts, key heads, longest, d], padded at the end. */
type KeysAndValues = Pick<Memory, "keys" | "values">;

/** The same as a decoding step wants them. */
export interface PromptMemory {
  /** [prompts, key heads, d, longest]: a product with a few queries then runs at the speed of memory. */
  readonly transposedKeys: Tensor;
  readonly values: Tensor;
}

interface Reading {
  readonly weights: Weights;
  readonly x: Tensor;
  readonly rotation: Rotation;
  readonly packing: Packing;
  /** It hides what comes later, and so the padding too. */
  readonly mask: Tensor;
  readonly past?: KeysAndValues;
  /** Only its keys and values are needed. */
  readonly isLast: boolean;
}

function readBlock(architecture: CausalArchitecture, { weights, x, rotation, packing, mask, past, isLast }: Reading) {
  let memory = past as KeysAndValues;
  const output = runBlock(architecture, weights, x, {
    rotation,
    project: projectJointly(architecture, weights),
    attend: (...parts) =>
      attendInGroups(architecture, parts, packing, (queries, latest) => {
        memory = past
          ? { keys: concatenate([past.keys, latest.keys], 2), values: concatenate([past.values, latest.values], 2) }
          : latest;
        return attend(queries, { ...memory, mask });
      }),
  });
  return { memory, output: isLast ? undefined : output };
}

/** The heads that share a key travel as one wide head, and `find` gets them as rows: [prompts, key heads, tokens · group, d]. */
export function attendInGroups(
  { heads, keyHeads, headSize }: CausalArchitecture,
  parts: readonly Tensor[],
  packing: Packing,
  find: (queries: Tensor, latest: KeysAndValues) => Tensor,
): Tensor {
  const [wide, keys, values] = parts.map((part) => splitHeads(part, packing));
  const count = sizeOf(wide, 0);
  const found = find(reshape(wide, [count, keyHeads, -1, headSize]), { keys, values });
  const widened = reshape(found, [count, keyHeads, -1, (heads / keyHeads) * headSize]);
  return reshape(mergeHeads(widened, packing), [-1, heads * headSize]);
}

/** The system's turn, the shots and the start of the instruction, which need reading only once. */
function findSharedStart([first, ...others]: readonly Int32Array[]): Int32Array {
  const end = first.findIndex((id, at) => others.some((ids) => ids[at] !== id));
  return end < 0 ? first : first.subarray(0, end);
}

const measureLongest = (prompts: readonly Int32Array[]): number => Math.max(...prompts.map(({ length }) => length));

/** Groups of about one size, as many for each of two lanes. */
function cutGroups(prompts: readonly Int32Array[]): Int32Array[][] {
  const count = hasLanes() ? 2 * Math.ceil(prompts.length / (2 * PROMPTS_AT_ONCE)) : 0;
  return cutBatches(prompts, count ? Math.ceil(prompts.length / count) : PROMPTS_AT_ONCE);
}

/** The result gives each block's keys and values. */
export function compilePromptReader(
  architecture: CausalArchitecture,
  blockWeights: readonly Weights[],
  embed: (ids: Tensor) => Tensor,
): (prompts: readonly Int32Array[]) => PromptMemory[] {
  const { blocks, spans, width, keyHeads, headSize } = architecture;
  const block = compile((reading: Reading) => readBlock(architecture, reading));
  const begin = compile(({ ids, positions, places, earlier }: Record<string, Tensor>) => ({
    x: embed(ids),
    views: spans.map((span) => ({
      rotation: computeRotation(span, positions),
      mask: createMask(architecture, span, places, earlier),
    })),
  }));

  /** Each of `parts` begins at the token `start`. */
  function readStretch(parts: readonly Int32Array[], start: number, memories: KeysAndValues[]): void {
    const lengths = parts.map(({ length }) => length);
    const packing = pack(lengths, keyHeads);
    let { x, views } = begin({
      ids: integers(joinSequences(parts)),
      positions: integers(listPositions(lengths, start)),
      places: integers(listPositions([measureLongest(parts)], start)),
      earlier: integer(start),
    });
    for (const [at, { span }] of blocks.entries()) {
      const [weights, past, isLast] = [blockWeights[at], memories[at], at === blocks.length - 1];
      const { memory, output } = block({ weights, x: x.declare([-1, width]), ...views[span], packing, past, isLast });
      memories[at] = retain(memory);
      release(past);
      x = output ?? x;
    }
  }

  /** Reads what follows the `known` ids that `memories` hold. */
  function read(prompts: readonly Int32Array[], known: number, memories: KeysAndValues[]): void {
    const longest = measureLongest(prompts);
    const size = Math.ceil((longest - known) / Math.ceil((longest - known) / STRETCH_TOKENS));
    for (let start = known; start < longest; start += size) {
      const parts = prompts.map((ids) => ids.subarray(start, start + size));
      own(() => readStretch(parts, start, memories));
    }
  }

  return (prompts) => {
    const [start, longest, batches] = [findSharedStart(prompts), measureLongest(prompts), cutGroups(prompts)];
    const pad = (part: Tensor, at: number): Tensor =>
      run("Pad", [part, integers([0, 0, 0, 0, 0, longest - measureLongest(batches[at]), 0, 0], [4, 2])]);
    const join = (parts: readonly Tensor[]): Tensor => (parts.length > 1 ? concatenate(parts.map(pad), 0) : parts[0]);
    const transpose = (keys: Tensor): Tensor => run("Transpose", [keys, integers([0, 1, 3, 2])]);
    const [shared, groups]: [KeysAndValues[], KeysAndValues[][]] = [[], []];
    try {
      read([start], 0, shared);
      const jobs = batches.map((some, at) => () => {
        const repeat = (part: Tensor): Tensor => run("Tile", [part, integers([some.length, 1, 1, 1])]);
        groups[at] = own(() => mapTensors(shared, repeat) as KeysAndValues[]);
        read(some, start.length, groups[at]);
      });
      runInLanes([0, 1].map((lane) => jobs.filter((_, at) => at % 2 === lane)));
      return blocks.map(() => {
        const parts = groups.map((memories) => memories[0]);
        const joined = scope(() => ({
          transposedKeys: transpose(join(parts.map(({ keys }) => keys))).declare([-1, keyHeads, headSize, -1]),
          values: join(parts.map(({ values }) => values)).declare([-1, keyHeads, -1, headSize]),
        }));
        release(groups.map((memories) => memories.shift()));
        return joined;
      });
    } finally {
      release([shared, groups]);
    }
  };
}
