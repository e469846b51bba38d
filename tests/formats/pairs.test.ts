import assert from "node:assert/strict";
import { test } from "node:test";
import * as Effect from "effect/Effect";
import { parseDate } from "../../formats/dates.ts";
import { findDataFiles } from "../../formats/folders.ts";
import { dataFile, needsData } from "../support/data.ts";
import { ingest, ingestFiles, save, saveFolder, toLines } from "./support.ts";

const pick = (rows, key) => rows.map((row) => row[key]);

test("an id is the given one, else the URL, else a hash, and never repeats", async () => {
  const rows = [{ id: "a" }, { id: "a#2" }, { id: "a", url: "u" }, { url: "u" }, { id: 0 }, {}, {}];
  const text = toLines(rows.map((row) => ({ ...row, source: "s", target: "t" })));
  const { pairs } = await ingest(save("a.jsonl", `${text}{"id": 1234567890123456789, "source": "s", "target": "t"}`));
  const digest = pairs[5].id;
  assert.match(digest, /^[0-9a-f]{20}$/);
  assert.deepEqual(pick(pairs, "id"), ["a", "a#2", "a#3", "u", "0", digest, `${digest}#2`, "1234567890123456789"]);
});

test("a 64-bit id keeps its digits, also when it is negative or stands in a list", async () => {
  const id = "-1234567890123456789";
  const forms = {
    "rows.jsonl": `{"id": ${id}, "source": "s", "target": "t"}`,
    "columns.json": `{"id": [${id}], "source": ["s"], "target": ["t"]}`,
    "split.json": `{"columns": ["source", "target", "id"], "data": [["s", "t", ${id}]]}`,
  };
  for (const [name, content] of Object.entries(forms))
    assert.deepEqual(pick((await ingest(save(name, content))).pairs, "id"), [id], name);
});

test("an excluded file is no copy of another, and no second language", async () => {
  const list = async (names, exclude) => {
    const folder = saveFolder(Object.fromEntries(names.map((name) => [name, ""])));
    return pick(await Effect.runPromise(findDataFiles(folder, [], exclude)), "name");
  };
  assert.deepEqual(await list(["news.csv", "news.jsonl"], ["*.csv"]), ["news.jsonl"]);
  assert.deepEqual(await list(["de_test.txt", "es_test.txt"], ["de_*"]), ["es_test.txt"]);
  await assert.rejects(list(["news.csv", "news.jsonl"], ["*.tsv"]), /look like copies/);
});

test("an empty side is rejected with its place, which names a file only among several", async () => {
  const content = "id,source,target\n1,a,\n2,<p></p>,b\n3,<b>c</b>,d\n";
  const { pairs, rejected } = await ingest(save("a.csv", content), { clean: true });
  assert.deepEqual(pick(pairs, "source"), ["c"]);
  assert.deepEqual(rejected, [
    { id: "1", reason: "empty target", detail: "line 2", source: "a", target: "" },
    { id: "2", reason: "empty source", detail: "line 3", source: "", target: "b" },
  ]);
  const several = await ingest(saveFolder({ "a.csv": content, "more/b.csv": content }));
  assert.deepEqual(pick(several.rejected, "detail"), ["a.csv, line 2", "more/b.csv, line 2"]);
});

test("a row's language is the setting, else the code or name in its column, else detected", async () => {
  const rows = ["fr", " DE ", "pt-BR", "French", "italiano", "ita_Latn", "deu", "lmo", "und", "unk", "TBD", null].map(
    (language, id) => ({
      id,
      source: "El tren y la ciudad son de los que viven en ella.",
      target: "b",
      language,
    }),
  );
  const file = save("a.jsonl", toLines(rows));
  assert.deepEqual(pick((await ingest(file)).pairs, "language"), "fr de pt fr it it de lmo es es es es".split(" "));
  assert.deepEqual(pick((await ingest(file, { language: "it" })).pairs, "language"), Array(12).fill("it"));
});

test("settings name other columns, and a split column is a published split", async () => {
  const file = save("a.csv", "Il Pezzo,title,Set,Quando\na,b,Dev,01/02/2020\nc,d,,13/02/2020\n");
  const columns = { source: "Il Pezzo", target: "title", split: "set", date: "quando" };
  const { pairs, unreadDates } = await ingest(file, { columns, language: "es" });
  assert.deepEqual(
    pairs.map(({ source, target, title, split, date, language }) => [source, target, title, split, date, language]),
    [
      ["a", "b", null, "validation", null, "es"],
      ["c", "d", null, null, "2020-02-13", "es"],
    ],
  );
  assert.equal(unreadDates, 1);
  assert.equal((await ingest(file, { columns, dateOrder: "mdy" })).pairs[0].date, "2020-01-02");
  await assert.rejects(
    ingest(file, { name: "news", columns: { ...columns, url: "web" } }),
    /no column "web".*datasets\.news\.columns\.url=/,
  );
});

