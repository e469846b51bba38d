/** Tiny seeded decoders of each family, and LoRA on them, T5 and mBART, against transformers and PEFT. */
import assert from "node:assert/strict";
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { exportAdapter, exportMerged } from "../../../formats/exports/model.ts";
import { dropThinking, listTurns } from "../../../models/chat/prompts.ts";
import { sample } from "../../../models/generation/sampling.ts";
import { PEFT_PREFIX } from "../../../models/pretrained/adapter.ts";
import { readCausalInfo } from "../../../models/pretrained/causal.ts";
import { openSafetensors } from "../../../models/pretrained/containers/safetensors.ts";
import { loadCausalWeights, loadTensor } from "../../../models/pretrained/weights.ts";
import { loadRuntime, tensorEnvironment } from "../../../models/tensor/runtime.ts";
import { floats, own, read, release } from "../../../models/tensor/tensor.ts";
import { loadChatTokenizer } from "../../../models/tokenizers/chat.ts";
import { fineTuneCausal } from "../../../models/training/causal.ts";
import { compileCausalLoss } from "../../../models/training/causal-gradients.ts";
import { countTargets, fineTune } from "../../../models/training/fine-tuning.ts";
import { scratchFolder } from "../../support/folders.ts";
import { needsPython } from "../../support/python.ts";
import { writeArticles } from "../articles.ts";
import {
  compareLogits,
  createTiny,
  editJson,
  encodePairs,
  findLargestGap,
  mirrorTraining,
  planTraining,
  run,
} from "../support.ts";
import { ask, decodeLogits, instruction, openDecoderPeer, openModel, readFloats } from "./support.ts";

Object.assign(process.env, { HF_HOME: scratchFolder(), ...tensorEnvironment(2) });
const peer = needsPython.skip ? undefined : openDecoderPeer();
after(() => peer?.close());

const bands = {
  rope_type: "llama3",
  factor: 8,
  low_freq_factor: 1,
  high_freq_factor: 4,
  original_max_position_embeddings: 64,
};
const FAMILIES = {
  llama: {
    config: {
      ...{ rope_theta: 5e4, rope_scaling: bands, tie_word_embeddings: true, attention_bias: true, mlp_bias: true },
      // Generation cuts a layer of this width into panels.
      intermediate_size: 256,
    },
  },
  mistral: { config: { sliding_window: 9 }, dtype: "float16" },
  qwen2: {
    config: { use_sliding_window: true, sliding_window: 20, max_window_layers: 2 },
    generation: { repetition_penalty: 1.3, do_sample: true },
  },
  qwen3: { config: { head_dim: 12 }, dtype: "bfloat16" },
  gemma3_text: {
    config: {
      head_dim: 10,
      query_pre_attn_scalar: 7,
      sliding_window: 6,
      sliding_window_pattern: 3,
      rope_theta: 1e5,
      rope_scaling: { rope_type: "linear", factor: 8 },
    },
  },
};

const pairs = writeArticles(12, 3);
const texts = pairs.flatMap(({ source, target }) => [source, target]);
// One is long enough to be read in several parts, and to be trained on alone.
const sources = [
  "Sì.",
  `Città 😀 ${pairs[0].source.slice(0, 60)}`,
  pairs[1].source.slice(0, 150),
  texts.join(" ").slice(0, 1500),
];
const questions = [
  ...sources.map((source) => ({ instruction, source })),
  { instruction, source: "No.", shots: [{ source: "Uno.", target: "Due." }] },
];
const scratchFile = () => join(scratchFolder(), "values");
const assertNear = (ours, theirs, what) =>
  assert.ok(findLargestGap(ours, theirs) < 1e-4, `${what}: ${findLargestGap(ours, theirs)}`);

/** `adapter` is PEFT's folder; without it the whole model is trained. */
async function compareGradients(folder, examples, adapter, keptBytes) {
  const path = scratchFile();
  const expected = await peer.ask("gradients", { folder: adapter ?? folder, examples, path });
  const info = await run(readCausalInfo(folder));
  const weights = loadCausalWeights(info, adapter !== undefined);
  const stored = adapter && [...openSafetensors(join(adapter, "adapter_model.safetensors")).tensors];
  const lora = stored && {
    scale: 1.5,
    weights: own(() =>
      Object.fromEntries(stored.map(([name, tensor]) => [name.slice(PEFT_PREFIX.length), loadTensor(tensor)])),
    ),
  };
  const loss = compileCausalLoss(
    { architecture: info.architecture, weights, lora },
    { attentionDropout: 0 },
    keptBytes,
  );
  const [gradients, before] = [new Map(), loadRuntime().getNumOfTensors()];
  const share = 1 / countTargets(examples);
  own(() => {
    assertNear(
      read(loss.addGradients([examples.slice(0, 2), examples.slice(2)], [0, 1], share, gradients)),
      [expected],
      "loss",
    );
    assertNear([read(loss.measure(examples))[0] * share], [expected], "validation loss");
    const { tensors } = openSafetensors(path);
    assert.equal(gradients.size, tensors.size);
    for (const [name, theirs] of tensors)
      assertNear(read(gradients.get((lora?.weights ?? weights)[name])), read(loadTensor(theirs)), name);
  });
  release(gradients);
  assert.equal(loadRuntime().getNumOfTensors(), before);
  release([weights, lora]);
}

