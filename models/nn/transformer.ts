/** The encoder-decoder's forward pass, for any architecture. Training and generation differ only in what they attend to. */

import type { Affine, Attention, FeedForward, Stack } from "../families/architecture.ts";
import type { Model, Network } from "../pretrained/weights.ts";
import {
  add,
  gather,
  type Indices,
  integer,
  integers,
  release,
  retain,
  scope,
  sizeOf,
  type Tensor,
} from "../tensor/tensor.ts";
import {
  attend,
  createCausalMask,
  joinSequences,
  type Memory,
  mergeHeads,
  type Packing,
  pack,
  positionBias,
  type Room,
  splitHeads,
} from "./attention.ts";
import { applyDropout, type Dropouts, ignorePadding } from "./dropout.ts";
import {
  activations,
  addBias,
  addConstant,
  embed,
  embedVocabulary,
  gate,
  IGNORED,
  linear,
  normalise,
  residual,
  scale,
} from "./layers.ts";
import { addLora } from "./lora.ts";
import { applyTransposed, isTransposed } from "./transposed.ts";

/** How the tokens that go through a stack are grouped, and what they see. */
interface Pass {
  readonly packing: Packing;
  /** The encoded sources, a memory for each block. */
  readonly memories?: readonly Memory[];
  /** In generation: given a block's new keys and values, returns all that it attends to. */
  readonly updateCache?: (block: number, latest: Memory) => Memory;
  readonly segments?: Indices;
  readonly dropouts?: Dropouts;
}

export interface Example {
  readonly source: Int32Array;
  readonly target: Int32Array;
}

/** Sequences on the device. */
export interface Sequences {
  readonly ids: Tensor;
  readonly packing: Packing;
}

export interface Sources extends Sequences {
  /** For the decoder's heads. */
  readonly crossPacking: Packing;
}

/** Examples on the device: the inputs of a compiled step. */
export interface Batch {
  readonly sources: Sources;
  /** The start token and then the target, one place behind. */
  readonly inputs: Sequences;
  readonly labels: Tensor;
}

export function uploadSequences({ heads }: Stack, sequences: readonly Int32Array[], room?: Room): Sequences {
  const lengths = sequences.map(({ length }) => length);
  return { ids: integers(joinSequences(sequences, room)), packing: pack(lengths, heads, room) };
}

/** `rooms` are those of the sources and of the targets, in a bucket. */
export function uploadBatch(model: Model, examples: readonly Example[], rooms?: readonly Room[]): Batch {
  const { startsFromLast, encoder, decoder } = model.architecture;
  const [sources, targets] = [examples.map(({ source }) => source), examples.map(({ target }) => target)];
  const inputs = targets.map((target) =>
    Int32Array.of(startsFromLast ? target[target.length - 1] : model.startToken, ...target.subarray(0, -1)),
  );
  const { ids, packing } = uploadSequences(encoder, sources, rooms?.[0]);
  const crossPacking =
    decoder.heads === encoder.heads ? packing : uploadSequences(decoder, sources, rooms?.[0]).packing;
  return {
    sources: { ids, packing, crossPacking },
    inputs: uploadSequences(decoder, inputs, rooms?.[1]),
    labels: integers(joinSequences(targets, rooms?.[1], IGNORED)),
  };
}

/** The logits [target tokens, vocabulary] under teacher forcing. */
export function forward(model: Model, { sources, inputs }: Batch, dropouts?: Dropouts): Tensor {
  return scope(() => {
    const memories = projectSources(model, encode(model, sources, dropouts), sources.crossPacking);
    return decode(model, inputs.ids, { packing: inputs.packing, memories, dropouts });
  });
}

/** The same, op by op. */
export const computeLogits = (model: Model, examples: readonly Example[], dropouts?: Dropouts): Tensor =>
  scope(() => forward(model, uploadBatch(model, examples), dropouts));

/** [source tokens, width] */
export function encode(model: Model, { ids, packing }: Sequences, dropouts?: Dropouts): Tensor {
  return scope(() => runStack(model, model.architecture.encoder, ids, { packing, dropouts }));
}

/** Gives each decoder block the keys and values of the encoder's output. */
export function projectSources(model: Model, encoded: Tensor, packing: Packing): Memory[] {
  const { blocks } = model.architecture.decoder;
  return blocks.flatMap(({ cross }) => (cross ? [project(model, cross, encoded, packing)] : []));
}

