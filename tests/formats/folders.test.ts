import assert from "node:assert/strict";
import { test } from "node:test";
import { listDataFiles } from "../../formats/folders.ts";
import { readTextTable } from "../../formats/texts.ts";
import { ingest, ingestFiles, save, saveFolder, toLines } from "./support.ts";

const table = (numbers, summary = "gold") => toLines(numbers.map((n) => ({ text: `article ${n}`, summary })));
const splitsOf = async (path) => (await ingest(path)).pairs.map(({ split }) => split);

test("a second table of a held-out split's articles is refused", async () => {
  const data = { "train.jsonl": table([1, 2]), "test.jsonl": table([3, 4]) };
  for (const [name, content, cause] of [
    ["test_bart.jsonl", table([4, 3], "mine"), "2 articles stand in both"],
    ["runs/test2.jsonl", table([3, 4]), "2 articles stand in both"],
    ["test_predictions.jsonl", table([7, 8]), "named as a model's output"],
  ]) {
    const folder = saveFolder({ ...data, [name]: content });
    await assert.rejects(ingest(folder), new RegExp(`both be read as the test set, but .*${cause}.*exclude=`));
    await assert.rejects(ingest(folder, { pieceBytes: 30 }), new RegExp(cause));
    assert.equal((await ingestFiles(await listDataFiles(folder, [], [name]))).pairs.length, 4);
  }
  const unsplit = saveFolder({ "news.jsonl": table([1, 2]), "t5.jsonl": table([1, 2], "mine") });
  await assert.rejects(ingest(unsplit), /news\.jsonl and t5\.jsonl would both be read as data/);
});

test("shards, tables of other articles, and repeats in training are read", async () => {
  const folder = saveFolder({
    "dev-00000-of-00002.jsonl": table([1, 2]),
    "dev-00001-of-00002.jsonl": table([1, 2]),
    "test_north.jsonl": table([3, 4, 5]),
    "test_south.jsonl": table([5, 6, 7]),
    "train.jsonl": table([8, 9]),
    "train_generated.jsonl": table([8, 9], "other"),
  });
  assert.equal((await splitsOf(folder)).length, 14);
});

test("splits are found under the names that people give them", async () => {
  const name = (...names) =>
    splitsOf(saveFolder(Object.fromEntries(names.map((name, n) => [`${name}.jsonl`, table([n])]))));
  const all = ["validation", "test", "train"];
  assert.deepEqual(await name("devset", "testset", "trainSet"), all);
  assert.deepEqual(await name("newsDev", "newsTest", "newsTrain"), all);
  assert.deepEqual(await name("dev", "testdata", "train"), all);
  assert.deepEqual(await name("testdata/dev", "testdata/test", "testdata/train"), all);
  assert.deepEqual(await name("testdata/a", "testdata/b"), [null, null]);
  assert.deepEqual(await name("SummEval", "contest", "train"), [null, null, "train"]);

  const column = (words) =>
    splitsOf(save("a.csv", `text,summary,Set\n${words.map((word) => `a,b,${word}\n`).join("")}`));
  assert.deepEqual(await column(["Dev", "test", "train", ""]), [...all, null]);
  assert.deepEqual(await column(["test", "sport"]), [null, null]);
});

test("a carriage return inside a line ends no text, unless the lines end in nothing else", async () => {
  const expected = [
    ["a b", "x"],
    ["c", "y z"],
  ];
  for (const [source, target] of [
    ["a\rb\nc\n", "x\ny\rz\n"],
    ["a\rb\r\nc", "x\r\ny\rz\r\n"],
    ["a b\rc\r", "x\ry z\n"],
  ]) {
    const { pairs } = await ingest(saveFolder({ "a.source": source, "a.target": target }));
    assert.deepEqual(
      pairs.map((pair) => [pair.source, pair.target]),
      expected,
    );
    assert.equal((await readTextTable(save("p.txt", source), "prediction", {})).rows.length, 2);
  }
});
