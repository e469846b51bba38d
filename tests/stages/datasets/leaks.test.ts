import assert from "node:assert/strict";
import { test } from "node:test";
import { audit } from "../../../stages/datasets/audit.ts";
import { fingerprint } from "../../../stages/datasets/split/fingerprint.ts";
import { split } from "../../../stages/datasets/split/stage.ts";
import { createRandom } from "../../../text/random.ts";
import { needsData } from "../../support/data.ts";
import { runStage, toTable } from "../../support/rounds.ts";
import { readRows } from "../../text/corpora.ts";

const rule = { by: "hash", validation: 0.1, test: 0.1, seed: 0, keepPublished: true, nearDuplicate: 0.8 };
const toPair = (id, source, split = null) => ({ id, source, target: `Summary of ${id}.`, date: null, split });

/** A row's `to` assigns it a split from which it can be dropped. Its `split` is a published one. */
async function splitRows(rows, settings = {}, options = { shards: 3 }) {
  const { fingerprints } = await runStage(fingerprint, { rows: toTable(rows) });
  const inputs = {
    pairs: toTable(rows, options.shards),
    fingerprints: toTable(fingerprints, options.shards),
    assigned: { given: toTable(rows.flatMap(({ id, to }) => (to ? { pair: id, split: to } : []))) },
  };
  return { fingerprints, ...(await runStage(split, inputs, { ...rule, ...settings }, options)) };
}

/** As the engine runs it: once with no dataset, and once with each. */
async function auditRows(own, datasets, shards = 3) {
  const parts = [];
  for (const name of [undefined, ...Object.keys(datasets).sort()]) {
    const pick = (table) => (datasets[name]?.[table] ? { [name]: toTable(datasets[name][table], shards) } : {});
    const inputs = {
      test: toTable(own.test, shards),
      own: toTable(own.fingerprints, shards),
      ownUnfiltered: toTable(own.unfiltered ?? own.fingerprints, shards),
      cleared: toTable(own.cleared),
      unfiltered: pick("unfiltered"),
      training: pick("train"),
      validation: pick("validation"),
      fingerprints: pick("fingerprints"),
    };
    parts.push(await runStage(audit, inputs, { threshold: 0.8, dataset: "own" }, { shards }));
  }
  const [leaks, published] = ["leaks", "published"].map((name) => parts.flatMap((part) => part[name]));
  return { leaks, published, counts: Object.assign({}, ...parts.map(({ counts }) => counts)) };
}

function writeText(seed, words = 200, first = 0x61) {
  const random = createRandom(seed);
  const letter = () => String.fromCharCode(first + Math.floor(random() * 20));
  return Array.from({ length: words }, () => Array.from({ length: 5 }, letter).join("")).join(" ");
}

const cut = (text, from, to) => text.slice(from * text.length, to * text.length);
const place = (to, id, source) => ({ ...toPair(id, source), to });
const ids = (rows) => rows.map(({ id }) => id).sort();
const range = (length) => Array.from({ length }, (_, n) => n);

test("an opening, a middle or an end leaks in either direction, in any script and at any length", async () => {
  const articles = [writeText(1), writeText(2, 30), writeText(3, 3000), writeText(4, 200, 0x4e00).replaceAll(" ", "")];
  for (const article of articles) {
    for (const from of [0, 0.3, 0.55]) {
      const texts = [article, cut(article, from, from + 0.45).toUpperCase()];
      for (const [earlier, later] of [
        ["train", "validation"],
        ["train", "test"],
        ["validation", "test"],
      ]) {
        for (const [a, b] of [texts, texts.toReversed()]) {
          const result = await splitRows([place(later, "b", b), place(earlier, "a", a)]);
          assert.deepEqual([ids(result[earlier]), ids(result.rejected)], [["a"], ["b"]]);
          assert.match(result.rejected[0].detail, new RegExp(`^of the ${earlier}\\w* row a, similarity 1.00`));
        }
      }
    }
  }
});

test("the losses are told, and split.strict=false compares only whole articles with training", async () => {
  const rows = [
    ...range(3).map((n) => place("train", `train${n}`, writeText(n))),
    place("validation", "excerpt", cut(writeText(0), 0, 0.5)),
    place("validation", "kept", writeText(7)),
    place("test", "twin", writeText(7)),
    place("test", "retouched", `${writeText(1)} Fine.`),
    place("test", "quoting", `${writeText(8)} ${cut(writeText(2), 0, 0.4)}`),
  ];
  const { rejected, notes } = await splitRows(rows);
  assert.deepEqual(ids(rejected), ["excerpt", "retouched", "twin"]);
  assert.match(notes[0], /^Dropped 1 of 2 validation rows and 2 of 3 test rows/);
  assert.deepEqual(ids((await splitRows(rows, { strict: false })).rejected), ["retouched"]);
});

