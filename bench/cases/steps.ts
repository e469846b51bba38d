/** What compiling a step gains. A thin model has the real depth and hardly any width, so it measures the cost of issuing ops. */
import { join } from "node:path";
import { createTiny } from "../../tests/models/support.ts";
import { type Measure, report, runOurs, runPeer } from "../measure.ts";
import { argumentsOf, download, encodePairs, small } from "./models.ts";

const [BATCH, STEPS, TOKENS] = [6, 30, 32];

const createThin = (family: string): Promise<string> => createTiny({ family, width: 24, layers: 12, heads: 12 });

async function compareThinTraining(family: string, compiled: boolean): Promise<void> {
  const folder = await createThin(family);
  const examples = await encodePairs(folder, BATCH * (1 + STEPS), 12, 4);
  const input = { folder, examples, args: argumentsOf({ dropout: 0.1 }) };
  const ours = runOurs("models", "train", input);
  const theirs = runPeer("models", "train", { ...input, compiled });
  const counts = `${(ours.calls as number) / STEPS} calls and ${(ours.uploads as number) / STEPS} uploads a step`;
  report(`Training a thin ${family}, examples/s`, compiled ? "`torch.compile`" : "transformers", ours, theirs, counts);
}

async function compareThinDecoding(family: string, beams: number): Promise<void> {
  const folder = await createThin(family);
  const texts = Array.from({ length: BATCH }, (_, at) => `a b c ${"d ".repeat(at)}`);
  const generation = { beams, minTokens: TOKENS, maxTokens: TOKENS, noRepeatNgram: 0, earlyStopping: true };
  const input = { folder, texts, options: { prefix: "", batchSize: BATCH, language: "it", generation }, repeats: 3 };
  const [ours, theirs] = [runOurs, runPeer]
    .map((run) => run("models", "generate", input))
    .map((measure) => ({ ...measure, rates: measure.rates.map((rate) => (rate * TOKENS) / BATCH) }));
  report(
    `Decoding with a thin ${family}, ${beams > 1 ? `${beams} beams` : "greedy"}, steps/s`,
    "transformers",
    ours,
    theirs,
  );
}

/** SUNTO_BENCH_BASELINE names a clone of another version, with its packages installed. */
async function compareVersions(steps: number, batchSize = BATCH, variables = {}): Promise<void> {
  const baseline = process.env.SUNTO_BENCH_BASELINE;
  if (!baseline) return console.error("Set SUNTO_BENCH_BASELINE to a clone of the version to compare with.");
  const folder = download(small);
  const pairs = await encodePairs(folder, batchSize * steps);
  const args = argumentsOf({ epochs: 9, maxSteps: steps, batchSize });
  // An older side calls them the recipe.
  const input = { folder, examples: pairs, args, recipe: args };
  const sides = [
    runOurs("models", "train", input, variables),
    runOurs("models", "train", input, {}, join(baseline, "bench")),
  ];
  const [ours, theirs] = sides.map(({ seconds, peak }): Measure => ({ rates: [3600 / (seconds as number)], peak }));
  const note = [`batch ${batchSize}`, ...Object.entries(variables).map((entry) => entry.join("="))];
  report("Fine-tuning t5-small once warm, examples/s", "The baseline", sides[0], sides[1], ...note);
  report(`A whole run of ${steps} steps of t5-small, runs/h`, "The baseline", ours, theirs, ...note);
}

const thinCases = ["t5", "mbart"].flatMap((family): [string, () => Promise<void>][] => [
  [`train-thin-${family}`, () => compareThinTraining(family, false)],
  [`compile-thin-${family}`, () => compareThinTraining(family, true)],
  [`greedy-thin-${family}`, () => compareThinDecoding(family, 1)],
  [`beams-thin-${family}`, () => compareThinDecoding(family, 4)],
]);

export const stepCases = {
  ...Object.fromEntries(thinCases),
  "short-run": () => compareVersions(10),
  "xla-run": () => compareVersions(4, BATCH, { SUNTO_XLA: "1" }),
  "whole-run": () => compareVersions(300),
  "whole-run-batch-1": () => compareVersions(300, 1),
};