/** The logits [tokens, vocabulary] of the token after each of `ids`. */
export function decode(model: Model, ids: Indices, pass: Pass): Tensor {
  const { architecture, weights } = model;
  const head = {
    weight: model.transposed || architecture.head in weights ? architecture.head : architecture.embedding,
  };
  return scope(() => {
    const logits = applyLinear(
      model,
      head,
      scale(runStack(model, architecture.decoder, ids, pass), architecture.outputScale),
    );
    return architecture.logitBias ? addConstant(logits, weights[architecture.logitBias]) : logits;
  });
}

/** [tokens, width] */
export function runStack(model: Network, stack: Stack, ids: Indices, pass: Pass): Tensor {
  const { architecture, weights } = model;
  const { packing, memories, updateCache, dropouts } = pass;
  const longest = sizeOf(packing.rows, 2);
  const bias = updateCache ? undefined : positionBias(weights, stack, longest, longest);
  // Padding follows the real tokens, so hiding the future hides it too.
  const mask = stack.causal && !updateCache ? createCausalMask(longest) : packing.mask;

  let x = retain(scope(() => embedTokens(model, stack, ids, pass))); // [tokens, width]
  const addSublayer = (norm: Affine, sublayer: (input: Tensor) => Tensor): void => {
    const [before, after] = architecture.normFirst ? [norm, undefined] : [undefined, norm];
    scope(() => {
      const update = applyDropout(sublayer(applyNorm(model, before, x)), dropouts?.hidden);
      const next = applyNorm(model, after, residual(x, update));
      release(x);
      x = retain(next);
    });
  };
  const applyAttention = (names: Attention, input: Tensor, memory: Memory, positions?: Tensor): Tensor => {
    const scaled = scale(applyLinear(model, names.query, input), stack.scoreScale);
    const dropout = ignorePadding(dropouts?.attention, packing.unpadded, memory.unpadded);
    const found = attend(splitHeads(scaled, packing), memory, positions, dropout); // [batch, heads, length, d]
    return applyLinear(model, names.output, mergeHeads(found, packing));
  };

  try {
    for (const [index, { self, cross, feedForward }] of stack.blocks.entries()) {
      addSublayer(self.norm, (input) => {
        const memory = project(model, self, input, packing);
        return applyAttention(self, input, updateCache?.(index, memory) ?? { ...memory, mask }, bias);
      });
      if (cross && memories) addSublayer(cross.norm, (input) => applyAttention(cross, input, memories[index]));
      addSublayer(feedForward.norm, (input) => applyFeedForward(model, feedForward, input, dropouts));
    }
    // The scope keeps the result, which may be `x` itself.
    return scope(() => applyDropout(applyNorm(model, stack.finalNorm, x), dropouts?.output));
  } finally {
    release(x);
  }
}

function embedTokens(model: Network, stack: Stack, ids: Indices, pass: Pass): Tensor {
  const { packing, segments, dropouts } = pass;
  const { architecture, weights } = model;
  let x = scale(
    embedVocabulary(weights[architecture.embedding], ids, architecture.padToken),
    architecture.embeddingScale,
  );
  if (stack.segments && segments) x = residual(x, embed(weights[stack.segments], segments));
  if (stack.absolute) {
    const { table, offset } = stack.absolute;
    const rows = add(packing.positions, integer(offset));
    x = architecture.fixed.has(table)
      ? addConstant(x, gather(weights[table], rows))
      : residual(x, embed(weights[table], rows));
  }
  return applyDropout(applyNorm(model, stack.embeddingNorm, x), dropouts?.hidden);
}

function project(model: Network, names: Attention, x: Tensor, packing: Packing): Memory {
  return scope(() => ({
    keys: splitHeads(applyLinear(model, names.key, x), packing),
    values: splitHeads(applyLinear(model, names.value, x), packing),
    mask: packing.mask,
    unpadded: packing.unpadded,
  }));
}

function applyFeedForward(model: Network, names: FeedForward, x: Tensor, dropouts?: Dropouts): Tensor {
  const active = activations[model.architecture.activation](applyLinear(model, names.up, x)); // [tokens, hidden]
  const hidden = names.gated ? gate(active, applyLinear(model, names.gated, x)) : active;
  return applyLinear(model, names.down, applyDropout(hidden, dropouts?.activation));
}

function applyLinear({ weights, transposed, lora }: Network, names: Affine, x: Tensor): Tensor {
  const bias = names.bias ? weights[names.bias] : undefined;
  return transposed && isTransposed(transposed, names.weight)
    ? addBias(applyTransposed(transposed, names.weight, x), bias)
    : addLora(linear(x, weights[names.weight], bias, true), x, names.weight, lora);
}

function applyNorm({ architecture, weights }: Network, norm: Affine | undefined, x: Tensor): Tensor {
  return norm ? normalise(x, weights[norm.weight], norm.bias ? weights[norm.bias] : undefined, architecture) : x;
}
