/** Decoders as rows of the tables, prompted and after LoRA, and their adapters outside a run. */
import assert from "node:assert/strict";
import { globSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openPins } from "../../engine/cache/pins.ts";
import { readCausalInfo } from "../../models/pretrained/causal.ts";
import { loadChatTokenizer } from "../../models/tokenizers/chat.ts";
import { fineTuneCausal } from "../../models/training/causal.ts";
import { modelSource } from "../../stages/training/source.ts";
import { writeArticles } from "../models/articles.ts";
import { ask, instruction } from "../models/decoders/support.ts";
import { createTiny, editJson, failure, planTraining, run, summarize } from "../models/support.ts";
import { createProject } from "../support/cli.ts";
import { scratchFolder } from "../support/folders.ts";
import { useHub } from "../support/hub.ts";
import { toJsonLines } from "../support/news.ts";

const tiny = await createTiny({ family: "qwen3" });
const readFiles = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
const articles = [...new Map(writeArticles(60, 5).map((pair) => [pair.source, pair])).values()];

test("a decoder is prompted and tuned in one run, and its export writes the same", async () => {
  const pairs = articles.map((pair, at) => ({ ...pair, id: `n${at}`, split: at < 4 ? "test" : "train" }));
  const config = {
    datasets: { news: { source: "news.jsonl", language: "it", shards: 1 } },
    filter: { enabled: false },
    baselines: { oracles: [], textRank: null, bestLead: false, untuned: false },
    train: { epochs: 3, learningRate: 0.02, maxSourceTokens: 150, maxTargetTokens: 20 },
    models: {
      shown: { source: tiny, evaluateOnly: true, shots: 2, prompt: "{source} In breve:" },
      tuned: { source: tiny, prompt: "Riassumi: {source}", train: { lora: { rank: 8 } } },
    },
  };
  const files = {
    "news.jsonl": toJsonLines(pairs),
    "sunto.yaml": JSON.stringify(config),
    "test.jsonl": toJsonLines(pairs.slice(0, 4)),
  };
  const project = createProject(files, { HF_HOME: scratchFolder() });
  const stages = await project.stages("run finetune --config sunto.yaml");
  assert.match(
    readFileSync(join(stages.report.outputs.report.path, "summary.txt"), "utf8"),
    /shown +\d.*tuned on news +\d.*Inputs cut/s,
  );

  const [shots, history, predictions, trace] = await Promise.all([
    project.rows("shots:shown:news"),
    project.rows("train:tuned:news --output history"),
    project.rows("predict:tuned:news:news"),
    project.succeed("trace predict:tuned:news:news"),
    project.succeed("export train:tuned:news --to adapter"),
    project.succeed("export train:tuned:news --to merged --merge"),
  ]);
  assert.deepEqual(
    shots.map(({ id }) => pairs.find((pair) => pair.id === id).split),
    ["train", "train"],
  );
  assert.ok(history.at(-1).trainLoss < history[1].trainLoss - 1);
  assert.match(trace, /prompt +"Riassumi: \{source\}" for 4 rows/);
  assert.ok(!readdirSync(join(project.folder, "merged")).includes("adapter_config.json"));

  const listFiles = (folder) => globSync("**/*.*", { cwd: join(project.folder, folder) }).sort();
  const [whole, adapter] = ["merged", "adapter"].map(listFiles);
  await project.succeed("export train:tuned:news --to adapter --merge");
  assert.deepEqual(listFiles("adapter"), whole);
  await project.succeed("export train:tuned:news --to adapter");
  assert.deepEqual(listFiles("adapter"), adapter);

  renameSync(join(project.folder, "adapter"), join(project.folder, "moved"));
  const written = await project.succeed("summarize test.jsonl --model moved --json");
  assert.deepEqual(
    written
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).prediction),
    predictions.map(({ prediction }) => prediction),
  );
  await project.refuse("summarize test.jsonl --model merged --prefix Hi", /is a decoder, and takes no prefix/);
});

test("a template that always opens the thinking has it closed, and a model without one gets plain text", async () => {
  const folder = await createTiny({ family: "llama" });
  const turns = ["Uno:", "Due.", "Tre:"].map((content, at) => ({ role: at % 2 ? "assistant" : "user", content }));
  const render = async (chat_template) => {
    editJson(folder, "tokenizer_config.json", { chat_template });
    return (await run(loadChatTokenizer(folder))).render(turns);
  };
  assert.equal(await render("{{ messages[-1].content }}{{ '<think>\\n' }}"), "Tre:<think>\n\n</think>\n\n");
  assert.equal(await render(null), "Uno: Due.\n\nTre:");
});

