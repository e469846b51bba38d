import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { numberExchange, valueExchange } from "../../artifacts/exchange.ts";
import { DamagedResultError } from "../../schemas/errors.ts";
import { scratchFolder } from "../support/folders.ts";

test("a bucket's records come in the order of the writers and of their writing, over several runs", () => {
  const [folder, exchange, each, buckets] = [scratchFolder(), numberExchange("n", 4), 1_200_000, 700];
  for (const task of [1, 0]) {
    const writer = exchange.write({ folder, task, tasks: 2 }, buckets);
    for (let number = task * each; number < (task + 1) * each; number++) {
      const at = writer.reserve(number % buckets);
      writer.numbers[at + 3] = number;
    }
    writer.close();
  }
  using reader = exchange.open({ folder, task: 0, tasks: 1 });
  for (const bucket of [0, 255, 256, 699, 3]) {
    const blocks = [...reader.read(bucket)];
    const found = blocks.flatMap((block) => [...block].filter((_, at) => at % 4 === 3));
    assert.equal(blocks.length, 4);
    assert.deepEqual(
      found,
      Array.from({ length: Math.ceil((2 * each - bucket) / buckets) }, (_, n) => bucket + n * buckets),
    );
  }
});

test("a file that is missing, cut, zeroed or changed in any byte is refused", () => {
  const [turn, exchange] = [{ folder: scratchFolder(), task: 0, tasks: 1 }, valueExchange("v")];
  const writer = exchange.write(turn, 2);
  for (const value of ["uno", "così", "tre"]) writer.put(value.length % 2, value);
  writer.close();
  const read = () => {
    using reader = exchange.open(turn);
    return Array.from({ length: reader.buckets }, (_, bucket) => [...reader.read(bucket)].flat());
  };
  assert.deepEqual(read(), [["così"], ["uno", "tre"]]);
  const path = join(turn.folder, "v-0");
  const sound = readFileSync(path);
  const changed = Array.from(sound, (_, at) => Buffer.from(sound.with(at, sound[at] ^ 1)));
  for (const bytes of [...changed, sound.subarray(0, -1), Buffer.alloc(0), Buffer.from(sound).fill(0, 0, 24)]) {
    writeFileSync(path, bytes);
    assert.throws(read, DamagedResultError);
  }
  rmSync(path);
  assert.throws(read, DamagedResultError);
});

test("more writers than may be open at once are all read", () => {
  const [folder, exchange, tasks] = [scratchFolder(), valueExchange("v"), 200];
  for (let task = 0; task < tasks; task++) {
    const writer = exchange.write({ folder, task, tasks }, 2);
    writer.put(task % 2, task);
    writer.close();
  }
  using reader = exchange.open({ folder, task: 0, tasks: 1 });
  for (const bucket of [0, 1])
    assert.deepEqual(
      [...reader.read(bucket)].flat(),
      Array.from({ length: tasks / 2 }, (_, n) => 2 * n + bucket),
    );
});
