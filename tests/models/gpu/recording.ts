/** What a training step and a decoding step of each model ask of the device. */
import * as Effect from "effect/Effect";
import { readCausalInfo } from "../../../models/pretrained/causal.ts";
import { searchWords } from "../../../models/rewriting/copy-search.ts";
import { trainCopier } from "../../../models/rewriting/copy-training.ts";
import { createEncoder } from "../../../models/rewriting/encoder-folder.ts";
import { trainExtractor } from "../../../models/rewriting/extractor.ts";
import { copierFile } from "../../../models/rewriting/lexicon.ts";
import { readWeights } from "../../../models/rewriting/parameters.ts";
import { pointerFile, selectSentences, stackVectors } from "../../../models/rewriting/pointer.ts";
import { reinforce } from "../../../models/rewriting/reinforcement.ts";
import { functions } from "../../../models/tensor/graph.ts";
import { loadRuntime } from "../../../models/tensor/runtime.ts";
import { countElements, DType } from "../../../models/tensor/tensor.ts";
import { fineTuneCausal } from "../../../models/training/causal.ts";
import { fineTune } from "../../../models/training/fine-tuning.ts";
import { scratchFolder } from "../../support/folders.ts";
import { writeArticles } from "../articles.ts";
import { ask, instruction, openDecoderPeer } from "../decoders/support.ts";
import { ask as askEncoderPeer, withEntailer } from "../encoders/support.ts";
import { ARGUMENTS, createTiny, encodePairs, planTraining, run, summarize } from "../support.ts";

/** The ops of a function, each with its types. */
function listOps(nodes) {
  const types = new Map(nodes.flatMap(({ outputs }) => outputs.map(({ id, dtype }) => [id, dtype])));
  return nodes
    .filter(({ op }) => op !== "Placeholder")
    .map(({ op, inputs, outputs }) => ({
      op,
      inputs: inputs.map((id) => types.get(id)),
      outputs: outputs.map(({ dtype }) => dtype),
    }));
}

/** Each op with its types, each read with its size, and counts of calls and uploads. `work` calls `mark` at the end of a step. */
export async function record(work) {
  const [runtime, tensors, steps] = [loadRuntime(), new Map(), []];
  const mark = () => steps.push({ ops: [], reads: [], calls: 0, uploads: 0, floatUploads: 0, callsAtReads: [] });
  const native = { ...runtime };
  const watchers = {
    upload(id, shape, dtype) {
      tensors.set(id, { shape, dtype });
      steps.at(-1).uploads++;
      if (dtype === DType.float32) steps.at(-1).floatUploads++;
    },
    execute(outputs, op, _, inputs) {
      for (const output of outputs) tensors.set(output.id, output);
      const call = {
        op,
        inputs: inputs.map((id) => tensors.get(id)?.dtype),
        outputs: outputs.map(({ dtype }) => dtype),
      };
      steps.at(-1).ops.push(...(functions.has(op) ? listOps(functions.get(op)) : [call]));
    },
    tensorDataSync(_, id) {
      steps.at(-1).reads.push(countElements(tensors.get(id).shape));
      steps.at(-1).callsAtReads.push(steps.at(-1).calls);
    },
  };
  for (const [name, method] of Object.entries(native).filter(([, member]) => typeof member === "function")) {
    runtime[name] = (...call) => {
      const result = method(...call);
      steps.at(-1).calls++;
      watchers[name]?.(result, ...call);
      return result;
    };
  }
  mark();
  try {
    await work(mark);
  } finally {
    Object.assign(runtime, native);
  }
  return steps;
}

const session = (onProgress) => ({ checkpoints: scratchFolder(), checkpointSeconds: Infinity, onProgress });
export const DECODING_STEPS = 5;

