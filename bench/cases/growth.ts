/**
 * How each stage and command grows: processor time at the usual size, and at ten times the rows, the article's length
 * and the near-identical rows. Every process has a memory cap. It fails if anything takes over 20 times as long.
 */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { profiles } from "../../config/profiles.ts";
import type { StepReport } from "../../engine/step-report.ts";
import { createDoubter } from "../../tests/stages/metrics/support.ts";
import { scratchFolder } from "../../tests/support/folders.ts";
import { type MakePairs, openPairs, type Size, servePairs, type Texts } from "../growth-inputs.ts";
import type { Reading } from "../sides/task-meter.ts";

const [capMegabytes, mostGrowth] = [2048, 20];
/** Shorter times are mostly noise. */
const leastSeconds = 0.1;

const compiled = scratchFolder();

const usual = { rows: 1, length: 1, alike: false };
const sizes: readonly Size[] = [
  usual,
  { ...usual, rows: 10 },
  { ...usual, length: 10 },
  { ...usual, alike: true },
  { ...usual, alike: true, rows: 10 },
];
/** Each larger size, and the one that it is ten times. */
const comparisons = [
  [1, 0],
  [2, 0],
  [4, 3],
];

/** Commands in a folder of their own, and what they cost. */
class Trial {
  readonly folder = scratchFolder();
  readonly costs = new Map<string, { seconds: number; peak: number }>();

