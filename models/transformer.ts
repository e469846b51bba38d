/** The encoder-decoder's forward pass, for any architecture. Training and generation differ only in what they attend to. */
import type { Attention, FeedForward, Stack } from "./architecture.ts";
import { attend, type Memory } from "./attention.ts";
import { dropout, type Noise } from "./dropout.ts";
import { activations, embed, gate, linear, residual, rmsNorm, scale } from "./layers.ts";
import { joinSequences, mergeHeads, type Packing, pack, splitHeads } from "./packing.ts";
import { positionBias } from "./positions.ts";
import { release, retain, scope, type Tensor } from "./tensor.ts";
import type { Model } from "./weights.ts";

/** How the tokens that go through a stack are grouped, and what they see. */
interface Pass {
  readonly packing: Packing;
  /** How many earlier positions `remember` puts before these. */
  readonly past?: number;
  /** Given a block's new keys and values, returns all that it attends to. */
  readonly remember?: (block: number, memory: Memory) => Memory;
  /** The encoded sources, a memory for each block, and the tokens grouped by their source. */
  readonly sources?: { readonly memories: readonly Memory[]; readonly packing: Packing };
  readonly noise?: Noise;
}

/** Runs the encoder, and gives each decoder block the keys and values of its output. */
export function encode(model: Model, sources: readonly Int32Array[], noise?: Noise): Memory[] {
  const { encoder, decoder } = model.architecture;
  return scope(() => {
    const packing = packSequences(model, sources);
    const encoded = runStack(model, encoder, joinSequences(sources), { packing, noise });
    return decoder.blocks.flatMap(({ cross }) => (cross ? [project(model, cross, encoded, packing)] : []));
  });
}

/** The logits [tokens, vocabulary] of the token after each of `ids`. */
export function decode(model: Model, ids: ArrayLike<number>, pass: Pass): Tensor {
  const { architecture, weights } = model;
  const head = weights[architecture.head] ?? weights[architecture.embedding];
  return scope(() => linear(scale(runStack(model, architecture.decoder, ids, pass), architecture.outputScale), head));
}

export function packSequences(model: Model, sequences: readonly Int32Array[]): Packing {
  const lengths = sequences.map((sequence) => sequence.length);
  return pack(lengths, model.architecture.heads);
}

function runStack(model: Model, stack: Stack, ids: ArrayLike<number>, pass: Pass): Tensor {
  const { architecture, weights } = model;
  const { packing, past = 0, remember, sources, noise } = pass;
  const bias = positionBias(weights[stack.positions], stack, packing.longest, past + packing.longest);

  let x = retain(dropout(embed(weights[architecture.embedding], ids), noise)); // [tokens, width]
  const addSublayer = (norm: string, sublayer: (normed: Tensor) => Tensor): void => {
    scope(() => {
      const next = residual(x, dropout(sublayer(rmsNorm(x, weights[norm], architecture.epsilon)), noise));
      release(x);
      x = retain(next);
    });
  };
  const lookUp = (names: Attention, normed: Tensor, groups: Packing, memory: Memory, positions?: Tensor): Tensor => {
    const queries = splitHeads(linear(normed, weights[names.query]), groups); // [batch, heads, length, d]
    return linear(mergeHeads(attend(queries, memory, positions, noise), groups), weights[names.output]);
  };

  try {
    for (const [index, { self, cross, feedForward }] of stack.blocks.entries()) {
      addSublayer(self.norm, (normed) => {
        const memory = project(model, self, normed, packing);
        // Padding follows the real tokens, so a causal bias hides it already.
        const visible = stack.causal ? { ...memory, padding: undefined } : memory;
        return lookUp(self, normed, packing, remember?.(index, visible) ?? visible, bias);
      });
      if (cross && sources) {
        addSublayer(cross.norm, (normed) => lookUp(cross, normed, sources.packing, sources.memories[index]));
      }
      addSublayer(feedForward.norm, (normed) => feed(model, feedForward, normed, noise));
    }
    return dropout(rmsNorm(x, weights[stack.norm], architecture.epsilon), noise);
  } finally {
    release(x);
  }
}

function project({ weights }: Model, names: Attention, x: Tensor, packing: Packing): Memory {
  return scope(() => ({
    keys: splitHeads(linear(x, weights[names.key]), packing),
    values: splitHeads(linear(x, weights[names.value]), packing),
    padding: packing.padding?.keys,
  }));
}

function feed({ architecture, weights }: Model, names: FeedForward, x: Tensor, noise?: Noise): Tensor {
  const active = activations[architecture.activation](linear(x, weights[names.up])); // [tokens, hidden]
  const hidden = names.gated ? gate(active, linear(x, weights[names.gated])) : active;
  return linear(dropout(hidden, noise), weights[names.down]);
}