test("boilerplate is no leak, even as most of an article or a whole row, and hides none", async () => {
  const appeal = writeText(999, 250);
  const rows = range(200).map((n) => place(n < 40 ? "test" : "train", `n${n}`, `${writeText(n, 45)} ${appeal}`));
  const planted = [place("train", "stub", appeal), place("train", "copy", writeText(3, 45))];
  assert.deepEqual(ids((await splitRows([...rows, ...planted])).rejected), ["n3"]);
});

test("two sentences that differ in their last words are no excerpts", async () => {
  const rows = [
    place("train", "a", `${writeText(1, 18)} a b c d e f`),
    place("test", "b", `${writeText(1, 18)} u v w x y z`),
  ];
  assert.deepEqual((await splitRows(rows)).rejected, []);
});

test("an article with many copies is no boilerplate", async () => {
  const article = writeText(1);
  const copies = range(300).map((n) => place("train", `copy${n}`, `${article} Codice ${n}.`));
  const excerpts = range(300).map((n) => place("test", `part${n}`, cut(article, 0, 0.3 + n / 1000)));
  const { train, test } = await splitRows([...copies, ...excerpts]);
  assert.deepEqual([train.length, test.length], [300, 0]);
});

test("nor is the opening of a story that keeps growing", async () => {
  const story = writeText(1, 2000);
  const versions = range(20).map((n) => place(n < 3 ? "test" : "train", `v${n}`, cut(story, 0, (n + 1) / 20)));
  assert.deepEqual(ids((await splitRows(versions)).rejected), ["v0", "v1", "v2"]);
});

test("the audit finds 24 of 25 test articles by their first 60%, in published splits and across datasets", async () => {
  const tests = range(25).map((n) => toPair(`t${n}`, writeText(n), "test"));
  const openings = tests.slice(1).map(({ id, source }) => toPair(`of-${id}`, cut(source, 0, 0.6), "train"));
  const own = await splitRows([...tests, ...openings, toPair("v", tests[0].source, "validation")]);
  assert.equal(own.test.length, 25);
  assert.match(own.notes[0], /24 held-out rows nearly duplicate a training row/);
  assert.match(own.notes[0], /1 held-out row nearly duplicates a validation row/);

  const other = await splitRows(openings, { validation: 0, test: 0 });
  const { leaks, counts } = await auditRows(own, { own, other });
  assert.equal(
    audit.describe(counts),
    "Leaked: 24 test pairs from the training set of other; 24 test pairs from the training set of own; " +
      "1 test pair from the validation set of own.",
  );
  for (const { id, split, trainingId } of leaks) assert.equal(trainingId, split === "train" ? `of-${id}` : "v");
});

test("published rows that a filter dropped still leak, and the test set's loss is counted", async () => {
  const tests = range(5).map((n) => toPair(`t${n}`, writeText(n), "test"));
  const dropped = [toPair("copy", tests[0].source, "train"), toPair("stray", tests[1].source, null), tests[4]];
  const kept = [...tests.slice(0, 4), toPair("other", writeText(9), "train")];
  const own = { ...(await splitRows(kept)), unfiltered: (await splitRows([...kept, ...dropped])).fingerprints };
  own.unfiltered = own.unfiltered.filter(({ split }) => split !== null);
  const { leaks, published } = await auditRows(own, { own });
  assert.deepEqual(
    leaks.map(({ id, trainingId }) => [id, trainingId]),
    [["t0", "copy"]],
  );
  assert.deepEqual(published, [{ kept: 4, rows: 5 }]);
});

test("one task and many give the same splits, notes, pinned days and leaks", async () => {
  const day = (n) => (n % 50 === 7 ? null : `2020-01-${String(1 + (n % 28)).padStart(2, "0")}`);
  const rows = range(600).map((n) => ({
    ...toPair(n % 9 === 8 ? `n${n - 5}#2` : `n${n}`, cut(writeText(n % 450, 80), 0, n % 4 === 1 ? 0.6 : 1)),
    target: `Summary ${n % 3}.`,
    date: day(n),
    to: n % 31 === 0 ? "test" : undefined,
  }));
  for (const settings of [{}, { by: "date", validationFrom: null, testFrom: null }]) {
    const [one, many] = await Promise.all([1, 7].map((shards) => splitRows(rows, settings, { shards })));
    assert.ok(["repeat", "near duplicate"].every((each) => one.rejected.some(({ reason }) => reason === each)));
    assert.deepEqual({ ...many, shares: [] }, { ...one, shares: [] });
  }
  const own = await splitRows(rows, { nearDuplicate: null });
  const [one, many] = await Promise.all([1, 7].map((shards) => auditRows(own, { own }, shards)));
  assert.ok(one.leaks.length > 5);
  assert.deepEqual(many, one);
});