test("dates in their usual spellings, and none guessed", () => {
  const spellings = [
    "2020-05-19",
    "2020/5/19",
    "20200519",
    "2020-05-19T23:30:00-05:00",
    "19/05/2020 10:30",
    "5/19/2020",
  ];
  spellings.push("19.5.2020", "martedì 19 maggio 2020", "19 de mayo de 2020", "Tue, 19 May 2020 10:00:00 GMT");
  spellings.push("May 19th, 2020", "19-May-20", "1589846400", "1589846400000");
  for (const text of spellings) assert.equal(parseDate(text), "2020-05-19", text);
  for (const text of ["05/06/2020", "19/05/20", "2021-02-29", "ieri", "43970", "2020", "3 cose 2020", "202005191030"]) {
    assert.equal(parseDate(text), null, text);
  }
  assert.equal(parseDate("05/06/20", "dmy"), "2020-06-05");
  assert.equal(parseDate("19/05/2020", "mdy"), null);
});

test("names in a folder mark published splits", async () => {
  const expected = {
    "contest.csv": null,
    "data/train-00000-of-00003.parquet": "train",
    "es_val.jsonl": "validation",
    "stories/test-match.story": null,
    "test/dev-news.json.gz": "test",
    "train_test.tsv": null,
  };
  const others = ["README.md", "dataset_info.json", "._test.csv", ".git/a.json", "notes.txt"];
  const folder = saveFolder(Object.fromEntries([...others, ...Object.keys(expected)].map((name) => [name, ""])));
  const list = async (path) => (await Effect.runPromise(findDataFiles(path))).map((file) => [file.name, file.split]);
  assert.deepEqual(await list(folder), Object.entries(expected));
  assert.deepEqual(await list(`${folder}/es_val.jsonl`), [["es_val.jsonl", null]]);
  assert.deepEqual(await list(saveFolder({ "train.csv": "" })), [["train.csv", null]]);
  await assert.rejects(list(`${folder}/none`), { _tag: "InputError", message: /no such file or folder/ });
  await assert.rejects(list(saveFolder({ "README.md": "" })), /holds no data/);
  await assert.rejects(list(saveFolder({ "a.csv": "", "a.parquet": "" })), /look like copies/);
});

test("the reference corpora give all their rows", needsData, async () => {
  const cases = [
    ["italian/fanpage-2020.jsonl", 957, "it"],
    ["italian/innovazione-gov-2020.jsonl", 86, "it"],
    ["italian/ilpost-2024.jsonl", 42, "it", { columns: { target: "subtitle" } }],
    ["cnndm/stories", 20, "en"],
    ["cnndm/test.jsonl.gz", 11_490, "en"],
    ["mlsum-es", 15, "es"],
  ];
  const read = {};
  for (const [name, count, language, settings] of cases) {
    read[name] = await ingest(dataFile(name), settings);
    assert.equal(new Set(pick(read[name].pairs, "id")).size, count, name);
    assert.equal(read[name].pairs[0].language, language, name);
    assert.equal(read[name].unreadDates, 0, name);
  }
  assert.equal(read["italian/fanpage-2020.jsonl"].pairs[0].date, "2020-05-09");
  assert.equal(read["italian/ilpost-2024.jsonl"].rejected.length, 18);
  assert.deepEqual([...new Set(pick(read["mlsum-es"].pairs, "split"))], ["test", "train", "validation"]);
  const story = read["cnndm/stories"].pairs.find((pair) => pair.id.startsWith("2bd8ada1"));
  assert.deepEqual([story.source.split("\n").length, story.target.split("\n").length], [5, 2]);
});

test("a file that is read in pieces loses its forgotten rows, and keeps the others' ids", async () => {
  const archive = saveFolder({ "forgotten.json": JSON.stringify({ "https://www.example.com/7/": [] }) });
  const rows = Array.from({ length: 200 }, (_, n) => ({
    id: n % 100,
    url: `http://example.com/${n}`,
    source: `a ${n}`,
    target: "b",
  }));
  const { pairs, order } = await ingestFiles([{ name: "a.jsonl", path: save("a.jsonl", toLines(rows)), split: null }], {
    archive,
    pieceBytes: 2000,
  });
  const kept = rows.map(({ id, source }, n) => [n < 100 ? `${id}` : `${id}#2`, source]).toSpliced(7, 1);
  assert.deepEqual(pairs.map(({ id, source }) => [id, source]).sort(), kept.toSorted());
  assert.deepEqual(
    order.map(({ pair }) => pair),
    kept.map(([id]) => id),
  );
});
