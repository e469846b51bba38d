/** Decodes with a decoder-only model. A prompt's keys and values serve all its beams. */
import type { CausalArchitecture, Span } from "../families/llama.ts";
import { type Memory, type Packing, pack } from "../nn/attention.ts";
import {
  applyNorm,
  computeRotation,
  countUpTo,
  limitReach,
  maskDistances,
  runBlock,
  splitBlocks,
} from "../nn/causal.ts";
import { scale } from "../nn/layers.ts";
import { applyTransposed } from "../nn/transposed.ts";
import type { CausalInfo } from "../pretrained/causal.ts";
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
  type Size,
  sizeOf,
  subtract,
  type Tensor,
  toScalar,
  toShape,
} from "../tensor/tensor.ts";
import { type CacheStep, KvCache, openCache } from "./cache.ts";
import { attendInGroups, compilePromptReader, type PromptMemory } from "./causal-prompts.ts";
import { loadGenerationWeights, projectJointly } from "./causal-weights.ts";
import type { Decoder } from "./decoder.ts";
import { holdSources } from "./sources.ts";

interface Step {
  /** [rows], as are their positions. */
  readonly ids: Tensor;
  readonly positions: Tensor;
  /** [prompts, 1, 1, longest]: how far back each token of a prompt lies; negative at padding. */
  readonly distances: Tensor;
  readonly packing: Packing;
  /** By block. */
  readonly prompts: readonly PromptMemory[];
  readonly cache: CacheStep;
}

/** One softmax over the prompt's tokens and the written ones, which are kept apart. */
function attendToBoth(queries: Tensor, prompt: PromptMemory, written: Memory, mask: Tensor): Tensor {
  const scores = concatenate([matmul(queries, prompt.transposedKeys), matmul(queries, written.keys, "NT")], 3);
  const weights = run("Softmax", [add(scores, mask)]);
  const cut = (start: Size, count: Size): Tensor =>
    run("Slice", [weights, toShape([0, 0, 0, start]), toShape([-1, -1, -1, count])]);
  const longest = sizeOf(prompt.values, 2);
  return add(matmul(cut(0, longest), prompt.values), matmul(cut(longest, -1), written.values));
}

/** [prompts, 1, rows · group, longest + capacity] */
function maskStep({ heads, keyHeads }: CausalArchitecture, span: Span, { distances, cache }: Step): Tensor {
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

  function predict(step: Step): Tensor {
    const rotations = spans.map((span) => computeRotation(span, step.positions));
    const masks = spans.map((span) => maskStep(architecture, span, step));
    const remember = openCache(step.cache);
    let x = embed(step.ids);
    for (const [at, { span }] of architecture.blocks.entries()) {
      x = runBlock(architecture, blocks[at], x, {
        rotation: rotations[span],
        project: projectJointly(architecture, blocks[at]),
        attend: (...parts) =>
          attendInGroups(architecture, parts, step.packing, (queries, latest) =>
            attendToBoth(queries, step.prompts[at], remember(at, latest), masks[span]),
          ),
      });
    }
    return applyTransposed(weights, head, applyNorm(architecture, weights[finalNorm], x));
  }

  return {
    architecture,
    weights,
    readPrompts: compilePromptReader(architecture, blocks, embed),
    predict: compile(predict),
  };
}

/** A row's first token is the last of its prompt. */
export function openCausalDecoder(model: CausalGenerator, prompts: readonly Int32Array[]): Decoder {
  const { blocks, keyHeads, headSize } = model.architecture;
  const longest = Math.max(...prompts.map(({ length }) => length - 1), 1);
  // The last token is left for the first step. A prompt of one token is read all the same, and hidden.
  const memories = own(() => model.readPrompts(prompts.map((ids) => ids.subarray(0, Math.max(ids.length - 1, 1)))));
  const kept = holdSources(prompts.length, new KvCache(blocks.length, keyHeads, headSize), memories);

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
      return model.predict({
        ids: integers(rows.map((row) => row.tokens[written])),
        positions: integers(rows.map((row) => prompts[row.source].length - 1 + written)),
        distances: integers(distances, [held.length, 1, 1, longest]),
        packing: pack(lengths, keyHeads),
        prompts: memories,
        cache,
      });
    },
    close: kept.close,
  };
}