test("the audit does not repeat the split's search, which would find nothing", async () => {
  const rows = range(900).map((n) => toPair(`n${n}`, cut(writeText(n % 300), 0, [1, 0.9, 0.5][Math.floor(n / 300)])));
  const [own, other] = [await splitRows(rows, { validation: 0.4, test: 0.4 }), await splitRows(rows, { test: 0 })];
  assert.ok(own.test.length > 30 && own.rejected.length > 300);
  const [repeated, spared] = await Promise.all(
    [[], own.cleared].map((cleared) => auditRows({ ...own, cleared }, { own, other })),
  );
  assert.deepEqual(new Set(repeated.leaks.map(({ dataset }) => dataset)), new Set(["other"]));
  assert.deepEqual([spared.leaks, spared.counts.cleared], [repeated.leaks, 1]);
});

test("the audit finds a leak that validation rows hid from the split before it dropped them", async () => {
  const halves = [writeText(1), writeText(2)];
  const row = (to, id, source) => ({ ...toPair(id, source), to });
  const crowd = halves.flatMap((half, at) => {
    const story = `${writeText(3 + at, 600)} ${half}`;
    return [row("train", `t${at}`, story), ...range(40).map((n) => row("validation", `c${at}-${n}`, `${story} ${n}`))];
  });
  const [whole, holder] = [halves.join(" "), `${writeText(5, 2000)} ${halves.join(" ")}`];
  const own = await splitRows([...crowd, row("validation", "holder", holder), row("test", "whole", whole)]);
  assert.deepEqual([ids(own.validation), ids(own.test), own.cleared], [["holder"], ["whole"], []]);
  assert.deepEqual(
    (await auditRows(own, { own })).leaks.map(({ trainingId }) => trainingId),
    ["holder"],
  );
});

test("a repeated id follows its first row, and one that only looks so does not", async () => {
  const rows = range(100).flatMap((n) => [`a${n}`, `a${n}#2`, `b${n}#2`].map((id) => toPair(id, id)));
  const { test } = await splitRows(rows, { nearDuplicate: null, test: 0.5 });
  const { test: bare } = await splitRows(
    range(100).map((n) => toPair(`b${n}`, `${n}`)),
    { nearDuplicate: null, test: 0.5 },
  );
  const numbers = (rows, pattern) => rows.flatMap(({ id }) => pattern.exec(id)?.[1] ?? []);
  assert.deepEqual(numbers(test, /^a(\d+)#2$/), numbers(test, /^a(\d+)$/));
  assert.notDeepEqual(numbers(test, /^b(\d+)#2$/), numbers(bare, /^b(\d+)$/));
});

test("thousands of rows with one body leave no held-out row, and the progress only grows", async () => {
  const body = writeText(1, 120);
  const rows = range(3000).map((n) => toPair(`n${n}`, `${body} Codice ${n}.`));
  const { train, rejected, shares } = await splitRows(rows, {}, { shards: 1 });
  assert.equal(train.length + rejected.length, 3000);
  assert.ok(rejected.length > 500 && new Set(shares).size > 5);
  assert.deepEqual(
    shares,
    shares.toSorted((a, b) => a - b),
  );
});

test("the fingerprints of other rows are refused", async () => {
  const rows = range(4).map((n) => toPair(`n${n}`, writeText(n)));
  const { fingerprints } = await splitRows(rows);
  for (const wrong of [fingerprints.slice(1), fingerprints.toReversed()]) {
    const inputs = { pairs: toTable(rows), fingerprints: toTable(wrong), assigned: {} };
    await assert.rejects(runStage(split, inputs, rule), /fingerprints are not those of its pairs/);
  }
});

const readFanpage = () => readRows("italian/fanpage-2020.jsonl").map(({ source }, n) => toPair(`f${n}`, source));

test("with each Fanpage article added again as its first 45%, none is in two splits", needsData, async () => {
  const articles = readFanpage();
  const result = await splitRows([
    ...articles,
    ...articles.map(({ id, source }) => toPair(`${id}-cut`, cut(source, 0, 0.45))),
  ]);
  const [train, validation, test] = ["train", "validation", "test"].map(
    (name) => new Set(result[name].map(({ id }) => id.replace("-cut", ""))),
  );
  assert.equal(train.size + validation.size + test.size, 957);
  assert.equal(train.union(validation).union(test).size, 957);
});

test("no two of the 957 Fanpage stories are called a leak", needsData, async () => {
  const articles = readFanpage();
  // Any two numbers differ in some bit, so every two articles meet.
  for (let bit = 0; bit < 10; bit++) {
    const rows = articles.map(({ id, source }, n) => place((n >> bit) & 1 ? "test" : "train", id, source));
    assert.deepEqual(ids((await splitRows(rows)).rejected), []);
  }
});
