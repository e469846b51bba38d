import assert from "node:assert/strict";
import { test } from "node:test";
import { createRandom, shuffle } from "../../text/random.ts";

test("a seed fixes the stream, and other seeds give others", () => {
  const draw = (seed) => Array.from({ length: 5 }, createRandom(seed));
  assert.deepEqual(draw(0), draw(0));
  assert.equal(new Set([0, 1, 2, -1, 2 ** 32].flatMap(draw)).size, 25);
});

test("every order of a shuffle is equally likely", () => {
  const random = createRandom(3);
  const items = Object.freeze(["a", "b", "c"]);
  const orders = Array.from({ length: 60000 }, () => shuffle(items, random).join(""));
  const groups = Map.groupBy(orders, (order) => order);
  assert.equal(groups.size, 6);
  for (const { length } of groups.values()) assert.ok(Math.abs(length - 10000) < 350);
});