test("sampling follows the seed and the source, and not the batch", async () => {
  const [t5, sources] = [await createTiny(), articles.slice(0, 3).map(({ source }) => source)];
  for (const write of [
    (texts, options) =>
      ask(
        tiny,
        texts.map((source) => ({ instruction, source })),
        options,
      ),
    (texts, options) => summarize(t5, texts, options),
  ]) {
    const draw = async (texts, seed) =>
      (await write(texts, { generation: { maxTokens: 8, temperature: 1, topP: 0.9, samplingSeed: seed } })).map(
        ({ text }) => text,
      );
    const [all, alone, other] = [await draw(sources, 1), await draw([sources[2]], 1), await draw(sources, 2)];
    assert.equal(alone[0], all[2]);
    assert.ok(all.every((text, at) => text !== other[at]));
  }
});

test("LoRA with dropout and bf16 resumes to the same bytes, and checkpoints hold the adapter alone", async () => {
  const info = await run(readCausalInfo(tiny));
  const examples = [5, 9, 7, 4].map((length) => ({
    source: new Int32Array(length).fill(length),
    target: Int32Array.of(20, length, 2),
  }));
  const plan = (dropout, rest) =>
    planTraining(
      tiny,
      examples,
      { epochs: 2, batchSize: 2, lora: { rank: 2, dropout }, precision: "bf16" },
      { checkpointSeconds: 0, ...rest },
    );
  const [whole, resumed, plain] = [plan(0.3), plan(0.3), plan(0)];
  const onProgress = ({ step }) => assert.ok(step < 2, "Stopped");
  await assert.rejects(run(fineTuneCausal(info, { ...resumed, onProgress })), /Stopped/);
  for (const each of [whole, resumed, plain]) await run(fineTuneCausal(info, each));
  assert.deepEqual(readFiles(resumed.output), readFiles(whole.output));
  assert.notDeepEqual(
    readFiles(plain.output)["adapter_model.safetensors"],
    readFiles(whole.output)["adapter_model.safetensors"],
  );
  assert.ok(!readFiles(whole.checkpoints)["latest.safetensors"].includes("_proj.weight"));
});

test("what is not supported is refused by name before any weights are fetched, and an adapter pins its base", async (t) => {
  const files = readFiles(tiny);
  const edit = (changes) => ({
    files: { ...files, "config.json": JSON.stringify({ ...JSON.parse(files["config.json"]), ...changes }) },
  });
  const adapt = (changes) => ({
    files: {
      "adapter_config.json": JSON.stringify({ peft_type: "LORA", base_model_name_or_path: "lab/base", ...changes }),
      "adapter_model.safetensors": "",
    },
  });
  const hub = await useHub(t, {
    "models/lab/base": { files },
    "models/lab/moe": edit({ model_type: "qwen3_moe" }),
    "models/lab/yarn": edit({ rope_scaling: { rope_type: "yarn" } }),
    "models/lab/awq": edit({ quantization_config: { bits: 4 } }),
    "models/lab/t5": { files: readFiles(await createTiny()) },
    "models/lab/dora": adapt({ use_dora: true }),
    "models/lab/lora": adapt({}),
  });
  const tools = { pins: await run(openPins(join(scratchFolder(), "lock"), { write: false })) };
  for (const [name, pattern, settings] of [
    ["moe", /"qwen3_moe", which is not supported/],
    ["yarn", /RoPE of the type yarn/],
    ["awq", /quantization_config/],
    ["dora", /use_dora/],
    ["t5", /takes no prompt/, { prompt: "{source}" }],
    ["base", /has wq, which is no linear layer.*q_proj/, { lora: { rank: 1, targets: ["wq"] } }],
  ]) {
    assert.match((await failure(modelSource(`lab/${name}`, undefined, settings).resolve(tools))).message, pattern);
  }
  const adapter = await run(modelSource("lab/lora").resolve(tools));
  assert.match(adapter.hash, /^lab\/lora@\w{40} on lab\/base@\w{40}$/);
  assert.ok(!hub.requests.some(({ url }) => url.includes("safetensors")));
  const { place } = await run(adapter.fetch(() => {}));
  assert.deepEqual(readdirSync(place).sort(), Object.keys({ ...files, ...adapt({}).files }).sort());
});
