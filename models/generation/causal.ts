/** Decodes with a decoder-only model. A prompt's keys and values serve all its beams, and begin their cache. */
import type { CausalArchitecture, Span } from "../families/llama.ts";
import { type Packing, pack } from "../nn/attention.ts";
import {
  applyNorm,
  computeRotation,
  countUpTo,
  limitReach,
  maskDistances,
  type Rotation,
  runBlock,
  splitBlocks,
} from "../nn/causal.ts";
import { scale } from "../nn/layers.ts";
import { applyTransposed } from "../nn/transposed.ts";
import type { CausalInfo } from "../pretrained/causal.ts";
import type { Weights } from "../pretrained/weights.ts";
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
  run,
  sizeOf,
  subtract,
  type Tensor,
  toScalar,
  toShape,
} from "../tensor/tensor.ts";
import { type CacheStep, KvCache, openCache } from "./cache.ts";
import { attendInGroups, compilePromptReader } from "./causal-prompts.ts";
import { loadGenerationWeights, projectJointly } from "./causal-weights.ts";
import type { Decoder } from "./decoder.ts";
import { holdSources } from "./sources.ts";

interface Stepping {
  readonly weights: Weights;
  readonly x: Tensor;
  readonly rotation: Rotation;
  readonly packing: Packing;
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

function stepBlock(architecture: CausalArchitecture, { weights, x, rotation, packing, cache, mask }: Stepping): Tensor {
  return runBlock(architecture, weights, x, {
    rotation,
    project: projectJointly(architecture, weights),
    attend: (...parts) =>
      attendInGroups(architecture, parts, packing, (queries, latest) => {
        const { keys, values } = openCache(cache)(0, latest);
        // With the keys first, the product reads them in place, where it would make a transposed copy for a few queries.
        const scores = run("Transpose", [matmul(keys, queries, "NT"), integers([0, 1, 3, 2])]);
        return matmul(run("Softmax", [add(scores, mask)]), values);
      }),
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
  const weights = loadGenerationWeights(info);
  const blocks = splitBlocks(architecture, weights);
  const embed = (ids: Tensor): Tensor => scale(cast(gather(weights[embedding], ids), DType.float32), embeddingScale);
  return {
    architecture,
    weights,
    blocks,
    readPrompts: compilePromptReader(architecture, blocks, embed),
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

/** A row's first token is the last of its prompt. */
export function openCausalDecoder(model: CausalGenerator, prompts: readonly Int32Array[]): Decoder {
  const { blocks, keyHeads, headSize, width } = model.architecture;
  const longest = Math.max(...prompts.map(({ length }) => length - 1), 1);
  // The last token is left for the first step. A prompt of one token is read all the same, and hidden.
  const memories = own(() => model.readPrompts(prompts.map((ids) => ids.subarray(0, Math.max(ids.length - 1, 1)))));
  const read = memories.map(({ keys, values }) => [keys, values]);
  const kept = holdSources(prompts.length, new KvCache(blocks.length, keyHeads, headSize, read));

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
        const own = { weights: model.blocks[at], cache: { ...step, stores: [stores[at]] } };
        x = model.stepBlock({ ...own, ...views[span], x: x.declare([-1, width]), packing });
      }
      return model.predict(x);
    },
    close: kept.close,
  };
}
