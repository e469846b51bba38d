import assert from "node:assert/strict";
import { existsSync, mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as Effect from "effect/Effect";
import { holdLock } from "../../artifacts/locks.ts";
import { scratchFolder } from "../support/folders.ts";

test("of many takers, one holds the lock at a time", async () => {
  const lock = join(scratchFolder(), "key");
  const seen = [];
  let holders = 0;
  const hold = Effect.gen(function* () {
    yield* holdLock(lock);
    seen.push(++holders);
    yield* Effect.sleep(5);
    holders--;
  }).pipe(Effect.scoped);
  await Effect.runPromise(Effect.all(Array(6).fill(hold), { concurrency: "unbounded" }));
  assert.deepEqual(seen, [1, 1, 1, 1, 1, 1]);
  assert.ok(!existsSync(lock));
});

test("an owner on another machine is waited for, until it has been silent for long", async () => {
  const lock = join(scratchFolder(), "key");
  mkdirSync(lock);
  writeFileSync(join(lock, "owner"), JSON.stringify({ place: "another machine", pid: 1, started: "1" }));
  let waited = false;
  const fallSilent = () => {
    waited = true;
    utimesSync(join(lock, "owner"), new Date(0), new Date(0));
  };
  await Effect.runPromise(Effect.scoped(holdLock(lock, fallSilent)));
  assert.ok(waited);
});
