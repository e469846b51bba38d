/** The encoder-decoder's forward pass, for any architecture. Training and generation differ only in what they attend to. */
import { activations } from "./activations.ts";
import type { Affine, Attention, FeedForward, Stack } from "./architecture.ts";
import { attend, type Memory } from "./attention.ts";
import { dropout, type Noises } from "./dropout.ts";
import { addConstant, embed, gate, linear, normalise, residual, scale } from "./layers.ts";
import { joinSequences, mergeHeads, type Packing, pack, splitHeads } from "./packing.ts";
import { hideFuture, listPositions, positionBias } from "./positions.ts";
import { gather, integers, release, retain, scope, type Tensor } from "./tensor.ts";
import type { Model, Network } from "./weights.ts";

/** How the tokens that go through a stack are grouped, and what they see. */
interface Pass {
  readonly packing: Packing;
  /** How many earlier positions `remember` puts before these. */
  readonly past?: number;
  /** Given a block's new keys and values, returns all that it attends to. */
  readonly remember?: (block: number, memory: Memory) => Memory;
  /** The encoded sources, a memory for each block, and the tokens grouped by their source. */
  readonly sources?: { readonly memories: readonly Memory[]; readonly packing: Packing };
  readonly segments?: ArrayLike<number>;
  readonly noises?: Noises;
}

/** Runs the encoder, and gives each decoder block the keys and values of its output. */
export function encode(model: Model, sources: readonly Int32Array[], noises?: Noises): Memory[] {
  const { encoder, decoder } = model.architecture;
  return scope(() => {
    const pass = { packing: packSequences(encoder, sources), noises };
    const encoded = runStack(model, encoder, joinSequences(sources), pass);
    const packing = packSequences(decoder, sources);
    return decoder.blocks.flatMap(({ cross }) => (cross ? [project(model, cross, encoded, packing)] : []));
  });
}

/** The logits [tokens, vocabulary] of the token after each of `ids`. */
export function decode(model: Model, ids: ArrayLike<number>, pass: Pass): Tensor {
  const { architecture, weights } = model;
  const head = weights[architecture.head] ?? weights[architecture.embedding];
  return scope(() => {
    const logits = linear(scale(runStack(model, architecture.decoder, ids, pass), architecture.outputScale), head);
    return architecture.logitBias ? addConstant(logits, weights[architecture.logitBias]) : logits;
  });
}

export function packSequences({ heads }: Stack, sequences: readonly Int32Array[]): Packing {
  const lengths = sequences.map((sequence) => sequence.length);
  return pack(lengths, heads);
}

/** [tokens, width] */
export function runStack(model: Network, stack: Stack, ids: ArrayLike<number>, pass: Pass): Tensor {
  const { architecture, weights } = model;
  const { packing, past = 0, remember, sources, noises } = pass;
  const [queries, keys] = [packing.longest, past + packing.longest];
  const bias = positionBias(weights, stack, queries, keys);
  // Padding follows the real tokens, so hiding the future hides it too.
  const mask = stack.causal ? hideFuture(queries, keys) : packing.padding?.keys;

  let x = retain(scope(() => embedTokens(model, stack, ids, pass))); // [tokens, width]
  const addSublayer = (norm: Affine, sublayer: (input: Tensor) => Tensor): void => {
    const [before, after] = architecture.normFirst ? [norm, undefined] : [undefined, norm];
    scope(() => {
      const update = dropout(sublayer(applyNorm(model, before, x)), noises?.hidden);
      const next = applyNorm(model, after, residual(x, update));
      release(x);
      x = retain(next);
    });
  };
  const lookUp = (names: Attention, input: Tensor, groups: Packing, memory: Memory, positions?: Tensor): Tensor => {
    const scaled = scale(applyLinear(model, names.query, input), stack.scoreScale);
    const found = attend(splitHeads(scaled, groups), memory, positions, noises?.attention); // [batch, heads, length, d]
    return applyLinear(model, names.output, mergeHeads(found, groups));
  };

  try {
    for (const [index, { self, cross, feedForward }] of stack.blocks.entries()) {
      addSublayer(self.norm, (input) => {
        const memory = project(model, self, input, packing);
        return lookUp(self, input, packing, { ...(remember?.(index, memory) ?? memory), mask }, bias);
      });
      if (cross && sources) {
        addSublayer(cross.norm, (input) => lookUp(cross, input, sources.packing, sources.memories[index]));
      }
      addSublayer(feedForward.norm, (input) => feed(model, feedForward, input, noises));
    }
    // The scope keeps the result, which may be `x` itself.
    return scope(() => dropout(applyNorm(model, stack.finalNorm, x), noises?.output));
  } finally {
    release(x);
  }
}

function embedTokens(model: Network, stack: Stack, ids: ArrayLike<number>, pass: Pass): Tensor {
  const { packing, past = 0, segments, noises } = pass;
  const { architecture, weights } = model;
  let x = scale(embed(weights[architecture.embedding], ids, architecture.padToken), architecture.embeddingScale);
  if (stack.segments && segments) x = residual(x, embed(weights[stack.segments], segments));
  if (stack.absolute) {
    const { table, offset } = stack.absolute;
    const rows = listPositions(packing.lengths, offset + past);
    x = architecture.fixed.has(table)
      ? addConstant(x, gather(weights[table], integers(rows)))
      : residual(x, embed(weights[table], rows));
  }
  return dropout(applyNorm(model, stack.embeddingNorm, x), noises?.hidden);
}

function project(model: Network, names: Attention, x: Tensor, packing: Packing): Memory {
  return scope(() => ({
    keys: splitHeads(applyLinear(model, names.key, x), packing),
    values: splitHeads(applyLinear(model, names.value, x), packing),
    mask: packing.padding?.keys,
  }));
}

function feed(model: Network, names: FeedForward, x: Tensor, noises?: Noises): Tensor {
  const active = activations[model.architecture.activation](applyLinear(model, names.up, x)); // [tokens, hidden]
  const hidden = names.gated ? gate(active, applyLinear(model, names.gated, x)) : active;
  return applyLinear(model, names.down, dropout(hidden, noises?.activation));
}

function applyLinear({ weights }: Network, { weight, bias }: Affine, x: Tensor): Tensor {
  return linear(x, weights[weight], bias ? weights[bias] : undefined);
}

function applyNorm({ architecture, weights }: Network, norm: Affine | undefined, x: Tensor): Tensor {
  return norm ? normalise(x, weights[norm.weight], norm.bias ? weights[norm.bias] : undefined, architecture) : x;
}
