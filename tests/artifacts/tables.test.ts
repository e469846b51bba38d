import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as Schema from "effect/Schema";
import { hashFile } from "../../artifacts/hashes.ts";
import { codecs } from "../../artifacts/parquet/codecs.ts";
import { findCodec, readParquet } from "../../artifacts/parquet/reader.ts";
import { openTableWriter, readTableFile } from "../../artifacts/tables.ts";
import { columnsOf, Int32s } from "../../schemas/columns.ts";
import { createRandom } from "../../text/random.ts";
import { scratchFolder } from "../support/folders.ts";
import { needsPython, python } from "../support/python.ts";

const columns = columnsOf(
  Schema.Struct({
    text: Schema.String,
    note: Schema.NullOr(Schema.Literals(["", "b"])),
    flag: Schema.NullOr(Schema.Boolean),
    score: Schema.NullOr(Schema.Finite),
    count: Schema.Int,
    picks: Schema.Array(Schema.Int),
    lines: Schema.NullOr(Schema.Array(Schema.String)),
    ids: Schema.NullOr(Int32s),
  }),
);

const texts = ["", "perché", "𝒜 😀 \0", "\uFEFFmark", "a\r\nb"];
const rows = Array.from({ length: 9000 }, (_, n) => ({
  text: n === 300 ? "è long ".repeat(200_000) : texts[n % 5],
  note: [null, "", "b"][n % 3],
  flag: [true, null, false, false][n % 4],
  score: n % 7 === 0 ? null : n / 3 - 1e-9,
  count: [-(2 ** 31), 2 ** 31 - 1, n][n % 3],
  picks: Array.from({ length: n % 4 }, (_, k) => k - n),
  lines: [null, [], [""], texts][(n >> 1) % 4],
  ids: n % 11 === 0 ? null : Int32Array.from({ length: n % 9 }, (_, k) => k * n),
}));

async function writeTable(format, content, batchSize = 1000, codec = undefined) {
  const file = join(scratchFolder(), `table.${format}`);
  const writer = await openTableWriter(file, columns, format, codec);
  for (let start = 0; start < content.length; start += batchSize) {
    await writer.append(content.slice(start, start + batchSize));
  }
  assert.equal(await writer.close(), content.length);
  return file;
}

test("Parquet has the bytes that parquetjs-lite 0.8.7 writes, on which stored keys depend", async () => {
  const random = createRandom(1);
  const draw = (length, signs) =>
    Array.from({ length }, () => String.fromCharCode(32 + signs * random() ** 2)).join("");
  const noise = Array.from({ length: 600 }, (_, n) => ({ ...rows[n], text: draw(10 * n, [3, 30, 300][n % 3]) }));
  const hashes = [];
  for (const content of [rows, noise, rows.slice(0, 1), []])
    hashes.push((await hashFile(await writeTable("parquet", content))).slice(0, 12));
  assert.deepEqual(hashes, ["fa4dfa69f013", "e66641b979d3", "7ed5932d0c73", "1f48d56aaade"]);
});

test("Arrow has the bytes that apache-arrow's builders give, on which stored keys depend", async () => {
  const odd = [{ ...rows[1], text: "\ud800", score: -0 }];
  const hashes = [];
  for (const content of [rows, rows.slice(1, 3), rows.slice(0, 1), odd, []])
    hashes.push((await hashFile(await writeTable("arrow", content))).slice(0, 12));
  assert.deepEqual(hashes, ["da110ee510a0", "7c6e27f68694", "524cdc3f46f8", "c2d603e13fc0", "8dc1cc93b7e2"]);
});

const readWithPyarrow = `
import json, sys, pyarrow as pa, pyarrow.parquet as pq
tables = [pq.read_table(f) if f.endswith("parquet") else pa.ipc.open_file(f).read_all() for f in json.load(sys.stdin)]
for table in tables: table.validate(full=True)
print(json.dumps([{"types": [str(t) for t in table.schema.types], "rows": table.to_pylist()} for table in tables]))`;

test("a field that no column can hold is refused by name", () => {
  for (const odd of [Schema.Array(Schema.Number), Schema.Union([Schema.String, Schema.Int]), Schema.Struct({})]) {
    assert.throws(() => columnsOf(Schema.Struct({ odd })), /"odd"/);
  }
});

