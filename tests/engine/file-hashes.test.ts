import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as Effect from "effect/Effect";
import { Store } from "../../artifacts/store.ts";
import { cacheFolder } from "../../bin/setup/cache.js";
import { openFileHashes } from "../../engine/cache/file-hashes.ts";
import { packageRoot } from "../../engine/graph/resolution.ts";
import { scratchFolder } from "../support/folders.ts";

const [own, other] = ["text/plural.ts", "README.md"].map((name) => join(packageRoot, name));

/** The files that a new store has to look at. */
async function listRead() {
  const [hashes, read] = [await Effect.runPromise(openFileHashes(new Store(scratchFolder()))), []];
  for (const path of [own, other]) hashes.derive("count", path, () => read.push(path));
  await Effect.runPromise(hashes.save);
  return read;
}

test("a new store knows Sunto's own modules from an earlier one, and no other file", async (context) => {
  context.mock.timers.enable({ apis: ["Date"], now: Date.now() + 60_000 });
  process.env.SUNTO_CACHE = scratchFolder();
  assert.deepEqual(await listRead(), [own, other]);
  assert.deepEqual(await listRead(), [other]);

  const seed = join(cacheFolder(), readdirSync(cacheFolder())[0]);
  assert.ok(!readFileSync(seed, "utf8").includes(other));
  writeFileSync(seed, readFileSync(seed, "utf8").replace('"value": 1', '"value": 2'));
  assert.deepEqual(await listRead(), [own, other]);

  process.env.SUNTO_CACHE = join(other, "no folder");
  assert.deepEqual(await listRead(), [own, other]);
});

test("a file is remembered once its clock has ticked, and an edit of the same size shows", async (context) => {
  const [path, hashes] = [
    join(scratchFolder(), "a"),
    await Effect.runPromise(openFileHashes(new Store(scratchFolder()))),
  ];
  let reads = 0;
  const read = () => hashes.derive("text", path, () => [readFileSync(path, "utf8"), ++reads]);
  writeFileSync(path, "one");
  const { ctimeMs } = statSync(path);
  context.mock.timers.enable({ apis: ["Date"], now: ctimeMs + 10 });
  assert.deepEqual(
    [read(), read()],
    [
      ["one", 1],
      ["one", 2],
    ],
  );
  context.mock.timers.setTime(ctimeMs + (Number.isInteger(ctimeMs) ? 2500 : 500));
  assert.deepEqual(
    [read(), read()],
    [
      ["one", 3],
      ["one", 3],
    ],
  );
  while (statSync(path).ctimeMs === ctimeMs) writeFileSync(path, "two");
  assert.deepEqual(read(), ["two", 4]);
});
