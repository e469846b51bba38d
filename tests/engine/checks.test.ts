import assert from "node:assert/strict";
import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as Effect from "effect/Effect";
import { Store } from "../../artifacts/store.ts";
import { checkInputs, noteWritten } from "../../engine/executors/checks.ts";
import { scratchFolder } from "../support/folders.ts";

/** A shard that a worker has just written, as part of a table. */
async function writeShard() {
  const [store, checks] = [new Store(scratchFolder()), {}];
  const draft = store.path("draft");
  mkdirSync(draft);
  writeFileSync(join(draft, "part-00003.arrow"), "rows");
  utimesSync(join(draft, "part-00003.arrow"), 1e9, 1e9);
  const shard = await Effect.runPromise(store.add(draft));
  noteWritten(store, shard, checks);
  const table = await Effect.runPromise(store.join([shard], draft));
  const [{ name, hash }] = table.files;
  const path = join(store.pathOf(table), name);
  return { store, path, check: () => Effect.runPromise(checkInputs(store, { [path]: hash }, checks)(path)) };
}

test("a file that was just hashed is not read again, under any of its names", async (t) => {
  const { store, check } = await writeShard();
  const reads = t.mock.method(store, "check");
  await check();
  assert.equal(reads.mock.callCount(), 0);
});

test("a file that is written after its check is found damaged", async () => {
  const { path, check } = await writeShard();
  writeFileSync(path, "rowz");
  await assert.rejects(check(), /is damaged/);
});

test("damage that leaves no trace in a file's time is found five minutes later", async (t) => {
  const { path, check } = await writeShard();
  writeFileSync(path, "rowz");
  utimesSync(path, 1e9, 1e9);
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() + 5 * 60_000 });
  await assert.rejects(check(), /is damaged/);
});