for (const format of ["parquet", "arrow"]) {
  test(`${format}: rows come back as they were, in several batches`, async () => {
    const file = await writeTable(format, rows);
    const batches = await Array.fromAsync(readTableFile(file));
    assert.deepEqual(
      batches.map((batch) => batch.length),
      [301, 8192, 507],
    );
    assert.deepEqual(batches.flat(), rows);
    assert.deepEqual(
      (await Array.fromAsync(readTableFile(file, { columns: ["ids", "note"] }))).flat(),
      rows.map(({ ids, note }) => ({ ids, note })),
    );
    await assert.rejects(Array.fromAsync(readTableFile(file, { columns: ["nope"] })), /no column "nope"/);
    assert.deepEqual(await Array.fromAsync(readTableFile(await writeTable(format, []))), []);
  });

  test(`${format}: the bytes do not depend on how rows were batched`, async () => {
    assert.ok(
      readFileSync(await writeTable(format, rows, 7)).equals(readFileSync(await writeTable(format, rows, 5000))),
    );
  });

  test(`${format}: a value that its column cannot hold is refused`, async () => {
    for (const change of [{ text: null }, { count: 1.5 }, { count: 2 ** 31 }, { score: Number.NaN }, { ids: [1] }]) {
      const named = new RegExp(`Row 1 .* column "${Object.keys(change)[0]}"`);
      await assert.rejects(writeTable(format, [{ ...rows[0], ...change }]), named);
    }
  });

  test(`${format}: pyarrow reads the same types and values, also with no rows`, needsPython, async () => {
    const [full, empty] = python(readWithPyarrow, [await writeTable(format, rows), await writeTable(format, [])]);
    const [integers, strings] = ["list<element: int32 not null>", "list<element: string not null>"];
    const types = ["string", "string", "bool", "double", "int32", integers, strings, integers];
    assert.deepEqual(full, { types, rows: rows.map((row) => ({ ...row, ids: row.ids && [...row.ids] })) });
    assert.deepEqual(empty, { types, rows: [] });
  });
}

const listCodecs = `
import json, sys, pyarrow.parquet as pq
groups = pq.ParquetFile(json.load(sys.stdin)).metadata.to_dict()["row_groups"]
print(json.dumps([[column["compression"] for column in group["columns"][:2]] for group in groups]))`;

test("Zstandard takes a table's large pages, and pyarrow reads them", needsPython, async () => {
  const [snappy, zstd] = [await writeTable("parquet", rows), await writeTable("parquet", rows, 1000, "zstd")];
  assert.deepEqual(python(listCodecs, zstd), [
    ["ZSTD", "SNAPPY"],
    ["ZSTD", "SNAPPY"],
    ["SNAPPY", "SNAPPY"],
  ]);
  assert.deepEqual(python(readWithPyarrow, [zstd]), python(readWithPyarrow, [snappy]));
  const small = await writeTable("parquet", rows.slice(0, 9), 1000, "zstd");
  assert.deepEqual(await Promise.all([[snappy], [small], [small, zstd]].map(findCodec)), ["snappy", "snappy", "zstd"]);
  assert.deepEqual((await Array.fromAsync(readTableFile(zstd))).flat(), rows);
  assert.deepEqual((await Array.fromAsync(readParquet(zstd, (names) => names))).flat(), rows);
});

test("columns of text alone come back as they were, wherever their nulls lie", async () => {
  const random = createRandom(2);
  const notes = [
    () => null,
    () => "",
    (n) => (n < 8500 ? null : "b"),
    (n) => (n > 0 ? null : "b"),
    () => (random() < 0.2 ? "b" : null),
  ];
  for (const codec of codecs) {
    for (const noteOf of notes) {
      const content = rows.map((row, n) => ({ ...row, note: noteOf(n) }));
      const file = await writeTable("parquet", content, 1000, codec);
      assert.deepEqual(
        (await Array.fromAsync(readTableFile(file, { columns: ["note", "text"] }))).flat(),
        content.map(({ note, text }) => ({ note, text })),
      );
    }
  }
});
