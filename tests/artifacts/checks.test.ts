import assert from "node:assert/strict";
import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import * as Effect from "effect/Effect";
import { isChecked } from "../../artifacts/checks.ts";
import { Store } from "../../artifacts/store.ts";
import { scratchFolder } from "../support/folders.ts";

function write(path, text) {
  writeFileSync(path, text);
  utimesSync(path, 1e9, 1e9);
}

/** Whether a shard that has just been written counts as checked in its table, if it is changed before or after it joins that. */
async function isTrusted({ before, after }) {
  const store = new Store(scratchFolder());
  const draft = store.path("draft");
  const change = async (artifact, action) => {
    // The file system's clock must tick.
    await setTimeout(30);
    action?.(join(store.pathOf(artifact), artifact.files[0].name));
  };
  mkdirSync(draft);
  write(join(draft, "part-00003.arrow"), "rows");
  const shard = await Effect.runPromise(store.add(draft));
  await change(shard, before);
  const table = await Effect.runPromise(store.join([shard], draft));
  await change(table, after);
  const [{ name, hash }] = table.files;
  return isChecked(join(store.pathOf(table), name), hash);
}

test("a shard's check holds in the table that it joins", async () => {
  assert.equal(await isTrusted({}), true);
});

test("a write ends a check, even if it keeps the file's size and time", async () => {
  for (const moment of ["before", "after"])
    assert.equal(await isTrusted({ [moment]: (path) => write(path, "rowz") }), false, moment);
});

test("a check lasts five minutes, since a disk may fail without a trace", async (t) => {
  const after = () => t.mock.timers.enable({ apis: ["Date"], now: Date.now() + 5 * 60_000 });
  assert.equal(await isTrusted({ after }), false);
});