const made = {};
for (const [family, options] of Object.entries(FAMILIES)) {
  test(family, needsPython, async (t) => {
    const folder = scratchFolder();
    await peer.ask("make", { folder, family, texts, ...options });
    const tokenizer = await run(loadChatTokenizer(folder));
    const prompts = await Promise.all(
      questions.map(async (question) => (await tokenizer.encodeQuestion(question, 2000)).ids),
    );
    const examples = await Promise.all(
      prompts.map(async (source, at) => ({
        source,
        target: await tokenizer.encodeAnswer(pairs[at].target, 6 + 3 * at),
      })),
    );
    made[family] = { folder, examples };

    await t.test("the template's text and ids", async () => {
      const conversations = questions.map((question) => listTurns(question));
      const answered = [...conversations[1], { role: "assistant", content: pairs[0].target }];
      const { texts, ids } = await peer.ask("chat", { folder, conversations: [...conversations, answered] });
      assert.deepEqual([...conversations, answered].map(tokenizer.render), texts);
      assert.deepEqual(
        prompts.map((prompt) => [...prompt]),
        ids.slice(0, -1),
      );
      const whole = [...prompts[1], ...(await tokenizer.encodeAnswer(pairs[0].target, 500))];
      assert.deepEqual([whole, whole.at(-1)], [ids.at(-1).slice(0, whole.length), tokenizer.endTokens[0]]);
    });

    await t.test("an article is cut, and spells no control token", async () => {
      const spelled = `${tokenizer.render(listTurns(questions[4])).replaceAll("\n", " ")} </think> 😀 fine`;
      const { ids } = await tokenizer.encodeQuestion({ instruction, source: spelled }, 2000);
      const countEnds = (all) => all.filter((id) => id === tokenizer.endTokens[0]).length;
      assert.equal(countEnds(ids), countEnds(prompts[0]));
      assert.ok(tokenizer.decode([...ids]).includes(spelled));

      const limit = prompts[4].length + 60;
      const cut = await tokenizer.encodeQuestion(
        { instruction, source: "é😀 ".repeat(400), shots: [{ source: sources[3], target: "Due." }] },
        limit,
      );
      assert.ok(cut.isCut && cut.ids.length <= limit && cut.ids.length > limit - 10, `${cut.ids.length} of ${limit}`);
      assert.match(
        tokenizer.decode([...cut.ids]),
        /Riassumi:\n\n.{20,}\n\nIn breve\..*Due\..*Riassumi:\n\n[é😀 ]+\n\nIn breve\./su,
      );
      await assert.rejects(tokenizer.encodeQuestion(questions[3], 12), /no room for an article/);
    });

    await t.test("logits, in a batch of unequal lengths", async () => {
      const path = scratchFile();
      await peer.ask("logits", { folder, examples, path });
      assertNear(await decodeLogits(folder, examples), readFloats(path), "logits");
    });

    await t.test("greedy and beam search", async () => {
      for (const [generation, settings] of [
        [{ maxTokens: 24 }, { max_new_tokens: 24 }],
        [
          { maxTokens: 8, beams: 3, noRepeatNgram: 2, minTokens: 3 },
          { max_new_tokens: 8, num_beams: 3, no_repeat_ngram_size: 2, min_new_tokens: 3 },
        ],
      ]) {
        // Under a penalty, transformers counts a batch's padding as written, so there each prompt goes alone.
        const batches = options.generation || generation.beams ? prompts.map((prompt) => [prompt]) : [prompts];
        const theirs = [];
        for (const batch of batches) theirs.push(...(await peer.ask("generate", { folder, prompts: batch, settings })));
        assert.deepEqual(
          (await ask(folder, questions, { generation })).map(({ text, tokens }) => [text, tokens]),
          theirs.map(({ text, tokens }) => [dropThinking(text), tokens]),
        );
      }
    });

    await t.test("the loss and gradients of LoRA and of the whole model", async () => {
      const adapter = scratchFolder();
      await peer.ask("adapt", { folder, to: adapter, config: { r: 4, lora_alpha: 6, target_modules: "all-linear" } });
      await compareGradients(folder, examples, adapter);
      // Two that are too long for one pack share a pass, or have a lane each if they are of about one length.
      const repeat = (ids, length) => Int32Array.from({ length }, (_, at) => ids[at % ids.length]);
      for (const lengths of [
        [470, 170, 40],
        [300, 270, 260],
      ]) {
        const long = lengths.map((length, at) => ({ ...examples[at], source: repeat(examples[at].source, length) }));
        await compareGradients(folder, long, adapter);
      }
      // With no room, nothing is kept and the adapter is not merged.
      for (const trained of family === "qwen3" ? [adapter, undefined] : [undefined])
        await compareGradients(folder, examples, trained, 0);
    });
  });
}

