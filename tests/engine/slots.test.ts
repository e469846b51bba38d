import assert from "node:assert/strict";
import { test } from "node:test";
import * as Effect from "effect/Effect";
import * as fc from "fast-check";
import { createSlots } from "../../engine/executors/slots.ts";

const machine = { cores: 4, memory: 10, gpus: ["0", "1"] };
const claims = fc.array(
  fc.record({ cores: fc.integer({ min: 1, max: 6 }), memory: fc.integer({ min: 0, max: 12 }), gpu: fc.boolean() }),
  { maxLength: 12 },
);

/** What was held each time a claim was granted. */
async function observe(wanted) {
  const [claim, held, moments] = [createSlots(machine), new Set(), []];
  const work = Effect.fnUntraced(function* (each) {
    const holder = { ...each, gpu: yield* claim(each) };
    moments.push([...held.add(holder)]);
    yield* Effect.sleep(1);
    held.delete(holder);
  }, Effect.scoped);
  await Effect.runPromise(Effect.forEach(wanted, work, { concurrency: "unbounded" }));
  return moments;
}

test("every claim is granted, never beyond the machine, and never on a GPU in use", async () => {
  const check = async (wanted) => {
    const moments = await observe(wanted);
    assert.equal(moments.length, wanted.length);
    for (const held of moments) {
      for (const name of ["cores", "memory"]) {
        assert.ok(held.reduce((sum, each) => sum + Math.min(each[name], machine[name]), 0) <= machine[name]);
      }
      const gpus = held.flatMap(({ gpu }) => gpu ?? []);
      assert.equal(new Set(gpus).size, gpus.length);
    }
  };
  await fc.assert(fc.asyncProperty(claims, check), { seed: 1, numRuns: 50 });
});

test("of the claims that wait, the highest priority goes first, and then the oldest", async () => {
  const moments = await observe([0, 1, 3, 2, 3].map((priority, name) => ({ cores: 4, memory: 0, priority, name })));
  assert.deepEqual(
    moments.map(([{ name }]) => name),
    [0, 2, 4, 3, 1],
  );
});

test("claims that fit run together", async () => {
  const moments = await observe(Array.from({ length: 4 }, (_, i) => ({ cores: 1, memory: 2, gpu: i < 2 })));
  assert.deepEqual(
    moments
      .at(-1)
      .map(({ gpu }) => gpu)
      .sort(),
    ["0", "1", undefined, undefined],
  );
});
