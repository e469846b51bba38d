import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findCodec } from "../../artifacts/parquet/reader.ts";
import { createProject, hashesOf, withStatus } from "../support/cli.ts";
import { dataFile, needsData } from "../support/data.ts";
import { useHub } from "../support/hub.ts";
import { makePair, makePairs, toJsonLines } from "../support/news.ts";

const run = "run datasets --data news=news.jsonl";
const ids = (rows) => rows.map(({ id }) => id);
const reasons = (rows) => Object.fromEntries(rows.map(({ id, reason }) => [id, reason]));

async function splitsOf(project) {
  const splits = {};
  for (const name of ["train", "validation", "test"]) {
    for (const id of ids(await project.rows(`split:news --output ${name}`))) splits[id] = name;
  }
  return splits;
}

test("a dataset follows the cache's rules", async (t) => {
  const copied = { ...makePair(900), target: makePair(900).source.split(/(?<=\.) /)[1] };
  const pairs = [...makePairs(200), copied];
  const project = createProject({ "news.jsonl": toJsonLines(pairs) });
  const first = await project.stages(run);
  const before = await splitsOf(project);

  await t.test("the filter only measures until it is enabled", () => {
    assert.equal(first["filter:news"].outputs.kept.rows, 201);
    assert.match(first["filter:news"].notes[0], /^Would drop 1 of 201 pairs/);
  });

  await t.test("the split is about 80/10/10, and rows are shown in the file's order", async () => {
    const { train, validation, test } = first["split:news"].outputs;
    assert.equal(train.rows + validation.rows + test.rows, 201);
    for (const { rows } of [validation, test]) assert.ok(rows >= 10 && rows <= 30, `${rows} rows`);
    assert.deepEqual(ids(await project.rows("ingest:news")), ids(pairs));
  });

  await t.test("a changed threshold is named as the reason, and the same rows stop the change there", async () => {
    const stages = await project.stages(`${run} --set filter.threshold=0.9`);
    assert.deepEqual(withStatus(stages, "ran"), ["filter:news"]);
    assert.equal(stages["filter:news"].reason, "threshold: 0.95 → 0.9");
  });

  await t.test("one dataset's own setting enables the filter, and the dropped row keeps its reason", async () => {
    await project.succeed(`${run} --set datasets.news.filter.enabled=true --until filter`);
    assert.deepEqual(reasons(await project.rows("filter:news --output rejected")), { n900: "copied sentence" });
  });

  await t.test("one added row reruns one filter shard, and no old row moves", async () => {
    project.write("news.jsonl", toJsonLines([makePair(500), ...pairs]));
    assert.deepEqual((await project.stages(run))["filter:news"].shards, { ran: 1, cached: 7 });
    const { n500, ...after } = await splitsOf(project);
    assert.ok(n500);
    assert.deepEqual(after, before);
  });

  await t.test("another path, store and --jobs give the same hashes", async () => {
    project.write("elsewhere/other.jsonl", toJsonLines(pairs));
    const stages = await project.stages("run datasets --data news=elsewhere/other.jsonl --store second --jobs 1");
    assert.deepEqual(hashesOf(stages), hashesOf(first));
  });
});

test("a split by date drops repeats and near duplicates, and keeps its boundaries as rows arrive", async () => {
  const pairs = makePairs(100);
  const late = { date: "2020-04-09" };
  const faulty = [
    { ...pairs[0], ...late, id: "again" },
    { ...pairs[1], ...late, id: "retouched", source: `${pairs[1].source} Fine.`, target: "Un altro riassunto." },
    { ...makePair(700), date: null },
  ];
  const project = createProject({ "news.jsonl": toJsonLines([...pairs, ...faulty]) });
  const byDate = `${run} --set split.by=date --set datasets.news.shards=1 --until split`;
  await project.succeed(byDate);
  assert.deepEqual(reasons(await project.rows("split:news --output rejected")), {
    again: "repeat",
    retouched: "near duplicate",
    n700: "no date",
  });
  const before = await splitsOf(project);
  assert.deepEqual([before.n0, before.n85, before.n99], ["train", "validation", "test"]);
  assert.deepEqual(withStatus(await project.stages(byDate), "ran"), []);

  project.write("news.jsonl", toJsonLines([...makePairs(160), ...faulty]));
  await project.succeed(byDate);
  const after = await splitsOf(project);
  assert.deepEqual(after, { ...Object.fromEntries(ids(makePairs(60, 100)).map((id) => [id, "test"])), ...before });
});

