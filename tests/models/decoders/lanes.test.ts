/** Work side by side on a CPU. parity.test.ts holds the lanes' gradients and logits against PEFT and transformers. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { createModel } from "../../../models/pretrained/scratch.ts";
import { compile } from "../../../models/tensor/compile.ts";
import { runInLanes } from "../../../models/tensor/lanes.ts";
import { loadRuntime, tensorEnvironment } from "../../../models/tensor/runtime.ts";
import { floats, gather, integers, own, read } from "../../../models/tensor/tensor.ts";
import { countTokens, dealPacks } from "../../../models/training/causal-packing.ts";
import { scratchFolder } from "../../support/folders.ts";
import { writeArticles } from "../articles.ts";
import { run } from "../support.ts";

Object.assign(process.env, tensorEnvironment(2));

test("a failure in one lane is thrown, leaks nothing, and leaves both lanes usable", () => {
  const pick = compile(([values, rows]) => gather(values, rows));
  const pickTwice = (...rows) =>
    own(() => {
      const values = floats(Float32Array.of(5, 6), [2]);
      const jobs = rows.map((row) => [() => pick([pick([values, integers([row])]), integers([0])])]);
      return runInLanes(jobs).map(([result]) => read(result)[0]);
    });
  assert.deepEqual(pickTwice(0, 1), [5, 6]);
  assert.throws(() => pickTwice(9, 1), /9 is not in \[0, 2\)/);
  assert.throws(() => pickTwice(1, 8), /8 is not in \[0, 2\)/);
  assert.deepEqual(pickTwice(1, 0), [6, 5]);
  assert.equal(loadRuntime().getNumOfTensors(), 0);
});

test("lanes get packs only where both are kept busy and there is room", () => {
  const deal = (...lengths) =>
    dealPacks(
      lengths.map((length) => [{ source: new Int32Array(length), target: new Int32Array(1) }]),
      (packs) => countTokens(packs.flat()) <= 1400,
    ).map((lane) => lane.map(countTokens));
  assert.deepEqual(deal(500, 600, 400, 550, 900, 450), [
    [600, 450],
    [550, 500],
  ]);
  assert.deepEqual(deal(600, 100), [[], []]);
  assert.deepEqual(deal(600), [[], []]);
});

test("lanes give the same bytes each time, and one thread's values but for rounding, with dropout too", async () => {
  const [folder, texts] = [scratchFolder(), writeArticles(12, 1).map(({ source }) => source)];
  await run(createModel({ family: "llama", texts, folder, seed: 1, vocabulary: 400, width: 16, layers: 2, heads: 2 }));
  const [one, ...more] = [1, 2, 2, 3, 3].map((threads) => {
    const env = { ...process.env, ...tensorEnvironment(threads) };
    return JSON.parse(execFileSync(process.execPath, [join(import.meta.dirname, "lanes.ts"), folder], { env }));
  });
  assert.deepEqual(one.calls, [0, 0]);
  assert.deepEqual([more[0], more[2]], [more[1], more[3]]);
  for (const { values, inTraining, calls } of more) {
    // On some processors a kernel's own sums depend on its threads.
    for (const [at, expected] of one.values.entries()) {
      const gap = Math.max(...expected.map((value, place) => Math.abs(value - values[at][place])));
      assert.ok(gap <= 1e-5 * Math.max(...expected.map(Math.abs)), `${gap} in tensor ${at}`);
    }
    for (const lane of [0, 1]) assert.ok(inTraining[lane] > 0 && calls[lane] > inTraining[lane]);
  }
});