/** By name: the second training step, which has two batches and dropout; and a whole search. */
export async function recordModels() {
  const [training, decoding, pairs] = [{}, {}, writeArticles(12, 1)];
  const args = {
    ...ARGUMENTS,
    batchSize: 2,
    accumulation: 2,
    dropout: 0.1,
    weightDecay: 0.01,
    clipNorm: 0.01,
    maxSteps: 2,
    hidden: 8,
    patience: null,
  };
  const train = async (name, work) => {
    training[name] = (await record((mark) => run(Effect.scoped(work(session(mark))))))[1];
  };
  const decode = async (name, work) => {
    [decoding[name]] = await record(work);
  };

  for (const family of ["t5", "bart", "mbart", "marian", "pegasus"]) {
    const model = await createTiny({ family });
    const examples = await encodePairs(model, pairs);
    for (const precision of ["float32", "bf16"]) {
      await train(`${family}, ${precision}`, (each) =>
        fineTune(planTraining(model, examples, { ...args, precision }, each)),
      );
    }
    for (const beams of [1, 3]) {
      const generation = {
        beams,
        minTokens: DECODING_STEPS,
        maxTokens: DECODING_STEPS,
        noRepeatNgram: 2,
        repetitionPenalty: 1.2,
      };
      await decode(`${family}, ${beams} beams`, () =>
        summarize(
          model,
          pairs.slice(0, 3).map(({ source }) => source),
          { generation, language: "it" },
        ),
      );
    }
  }

  const [encoder, outputs] = [scratchFolder(), { encoder: scratchFolder(), pointer: scratchFolder() }];
  await createEncoder(encoder, ["a b c d e f g h"], { vocabulary: 20, width: 8, layers: 1, heads: 2 }, 1);
  const tokenized = pairs.map((_, at) => {
    const [lengths, oracle] = [Int32Array.of(3, 4, 2 + at), Int32Array.of(2, 0)];
    return { tokens: new Int32Array(9 + at).fill(5), lengths, windows: new Int32Array(3), oracle };
  });
  for (const precision of ["float32", "bf16"]) {
    const steps = {
      ...args,
      warmupSteps: 1,
      precision,
      pooling: precision === "bf16" ? "mean" : "cls",
      pointerGain: 1,
    };
    await train(`extractor, ${precision}`, (each) =>
      trainExtractor({ encoder, outputs, train: tokenized, validation: [], args: steps, ...each }),
    );
  }
  const vectors = new Float32Array(8 * 6).map((_, at) => Math.sin(at));
  const openPointer = () => readWeights(pointerFile(outputs.pointer));
  await decode("pointer", () => selectSentences(openPointer(), [vectors], { maxSentences: DECODING_STEPS }));
  await train("actor-critic", (each) => {
    const [weights, article] = [openPointer(), { language: "en", sentences: [..."abcdef"], references: ["a"] }];
    const training = {
      ...args,
      accumulation: 1,
      reward: "summary",
      gamma: 0.95,
      lambda: 0.08,
      maxSentences: DECODING_STEPS,
    };
    const encode = (batch) =>
      stackVectors(
        weights,
        batch.map(() => vectors),
      );
    return reinforce({ weights, encode, train: new Array(4).fill(article), validation: [], args: training, ...each });
  });

  const output = scratchFolder();
  const words = [..."abcdefghijkl"].map((word, at) => ({ word, vector: vectors.slice(at, at + 4) }));
  const texts = pairs.map((pair) => ({ ...pair, language: "it" }));
  await train("abstractor", (each) =>
    trainCopier({
      vectors: words,
      train: texts,
      validation: [],
      args: { ...args, maxSourceWords: 9, maxTargetWords: 4 },
      output,
      ...each,
    }),
  );
  await decode("abstractor", () =>
    searchWords(readWeights(copierFile(output)), [Int32Array.of(5, 13, 7)], { beams: 3, diversity: 1 }, DECODING_STEPS),
  );
  return { training, decoding };
}

/** The ops of decoders, of LoRA, of sampling and of the entailment models. transformers makes the models. */
export async function recordLanguageModels() {
  const [pairs, peer, ops] = [writeArticles(4, 1), openDecoderPeer(), []];
  const watch = async (work) => ops.push(...(await record(work))[0].ops);
  const corpus = pairs.map(({ source }) => source);
  const questions = corpus.map((source, at) => ({ instruction, source: source.slice(0, 40 * (at + 1)) }));
  const args = { batchSize: 2, maxSteps: 2, dropout: 0.1 };
  const lora = { rank: 2, dropout: 0.1 };
  const examples = [3, 9, 300, 600].map((length) => ({
    source: new Int32Array(length).fill(7),
    target: Int32Array.of(8, 9),
  }));
  const decoders = {
    llama: { config: { attention_bias: true, mlp_bias: true } },
    qwen3: { config: { head_dim: 12 }, dtype: "bfloat16" },
    gemma3_text: { config: { head_dim: 10, sliding_window: 6, sliding_window_pattern: 3 } },
  };
  try {
    for (const [family, options] of Object.entries(decoders)) {
      const folder = scratchFolder();
      await peer.ask("make", { folder, family, texts: corpus, ...options });
      const info = await run(readCausalInfo(folder));
      for (const change of [{}, { lora }, { lora, precision: "bf16" }])
        await watch(() => run(fineTuneCausal(info, planTraining(folder, examples, { ...args, ...change }))));
      for (const search of [{ repetitionPenalty: 1.2 }, { beams: 3 }, { temperature: 0.7, topK: 9, topP: 0.9 }])
        await watch(() => ask(folder, questions, { generation: { maxTokens: DECODING_STEPS, ...search }, seed: 1 }));
    }
  } finally {
    peer.close();
  }

  const t5 = await createTiny();
  const encoded = await encodePairs(t5, pairs);
  await watch(() => run(fineTune(planTraining(t5, encoded, { ...args, lora }))));

  const distances = { relative_attention: true, pos_att_type: ["p2c", "c2p"], position_buckets: 16 };
  const classifiers = Object.entries({
    roberta: { type_vocab_size: 1 },
    "deberta-v2": { ...distances, pooler_hidden_size: 16, conv_kernel_size: 3 },
    bart: {},
  }).map(([family, config]) => ({ folder: scratchFolder(), family, whole: true, config, corpus }));
  askEncoderPeer(...classifiers.map((each) => ["create", each]));
  const inferences = questions.map(({ source }) => [source, "Sì."]);
  for (const { folder } of classifiers) await watch(() => withEntailer(folder, ({ entail }) => entail(inferences)));
  return ops;
}
