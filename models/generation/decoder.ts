/** Decodes a token at a time, with a KV cache, for any number of rows per source. A source's rows share its keys and values. */
import { type Memory, type Packing, pack, positionBias } from "../nn/attention.ts";
import { decode, encode, projectSources, type Sequences, uploadSequences } from "../nn/transformer.ts";
import type { Model } from "../pretrained/weights.ts";
import { compile } from "../tensor/compile.ts";
import { cutBatches } from "../tensor/compute.ts";
import { concatenate, integers, own, sizeOf, type Tensor } from "../tensor/tensor.ts";
import { type CacheStep, KvCache, openCache } from "./cache.ts";
import { holdSources } from "./sources.ts";

/** A sequence that goes on. The rows of one source are neighbours, and sources keep their order. */
export interface Row {
  readonly source: number;
  /** Its row in the last step. */
  readonly parent: number;
  /** From the start token on. */
  readonly tokens: readonly number[];
}

export interface Decoder {
  /** The logits [rows, vocabulary] of each row's next token. A source left without rows is dropped for good. */
  step(rows: readonly Row[]): Tensor;
  close(): void;
}

/** The encoder takes about so many tokens at once: enough for fast products, and few enough for the processor's cache. */
const ENCODED_AT_ONCE = 1024;

interface Step {
  readonly ids: Tensor;
  readonly packing: Packing;
  readonly memories: readonly Memory[];
  readonly cache: CacheStep;
}

function compileModel(model: Model) {
  return {
    encode: compile((sources: Sequences) => encode(model, sources)),
    project: compile(({ encoded, packing }: { encoded: Tensor; packing: Packing }) =>
      projectSources(model, encoded, packing),
    ),
    step: compile(({ ids, packing, memories, cache }: Step) => {
      // A cache has a slot for each position at least, so the biases of so many keys cover them all.
      const bias = positionBias(model.weights, model.architecture.decoder, 1, sizeOf(cache.keys, 0));
      return decode(model, ids, { packing, memories, updateCache: openCache(cache, bias) });
    }),
  };
}

const compiledModels = new WeakMap<Model, ReturnType<typeof compileModel>>();

export function openDecoder(model: Model, sources: readonly Int32Array[]): Decoder {
  const { encoder, decoder } = model.architecture;
  const compiled = compiledModels.get(model) ?? compileModel(model);
  compiledModels.set(model, compiled);
  const sourceLengths = sources.map(({ length }) => length);
  const memories = own(() => {
    const parts = cutBatches(sources, Math.ceil(ENCODED_AT_ONCE / Math.max(...sourceLengths)));
    const states = parts.map((part) => compiled.encode(uploadSequences(encoder, part)));
    const encoded = parts.length > 1 ? concatenate(states, 0).declare(states[0].declared) : states[0];
    return compiled.project({ encoded, packing: pack(sourceLengths, decoder.heads) });
  });
  const kept = holdSources(
    sources.length,
    new KvCache(decoder.blocks.length, decoder.heads, memories[0].keys.shape[3]),
    memories,
  );

  return {
    step(rows) {
      const { lengths, cache } = kept.advance(rows);
      const position = rows[0].tokens.length - 1;
      return compiled.step({
        ids: integers(rows.map((row) => row.tokens[position])),
        packing: { ...pack(lengths, decoder.heads), positions: integers(rows.map(() => position)) },
        memories,
        cache,
      });
    },
    close: kept.close,
  };
}
