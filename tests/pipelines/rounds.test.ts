/** A dataset that is large enough for its stages to run as several tasks, and an audit that grows by a dataset. */
import assert from "node:assert/strict";
import { globSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createProject, hashesOf, waitUntil } from "../support/cli.ts";
import { makePair, makePairs, toJsonLines } from "../support/news.ts";

test("a killed reading goes on from its tasks, mends what they left, and gives the hashes of a single task", async () => {
  // An unread column makes the file large, and leaves its pairs the same.
  const pairs = [...makePairs(200), makePair(3)];
  const project = createProject({
    "small.jsonl": toJsonLines(pairs),
    "large.jsonl": toJsonLines(pairs.map((pair) => ({ ...pair, padding: "x".repeat(1e5) }))),
  });
  const line = (file) => `run datasets --data news=${file}.jsonl --until ingest --jobs 1`;
  const find = (pattern) => globSync(join(project.folder, ".pipeline/work/*/rounds", pattern));
  const { child, done } = project.start(line("large"));
  await waitUntil(() => find("1-1/outcome.json").length > 0 || child.exitCode !== null);
  child.kill("SIGKILL");
  await done;
  for (const path of find("exchanges/spool-1")) writeFileSync(path, "damaged");

  const [large, small] = [await project.stages(line("large")), await project.stages(line("small"))];
  const pairsOf = (stages) => hashesOf(stages).filter(([, name]) => name !== "order");
  assert.deepEqual(pairsOf(large), pairsOf(small));
  assert.equal(readdirSync(large["ingest:news"].outputs.order.path).length, 2);
  assert.deepEqual(find("*"), []);
});

test("a new dataset is the only one that the old test sets are searched in", async () => {
  const shared = makePairs(20, 100).map((pair) => ({ ...pair, split: "test" }));
  const project = createProject({
    "old.jsonl": toJsonLines([...makePairs(20).map((pair) => ({ ...pair, split: "train" })), ...shared]),
    "new.jsonl": toJsonLines(makePairs(5, 100)),
  });
  const line = "run datasets --until audit --set split.test=0 --set split.validation=0 --data old.jsonl";
  assert.deepEqual((await project.stages(line))["audit:old"].shards, { ran: 2, cached: 0 });
  const { shards, notes } = (await project.stages(`${line} --data new.jsonl`))["audit:old"];
  assert.deepEqual([shards, notes], [{ ran: 1, cached: 2 }, ["Leaked: 5 test pairs from the training set of new."]]);
  assert.deepEqual(await project.rows("audit:old --output published"), [{ kept: 20, rows: 20 }]);
});

test("the audit finds in a test set's own dataset what the split was not set to drop", async () => {
  const opening = ({ id, source, target }) => ({ id: `${id}b`, source: source.slice(0, 0.6 * source.length), target });
  const pairs = makePairs(60);
  const project = createProject({ "news.jsonl": toJsonLines([...pairs, ...pairs.map(opening)]) });
  const countLeaks = async (flags) => {
    const stages = await project.stages(
      `run datasets --until audit --data news.jsonl --set split.test=0.4 ${flags}`.trim(),
    );
    return stages["audit:news"].outputs.leaks.rows;
  };
  assert.equal(await countLeaks(""), 0);
  for (const flags of ["--set split.nearDuplicate=null", "--set split.strict=false"])
    assert.ok((await countLeaks(flags)) > 10, flags);
});
