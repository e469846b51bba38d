/** Writes a tiny untrained T5, with a tokenizer of its own, as a folder that transformers opens. It needs no tensors. */
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type * as Effect from "effect/Effect";
import { attempt, InputError, type Problem } from "../schemas/errors.ts";
import { createRandom } from "../text/random.ts";
import { writeJson } from "./files.ts";
import { type FloatSource, writeSafetensors } from "./safetensors.ts";
import { describeT5 } from "./t5.ts";
import { buildTokenizer } from "./vocabulary.ts";

export interface Blueprint {
  readonly texts: readonly string[];
  readonly folder: string;
  readonly seed: number;
  /** The most pieces that the tokenizer may have. */
  readonly vocabulary: number;
  readonly width: number;
  /** In the encoder, and in the decoder. */
  readonly layers: number;
  readonly heads: number;
}

export function createModel(blueprint: Blueprint): Effect.Effect<void, Problem> {
  const { texts, folder, seed, vocabulary, width, layers, heads } = blueprint;
  return attempt(async () => {
    if (width % heads !== 0) {
      throw new InputError({
        message: `A width of ${width} cannot be shared by ${heads} heads. Choose a multiple of ${heads}.`,
      });
    }
    const tokenizer = buildTokenizer(texts, vocabulary);
    const tokens = { pad_token_id: 0, eos_token_id: 1, decoder_start_token_id: 0 };
    const config = {
      architectures: ["T5ForConditionalGeneration"],
      model_type: "t5",
      vocab_size: tokenizer.size,
      d_model: width,
      d_kv: width / heads,
      d_ff: 4 * width,
      num_heads: heads,
      num_layers: layers,
      dropout_rate: 0,
      ...tokens,
    };
    await mkdir(folder, { recursive: true });
    await writeJson(folder, "config.json", config);
    await writeJson(folder, "generation_config.json", { ...tokens, max_new_tokens: 64 });
    await writeJson(folder, "tokenizer.json", tokenizer.file);
    await writeJson(folder, "tokenizer_config.json", {
      tokenizer_class: "T5Tokenizer",
      extra_ids: 0,
      model_max_length: 512,
    });

    const { shapes, embedding, head } = describeT5(config);
    const random = createRandom(seed);
    const weights = new Map<string, FloatSource>();
    for (const [name, shape] of shapes) {
      if (name === head) continue;
      // T5's own initialisation. Its attention is unscaled, so the queries start smaller instead.
      const inputs = name.includes("attention_bias") ? width : shape[1];
      const deviation = name === embedding ? 1 : (name.endsWith(".q.weight") ? inputs * config.d_kv : inputs) ** -0.5;
      weights.set(name, { shape, read: () => initialise(shape, deviation, random) });
    }
    writeSafetensors(join(folder, "model.safetensors"), weights);
  });
}

/** Ones for a norm; for a matrix, uniform numbers of the given standard deviation. */
function initialise([rows, columns]: readonly number[], deviation: number, random: () => number): Float32Array {
  if (columns === undefined) return new Float32Array(rows).fill(1);
  return Float32Array.from({ length: rows * columns }, () => (2 * random() - 1) * Math.sqrt(3) * deviation);
}
