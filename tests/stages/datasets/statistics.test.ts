import assert from "node:assert/strict";
import { test } from "node:test";
import { findShard } from "../../../artifacts/shards.ts";
import { measure } from "../../../stages/datasets/measure.ts";
import { statistics } from "../../../stages/datasets/statistics.ts";
import { words } from "../../../text/statistics.ts";
import { runStage, toTable } from "../../support/rounds.ts";

test("one task and many count the same, of the kept rows alone, with more words than a task holds", async () => {
  const rows = Array.from({ length: 400 }, (_, n) => ({
    id: `n${n}`,
    source: `${Array.from({ length: 1500 }, (_, at) => `w${(n * 900 + at).toString(36)}`).join(" ")} L'UOMO, Σοφία «luomo»`,
    target: "Sì, ".repeat(1 + (n % 4)) + n,
    language: "it",
    topic: n % 3 ? `topic ${n % 5}` : null,
  }));
  const { measures, words: lists } = await runStage(measure, { rows: toTable(rows) });
  assert.ok(lists.length > 1);
  const [kept, dropped] = [
    rows.slice(0, 360),
    rows.slice(360).map((row, n) => ({ ...row, reason: `r${n % 2}`, detail: "" })),
  ];
  const [one, many] = await Promise.all(
    [1, 5].map(async (shards) => {
      const [train, validation, test] = [0, 1, 2].map((at) => toTable(kept.slice(120 * at, 120 * at + 120), shards));
      const rejected = { first: toTable(dropped.slice(0, 3), shards), second: toTable(dropped.slice(3), shards) };
      const byId = (table) => ({
        rows: table.length,
        shards: Array.from({ length: shards }, (_, at) =>
          toTable(table.filter(({ id }) => findShard(id, shards) === at)),
        ),
      });
      const measured = { measures: byId(measures), words: toTable(lists, shards) };
      const inputs = { train, validation, test, rejected, dropped: byId(dropped), ...measured };
      return runStage(statistics, inputs, {}, { shards });
    }),
  );
  const vocabulary = new Set(kept.flatMap(({ source }) => words(source))).size;
  assert.ok(vocabulary > 2 ** 18);
  for (const { summary, drops, dropExamples } of [one, many]) {
    const { sourceVocabulary, targetVocabulary, targetWords } = summary[0];
    assert.deepEqual([sourceVocabulary, targetVocabulary, targetWords], [vocabulary, 361, 3.5]);
    assert.deepEqual(drops, [
      { name: "r0", rows: 20 },
      { name: "r1", rows: 20 },
    ]);
    assert.equal(dropExamples.map(({ id }) => id).join(), "n360,n361,n362,n363,n364,n365");
  }
  assert.deepEqual([many.topics, many.distributions], [one.topics, one.distributions]);
});
