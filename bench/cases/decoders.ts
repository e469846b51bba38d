/** LoRA and generation with SmolLM2 on the Fanpage pairs, beside PEFT, transformers and llama.cpp; and a large model's memory. */
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { defaults } from "../../config/settings.ts";
import { choosePrompt, splitPrompt } from "../../models/chat/prompts.ts";
import { checkCausalConfig } from "../../models/pretrained/causal.ts";
import { loadChatTokenizer } from "../../models/tokenizers/chat.ts";
import { createSchedule } from "../../models/training/schedule.ts";
import { download, SMOL } from "../../tests/models/decoders/support.ts";
import { scratchFolder } from "../../tests/support/folders.ts";
import { needsLlamaCpp, startLlamaServer } from "../../tests/support/llama-cpp.ts";
import { readRows } from "../../tests/text/corpora.ts";
import { createRandom } from "../../text/random.ts";
import { alternate, type Measure, median, readClock, report, runOurs, runPeer, threads } from "../measure.ts";

const instruction = splitPrompt(choosePrompt(null, "it"));
const argumentsOf = (batchSize: number) => ({ ...defaults.train, epochs: 1, batchSize, seed: 1, lora: { rank: 16 } });

async function prepare(count: number, maxSourceTokens: number) {
  const folder = await download(SMOL);
  const tokenizer = await Effect.runPromise(loadChatTokenizer(folder));
  const pairs = readRows("italian/fanpage-2020.jsonl", count);
  const questions = pairs.map(({ source }) => ({ instruction, source }));
  const examples = await Promise.all(
    pairs.map(async ({ target }, at) => ({
      source: [...(await tokenizer.encodeQuestion(questions[at], maxSourceTokens)).ids],
      target: [...(await tokenizer.encodeAnswer(target, 128))],
    })),
  );
  return { folder, questions, examples };
}

async function compareLora(batchSize: number, timedSteps: number): Promise<void> {
  const [{ folder, examples }, args] = [await prepare(batchSize * (1 + timedSteps), 512), argumentsOf(batchSize)];
  const schedule = createSchedule(examples, args);
  const steps = Array.from({ length: schedule.steps }, (_, at) => schedule.batches(at + 1).flat());
  const [ours, theirs] = alternate(
    3,
    ...[runOurs, runPeer].map((run) => () => run("decoders", "train", { folder, examples, steps, args })),
  );
  const losses = [ours, theirs].map(({ losses }) => (losses as number[])[0].toFixed(4));
  report(
    `LoRA on SmolLM2-135M, 512/128, batch ${batchSize}, examples/s`,
    "PEFT",
    ours,
    theirs,
    `first loss ${losses.join(" against ")}`,
  );
}

/** It gets the same ids, all at once, with a slot for each. */
async function runLlamaCpp(folder: string, prompts: readonly number[][], maxTokens: number): Promise<Measure> {
  const sizes = [
    "--parallel",
    prompts.length,
    "--ctx-size",
    (Math.max(...prompts.map(({ length }) => length)) + maxTokens + 1) * prompts.length,
    "--threads",
    threads,
    "--cache-ram",
    0,
  ];
  const { child, endpoint } = await startLlamaServer(folder, sizes);
  const complete = async (prompt: number[]): Promise<string> => {
    const body = JSON.stringify({ prompt, max_tokens: maxTokens, temperature: 0, cache_prompt: false });
    const reply = await (await fetch(`${endpoint}/completions`, { method: "POST", body })).json();
    return (reply as { choices: { text: string }[] }).choices[0].text.trim();
  };
  try {
    const start = readClock(child.pid);
    const texts = await Promise.all(prompts.map(complete));
    return {
      rates: [prompts.length / (readClock(child.pid) - start)],
      texts,
      peak: 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]),
    };
  } finally {
    child.kill();
  }
}

async function compareGeneration(maxSourceTokens: number, maxTokens: number): Promise<void> {
  const { folder, questions, examples } = await prepare(20, maxSourceTokens);
  const [prompts, options] = [examples.map(({ source }) => source), { maxSourceTokens, generation: { maxTokens } }];
  const [ours, transformers] = alternate(
    3,
    () => runOurs("decoders", "generate", { folder, questions, options }),
    () => runPeer("decoders", "generate", { folder, prompts, options }),
  );
  const compare = (peer: string, theirs: Measure): void => {
    const same = (ours.texts as string[]).filter((text, at) => text === (theirs.texts as string[])[at]).length;
    report(
      `SmolLM2-135M, greedy, ${maxSourceTokens}/${maxTokens}, summaries/s`,
      peer,
      ours,
      theirs,
      `${same} of ${prompts.length} texts equal`,
    );
  };
  compare("transformers", transformers);
  if (needsLlamaCpp.skip) console.error(`${needsLlamaCpp.skip}.`);
  else compare("llama.cpp, float32", await runLlamaCpp(folder, prompts, maxTokens));
}

const QWEN3 = {
  ...{ model_type: "qwen3", vocab_size: 151_936, hidden_size: 2048, intermediate_size: 6144, num_hidden_layers: 28 },
  ...{ num_attention_heads: 16, num_key_value_heads: 8, head_dim: 128, tie_word_embeddings: true },
};

/** Random bf16 weights, as such models are published. Every matrix repeats one stretch of numbers. */
function writeLargeModel(folder: string): void {
  const random = createRandom(1);
  const stretch = new Uint16Array(2 ** 20 + 7).map(
    () => (random() < 0.5 ? 0xbc00 : 0x3c00) + Math.floor(random() * 256),
  );
  const shapes = [...checkCausalConfig("Qwen3-1.7B", QWEN3).shapes].filter(([name]) => name !== "lm_head.weight");
  const measure = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 2);
  let end = 0;
  const entries = shapes.map(([name, shape]) => {
    end += measure(shape);
    return [name, { dtype: "BF16", shape, data_offsets: [end - measure(shape), end] }];
  });
  const [header, path] = [Buffer.from(JSON.stringify(Object.fromEntries(entries))), join(folder, "model.safetensors")];
  writeFileSync(path, Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer), header]));
  for (const [, shape] of shapes)
    appendFileSync(
      path,
      Buffer.alloc(measure(shape), new Uint8Array((shape.length > 1 ? stretch : Uint16Array.of(0x3f80)).buffer)),
    );
  writeFileSync(join(folder, "config.json"), JSON.stringify(QWEN3));
}

function measureLargeLora(): void {
  const [folder, random] = [scratchFolder(), createRandom(2)];
  writeLargeModel(folder);
  const draw = (length: number): number[] => Array.from({ length }, () => Math.floor(random() * QWEN3.vocab_size));
  const examples = [0, 1].map(() => ({ source: draw(896), target: draw(128) }));
  const { rates, peak, losses } = runOurs("decoders", "train", { folder, examples, args: argumentsOf(1) });
  const notes = `losses ${(losses as number[]).map((loss) => loss.toFixed(2)).join(", ")}`;
  console.log(
    `| LoRA on Qwen3-1.7B's shape, 1,024 tokens, examples/s | | ${median(rates).toPrecision(3)} | ${(peak / 1e9).toFixed(2)} | | | | ${notes} |`,
  );
}

export const decoderCases = {
  lora: () => compareLora(defaults.train.batchSize, 1),
  "lora-batch-1": () => compareLora(1, 3),
  prompted: () => compareGeneration(512, 128),
  "prompted-short": () => compareGeneration(256, 48),
  "lora-large": measureLargeLora,
};
