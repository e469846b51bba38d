import assert from "node:assert/strict";
import { test } from "node:test";
import { ingestFiles, save, toLines } from "./support.ts";

const count = 3000;
const pair = (id) => ({ id, source: `Articolo ${id}.`, target: `Sunto ${id}` });
const toCsv = (rows) =>
  `id,source,target,set\n${rows.map((row) => `${row.id},${row.source},${row.target},${row.set ?? ""}\n`).join("")}`;

async function readSplits(files, pieceBytes) {
  const listed = Object.entries(files).map(([name, rows]) => ({
    name,
    path: save(name, name.endsWith(".csv") ? toCsv(rows) : toLines(rows)),
    split: null,
  }));
  const { pairs } = await ingestFiles(listed, { pieceBytes });
  return pairs.sort((a, b) => a.id - b.id).map(({ split }) => split);
}

const list = (more, first = 0) => Array.from({ length: count }, (_, at) => ({ ...pair(first + at), ...more(at) }));
const expect = (splitOf) => Array.from({ length: count }, (_, at) => splitOf(at));

for (const pieceBytes of [undefined, 20_000]) {
  const how = pieceBytes ? "in pieces" : "whole";

  test(`a set column that begins late is the split, ${how}`, async () => {
    const rows = list((at) => (at < 2500 ? {} : { set: "Test" }));
    for (const name of ["a.csv", "a.jsonl"])
      assert.deepEqual(
        await readSplits({ [name]: rows }, pieceBytes),
        expect((at) => (at < 2500 ? null : "test")),
      );
  });

  test(`a column that mostly means something else is no split, though its first rows name one, ${how}`, async () => {
    const rows = list((at) => ({ type: at < 1200 ? "test" : "sport", subset: at % 2 ? "dev" : " " }));
    assert.deepEqual(
      await readSplits({ "a.jsonl": rows }, pieceBytes),
      expect((at) => (at % 2 ? "validation" : null)),
    );
    const alone = rows.map(({ subset, ...row }) => row);
    assert.deepEqual(
      await readSplits({ "a.jsonl": alone }, pieceBytes),
      expect(() => null),
    );
  });

  test(`a column that mostly names splits is refused at its first other value, ${how}`, async () => {
    const rows = list((at) => ({ set: at >= 2900 ? "holdout" : "train", type: at === 0 ? "train" : "" }));
    await assert.rejects(readSplits({ "a.jsonl": rows }, pieceBytes), /line 2901: "set" mostly/);
    await assert.rejects(
      readSplits({ "a.csv": rows }, pieceBytes),
      /a\.csv, line 2902: "set" mostly names a split, but here is "holdout"/,
    );
  });

  test(`a file of other values in the others' split column is refused, as are two columns that disagree, ${how}`, async () => {
    const files = { "a.jsonl": list(() => ({ set: "train" })), "b.jsonl": list(() => ({ set: "holdout" }), count) };
    await assert.rejects(
      readSplits(files, pieceBytes),
      /b\.jsonl, line 1: "set" names the split in other files.*holdout/,
    );
    const twice = (last) => ({ "a.jsonl": list((at) => ({ set: "train", fold: at < 2999 ? "training" : last })) });
    await assert.rejects(readSplits(twice("test"), pieceBytes), /line 3000: "set" and "fold" name different splits/);
    assert.deepEqual(
      await readSplits(twice(""), pieceBytes),
      expect(() => "train"),
    );
  });

  test(`a split column overrules a set column, and a file may lack it, ${how}`, async () => {
    const files = {
      "a.jsonl": list((at) => ({ set: "train", ...(at === 2999 && { split: "test" }) })),
      "b.jsonl": list(() => ({ set: "test" }), count),
      "c.jsonl": list((at) => ({ type: at === 0 ? "test" : "cronaca" }), 2 * count),
    };
    assert.deepEqual(await readSplits(files, pieceBytes), [
      ...expect((at) => (at === 2999 ? "test" : null)),
      ...expect(() => "test"),
      ...expect(() => null),
    ]);
  });
}