  write(name: string, rows: readonly object[]): void {
    writeFileSync(join(this.folder, name), rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  }

  /** Counts the command's own process under its name, and each task under the name that `nameStep` gives it. */
  async call(line: string, nameStep?: (step: StepReport) => string | undefined): Promise<void> {
    const meter = join(this.folder, "meter.jsonl");
    const flags = `--max-old-space-size=${capMegabytes / 2} --import=${import.meta.resolve("../sides/task-meter.ts")}`;
    const command = [process.execPath, join(import.meta.dirname, "../../bin/pipeline.js"), ...line.split(" ")];
    // The limit on data covers typed arrays and tensors too. V8 must be told, or it collects its garbage too late.
    const child = spawn("sh", ["-c", `ulimit -d ${1024 * capMegabytes} && exec "$@"`, "sh", ...command], {
      cwd: this.folder,
      env: { ...process.env, SUNTO_METER: meter, NODE_COMPILE_CACHE: compiled, NODE_OPTIONS: flags },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const [output, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    assert.equal(code, 0, `pipeline ${line}\n${errors.slice(-2000)}`);
    const steps: StepReport[] = nameStep ? JSON.parse(output).stages : [];
    const names = new Map(steps.map((step) => [step.id, nameStep?.(step)]));
    for (const entry of readFileSync(meter, "utf8").trimEnd().split("\n")) {
      const { task, seconds, peak }: Reading = JSON.parse(entry);
      assert.ok(task === undefined || names.has(task), `No step is named ${task}.`);
      const name = task === undefined ? `pipeline ${line.split(" ")[0]}` : names.get(task);
      if (name === undefined) continue;
      const cost = this.costs.get(name) ?? { seconds: 0, peak: 0 };
      this.costs.set(name, { seconds: cost.seconds + seconds, peak: Math.max(cost.peak, peak) });
    }
    rmSync(meter);
  }

  /** JSON is YAML too. */
  run(pipeline: string, config: object, nameStep = nameByStage): Promise<void> {
    this.write("config.yaml", [config]);
    return this.call(`run ${pipeline} --config config.yaml --jobs 1 --json`, nameStep);
  }
}

/** Each baseline and oracle is another algorithm. */
const nameByStage = ({ identity: { stage, subjects } }: StepReport): string | undefined =>
  ["baseline", "oracle"].includes(stage) ? `${stage}:${subjects[0]}` : stage;

/** Published splits keep every row, so rows that are alike reach the later stages. */
const publish = (pairs: readonly Texts[], splits: readonly string[]) =>
  pairs.map((pair, at) => ({ ...pair, split: splits[at % splits.length] }));

/** 500 pairs to split, and 200 published ones to summarize and score. In one shard a square shows soonest. */
async function tryTexts(trial: Trial, make: MakePairs, size: Size): Promise<void> {
  const held = publish(make(size, 200, 500), ["validation", "test", "test", "test"]);
  const test = held.filter(({ split }) => split === "test");
  trial.write("news.jsonl", make(size, 500));
  trial.write("held.jsonl", held);
  trial.write("test.jsonl", test);
  // A changed copy of the article is the slowest column to check the ids against.
  trial.write(
    "mine.jsonl",
    test.map(({ id, source }) => ({
      id,
      text: `summarize: ${source}`,
      prediction: source.slice(0, source.length / 10),
    })),
  );
  const config = {
    datasets: {
      news: { source: "news.jsonl", shards: 1, filter: { enabled: true } },
      held: { source: "held.jsonl", shards: 1 },
    },
    models: {},
    predictions: { mine: { source: "mine.jsonl", dataset: "held" } },
  };
  await trial.run("finetune", config);
  await trial.run("finetune --until evaluate:baseline:lead*", { ...config, rouge: { stem: false } }, () => undefined);
  await trial.call("diff");
  await trial.call("export news --to exported");
  await trial.call("score --predictions mine.jsonl --references test.jsonl --metric rouge --metric chrf");
}

/** 200 pages, from a crawl to pairs. */
async function tryPages(trial: Trial, make: MakePairs, size: Size): Promise<void> {
  const { site, close } = await servePairs(make(size, 200));
  const datasets = { giornale: { site: "giornale", crawl: { render: false, delay: 0 } } };
  await trial.run("datasets --crawl giornale --until ingest", { sites: { giornale: site }, datasets }).finally(close);
}

/** 10 pairs, and the sample profile's tiny models for one epoch. */
async function tryModels(trial: Trial, make: MakePairs, size: Size): Promise<void> {
  trial.write("few.jsonl", publish(make(size, 10), ["train", "train", "train", "validation", "test"]));
  const { models, train, rewriting } = profiles.sample;
  const encoder = await createDoubter(make(usual, 10).map(({ source }) => source));
  const once = { epochs: 1 };
  const config = {
    datasets: { few: { source: "few.jsonl", language: "it", shards: 1 } },
    baselines: { lead: null, textRank: null, oracles: [], untuned: false },
    metrics: [],
    models: { t5: models?.["tiny-t5"] },
    train: { ...train, ...once, maxTargetTokens: 16 },
    rewriting: {
      ...rewriting,
      ...Object.fromEntries(
        (["extractor", "embeddings", "abstractor", "rl"] as const).map((part) => [
          part,
          { ...rewriting?.[part], ...once },
        ]),
      ),
    },
  };
  const measured =
    /^(?:ingest|fingerprint|split|measure|statistics|audit|baseline|best-lead|oracle|evaluate|chrf|report)$/;
  const nameStep = ({ identity: { stage } }: StepReport) => (measured.test(stage) ? undefined : stage);
  const metrics = {
    metrics: ["bertScore", "faithfulness"],
    bertScore: { model: encoder },
    faithfulness: { model: encoder },
  };
  await trial.run("finetune", { ...config, ...metrics }, nameStep);
  await trial.run("rewriting --until rerank:* --until bound:*", config, nameStep);
}

/** `pairs` is how many different ones the group takes at the usual size. */
async function measureGrowth(group: string, pairs: number, tryGroup: typeof tryTexts): Promise<void> {
  const make = await openPairs(pairs);
  const trials: Trial["costs"][] = [];
  // The first trial also compiles the code. It is a large one, so that this cannot hide any growth.
  for (const size of sizes.toReversed()) {
    const trial = new Trial();
    await tryGroup(trial, make, size);
    rmSync(trial.folder, { recursive: true });
    trials.unshift(trial.costs);
  }
  console.log(`\n| On ${group} | Usual, s | 10× rows | 10× length | Alike, s | 10× alike | Peak, MB |`);
  console.log("| --- | --: | --: | --: | --: | --: | --: |");
  for (const name of trials[0].keys()) {
    const costs = trials.map((each) => each.get(name) ?? { seconds: 0, peak: 0 });
    const growths = comparisons.map(([large, small]) => costs[large].seconds / costs[small].seconds);
    const [rows, length, alike] = growths.map((growth) => (Number.isFinite(growth) ? `${growth.toFixed(1)}×` : "–"));
    const peak = (Math.max(...costs.map(({ peak }) => peak)) / 1e6).toFixed(0);
    console.log(
      `| \`${name}\` | ${costs[0].seconds.toFixed(2)} | ${rows} | ${length} | ${costs[3].seconds.toFixed(2)} | ${alike} | ${peak} |`,
    );
    if (
      comparisons.some(([to, from]) => costs[to].seconds > mostGrowth * Math.max(costs[from].seconds, leastSeconds))
    ) {
      console.error(`${name} grows over ${mostGrowth} times.`);
      process.exitCode = 1;
    }
  }
}

export const growthCases = {
  "growth-texts": () => measureGrowth("texts", 700, tryTexts),
  "growth-pages": () => measureGrowth("pages", 200, tryPages),
  "growth-models": () => measureGrowth("models", 10, tryModels),
};