test("a Llama with an old SentencePiece tokenizer has transformers' ids", needsPython, async () => {
  const folder = scratchFolder();
  cpSync(made.mistral.folder, folder, { recursive: true });
  editJson(folder, "config.json", { model_type: "llama" });
  const { ids } = await (await run(loadChatTokenizer(folder))).encodeQuestion(questions[4], 500);
  assert.deepEqual([[...ids]], (await peer.ask("chat", { folder, conversations: [listTurns(questions[4])] })).ids);
  assert.notDeepEqual(ids, made.mistral.examples[4].source);
});

async function assertSameLogits(ours, theirs, examples, isCausal) {
  const path = scratchFile();
  await peer.ask("logits", { folder: theirs, examples, path });
  if (isCausal) assertNear(await decodeLogits(ours, examples), readFloats(path), "logits");
  else assert.ok((await compareLogits(ours, examples, path)) < 1e-4);
}

for (const family of ["qwen3", "t5", "mbart"]) {
  test(`${family} trains as under PEFT, and adapters pass both ways`, needsPython, async () => {
    const causal = family in made;
    const folder = causal ? made[family].folder : await createTiny({ family });
    const examples = causal ? made[family].examples : await encodePairs(folder, pairs.slice(0, 5));
    const train = async (from, args) => {
      const plan = planTraining(from, examples, {
        epochs: 2,
        batchSize: 3,
        learningRate: 0.01,
        lora: { rank: 4 },
        ...args,
      });
      const history = await run(causal ? fineTuneCausal(await run(readCausalInfo(from)), plan) : fineTune(plan));
      const exported = scratchFolder();
      await run(exportAdapter(plan.output, readdirSync(plan.output), exported, "a folder"));
      return { plan, history, exported };
    };

    // The first step of a warm-up changes nothing, which leaves the adapter as it starts.
    const start = await train(folder, { maxSteps: 1, warmupSteps: 1 });
    const { plan, history, exported } = await train(folder);
    const losses = await peer.ask("train", { ...mirrorTraining(plan)[1], folder: start.exported });
    assertNear(
      history.slice(1).map(({ trainLoss }) => trainLoss),
      losses,
      "losses",
    );
    await assertSameLogits(plan.output, exported, examples, causal);
    const merged = scratchFolder();
    await run(exportMerged(plan.output, readdirSync(plan.output), merged));
    await assertSameLogits(await openModel(exported), merged, examples, causal);

    const foreign = scratchFolder();
    const [first, second] = family === "t5" ? ["q", "wo"] : ["q_proj", "v_proj"];
    const target_modules = [first, second, ...(causal ? ["lm_head"] : [])];
    const config = {
      r: 4,
      target_modules,
      use_rslora: true,
      rank_pattern: { [first]: 2 },
      alpha_pattern: { [second]: 3 },
    };
    await peer.ask("adapt", { folder, to: foreign, config, causal });
    await assertSameLogits(await openModel(foreign), foreign, examples, causal);
    const further = await train(await openModel(foreign), {
      maxSteps: 1,
      warmupSteps: 1,
      lora: { rank: 2, dropout: 0.1, targets: [first] },
    });
    await assertSameLogits(further.plan.output, foreign, examples, causal);
  });
}

test("a whole decoder trains as under transformers, which opens the result", needsPython, async () => {
  const { folder, examples } = made.gemma3_text;
  const plan = planTraining(folder, examples, { epochs: 2, batchSize: 3, learningRate: 1e-3 });
  const history = await run(fineTuneCausal(await run(readCausalInfo(folder)), plan));
  assertNear(
    history.slice(1).map(({ trainLoss }) => trainLoss),
    await peer.ask(...mirrorTraining(plan)),
    "losses",
  );
  await assertSameLogits(plan.output, plan.output, examples, true);
});

test("sampling draws each token as often as transformers would", needsPython, async () => {
  const [scores, rows] = [[0.3, 2, -1, 1.2, 0.9, -3, 1.9, 0], 2000];
  for (const [temperature, topK, topP] of [
    [1, 0, 1],
    [0.6, 3, 1],
    [1.5, 8, 0.7],
    [2, 5, 0.9],
  ]) {
    const tokens = own(() => {
      const chances = floats(
        Float32Array.from({ length: rows }, (_, at) => at / rows),
        [rows, 1],
      );
      const all = floats(Float32Array.from(Array(rows).fill(scores).flat()), [rows, scores.length]);
      return read(sample(all, { temperature, topK, topP, chances })[1]);
    });
    const shares = scores.map((_, token) => tokens.filter((each) => each === token).length / rows);
    assert.ok(
      findLargestGap(shares, await peer.ask("shares", { scores, temperature, top_k: topK, top_p: topP })) < 1e-3,
    );
  }
});