test("a Hub dataset keeps its published splits, is pinned by commit, and then needs no network", async (t) => {
  const files = (first) => ({
    "train.jsonl": toJsonLines([...makePairs(5, first), { ...makePair(50), id: "leak" }]),
    "test.jsonl": toJsonLines(makePairs(3, 50)),
  });
  const hub = await useHub(t, {
    "datasets/lab/news": { files: files(0) },
    "datasets/lab/closed": { files: files(0), gated: true },
  });
  const project = createProject();
  const line = "run datasets --data news=hf:lab/news --set datasets.news.shards=1 --until split";
  const { outputs, notes } = (await project.stages(line))["split:news"];
  assert.deepEqual([outputs.train.rows, outputs.validation.rows, outputs.test.rows], [6, 0, 3]);
  assert.match(notes[0], /1 held-out rows? nearly duplicates? a training row/);

  const newer = hub.publish("datasets/lab/news", files(10));
  hub.requests.length = 0;
  assert.deepEqual(withStatus(await project.stages(`${line} --store second`), "failed"), []);
  assert.deepEqual(hub.requests, []);

  rmSync(join(project.folder, "pipeline.lock"));
  assert.equal((await project.stages(line))["ingest:news"].reason, "input changed: data");
  assert.ok(readFileSync(join(project.folder, "pipeline.lock"), "utf8").includes(newer));
  await project.refuse("run datasets --data hf:lab/closed", /lab\/closed is gated.*HF_TOKEN/s);
});

test("a broken file is refused with its place, and the other dataset's work stays cached", async () => {
  const project = createProject({
    "news.jsonl": toJsonLines(makePairs(10)),
    "broken.jsonl": `${toJsonLines(makePairs(2))}{"source": "Cut\n`,
    "odd.csv": "articolo_intero,breve\nUn testo.,Un riassunto.\n",
  });
  await project.refuse(`${run} --data broken.jsonl`, /ingest:broken failed: .*broken\.jsonl.*line 3/);
  await project.refuse("run datasets --data odd.csv", /odd\.csv.*articolo_intero.*datasets\.odd\.columns\.source/s);
  await project.refuse("run datasets --data missing.csv", /missing\.csv/);
  assert.deepEqual(withStatus(await project.stages(run), "ran"), ["audit:news", "report"]);
});

test("plan and graph run nothing and write nothing", async () => {
  const project = createProject({ "news.jsonl": toJsonLines(makePairs(10)) });
  const plan = await project.stages("plan datasets --data news.jsonl");
  assert.deepEqual(withStatus(plan, "stale"), Object.keys(plan));
  assert.equal(plan["filter:news"].reason, "first run; waits for ingest:news");
  assert.match(await project.succeed("graph datasets --data news.jsonl"), /^filter:news +← ingest:news$/m);
  const mermaid = await project.succeed("graph datasets --data news.jsonl --format mermaid");
  assert.match(mermaid, /^flowchart LR\n {2}n0\["ingest:news"\]\n {2}n1\["filter:news"\]\n.*n0 --> n1/s);
  assert.ok(!existsSync(join(project.folder, ".pipeline")));
});

test(
  "the filter drops 217 of the real Fanpage pairs, where rouge-score with a plain splitter drops 218",
  needsData,
  async () => {
    const line = "run datasets --set filter.enabled=true --until filter";
    const stages = await createProject().stages(line, "--data", `fanpage=${dataFile("italian/fanpage-2020.jsonl")}`);
    const { kept, rejected } = stages["filter:fanpage"].outputs;
    assert.deepEqual([kept.rows, rejected.rows], [740, 217]);
  },
);

test("only tables that no costly stage reads have Zstandard, and a filter that drops nothing stores nothing", async () => {
  const project = createProject({
    "news.jsonl": toJsonLines(makePairs(4000)),
    "none.ts": `import { defineFilter } from "sunto";
      export default defineFilter({ name: "none", module: import.meta.url, reject: () => undefined });`,
  });
  const line = `${run} --set extensions=none.ts --set datasets.news.language=it`;
  const codecOf = ({ path }) => findCodec(globSync(join(path, "*.parquet")));
  const stages = await project.stages(line);
  const { pairs } = stages["ingest:news"].outputs;
  assert.deepEqual([await codecOf(pairs), await codecOf(stages["split:news"].outputs.train)], ["zstd", "snappy"]);
  for (const id of ["filter:news", "filter:none:news"]) assert.equal(stages[id].outputs.kept.hash, pairs.hash);

  const translatable = await project.stages(`${line} --set datasets.news.translateTo=it`);
  assert.equal(await codecOf(translatable["ingest:news"].outputs.pairs), "snappy");
  assert.deepEqual(hashesOf([translatable["split:news"]]), hashesOf([stages["split:news"]]));
  const diffData = async (runs) => JSON.parse(await project.succeed(`diff ${runs} --json`)).data;
  assert.deepEqual(await diffData("last~1 last"), []);
  project.write("news.jsonl", toJsonLines(makePairs(4000).with(3999, { ...makePair(3999), title: "Altro" })));
  await project.succeed(line);
  assert.ok(
    (await diffData("last~1 last")).includes("ingest:news pairs: 4000 → 4000 rows, but other ones or in another order"),
  );
  await project.succeed("gc --last 1 --delete");
  assert.match((await diffData("last~2 last~1")).join(), /4000 rows, but .*, unless only their compression differs/);
});
