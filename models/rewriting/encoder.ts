/** The extractor's encoder: BERT with interval segments. A sentence's vector is the last layer's at its [CLS]. */
import type { Noises } from "../dropout.ts";
import { addConstant, embed } from "../layers.ts";
import { joinSequences, pack } from "../packing.ts";
import { floats, own, read, scope, type Tensor } from "../tensor.ts";
import { runStack } from "../transformer.ts";
import { loadWeights, type Network } from "../weights.ts";
import type { Document } from "./document.ts";
import type { EncoderInfo } from "./encoder-folder.ts";
import type { Encoded } from "./pointer.ts";

/** The caller releases `weights`. */
export function loadEncoder({ folder, architecture, find }: EncoderInfo): Network {
  return { architecture, weights: loadWeights(folder, architecture.shapes, find) };
}

/** [tokens, width]. Each window is a sequence of its own. */
export function encodeTokens(network: Network, documents: readonly Document[], noises?: Noises): Tensor {
  const { encoder, shapes } = network.architecture;
  const [kinds] = shapes.get(encoder.segments as string) as number[];
  const [sequences, segments] = [[] as number[], [] as number[]];
  for (const { lengths, windows } of documents) {
    for (const [sentence, length] of lengths.entries()) {
      if (windows[sentence] !== windows[sentence - 1]) sequences.push(0);
      sequences[sequences.length - 1] += length;
      segments.push(...new Array(length).fill((sentence % 2) % kinds));
    }
  }
  const ids = joinSequences(documents.map(({ tokens }) => tokens));
  return scope(() => runStack(network, encoder, ids, { packing: pack(sequences, encoder.heads), segments, noises }));
}

export function encodeDocuments(network: Network, documents: readonly Document[], noises?: Noises): Encoded {
  const starts = [0];
  for (const { lengths } of documents) for (const length of lengths) starts.push(starts[starts.length - 1] + length);
  const vectors = scope(() => {
    const marks = embed(encodeTokens(network, documents, noises), starts.slice(0, -1));
    const [windows, width] = [joinSequences(documents.map((document) => document.windows)), marks.shape[1]];
    // Positions start again in each window, so a fixed wave tells the pointer which one a sentence is from. The first has none.
    const waves = new Float32Array(windows.length * width).map(
      (_, at) => Math.sin(windows[Math.floor(at / width)] * (1 + (at % width))) / 4,
    );
    return addConstant(marks, floats(waves, marks.shape));
  });
  return { vectors, counts: documents.map(({ lengths }) => lengths.length) };
}

/** An article's sentence vectors, end to end. It is encoded alone, so they depend on no other article. */
export function readVectors(network: Network, document: Document): Float32Array {
  return own(() => read(encodeDocuments(network, [document]).vectors) as Float32Array);
}
