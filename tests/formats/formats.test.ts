import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as Schema from "effect/Schema";
import { writeRows } from "../../formats/exports/writer.ts";
import { readRecords } from "../../formats/records.ts";
import { columnsOf } from "../../schemas/columns.ts";
import { dataFile, needsData } from "../support/data.ts";
import { scratchFolder } from "../support/folders.ts";
import { needsPython, python } from "../support/python.ts";
import { ingest, save, toLines } from "./support.ts";

const rows = [
  { id: "x", source: 'Disse "no", perché; sì 😀.\nPoi uscì.', target: "Un no", date: "2020-05-09" },
  { id: "y", source: "Costa 5 € \\ 6", target: "L’affare\nÈ fatto", date: null },
  { id: "z", source: "Senza riassunto", target: null, date: "1999-12-31" },
];
const readValues = async (path) =>
  (await Array.fromAsync(readRecords({ path, name: path, split: null }))).flat().map((record) => record.values);

const writeWithPeers = `
import json, os, sys, datasets, pandas as pd, pyarrow as pa, pyarrow.feather
folder, rows = json.load(sys.stdin)
os.chdir(folder)
frame = pd.DataFrame(rows, index=[2, 10, 1]).assign(date=lambda f: pd.to_datetime(f.date))
lists = frame.assign(source=frame.source.str.split("\\n"))
frame.to_csv("a.csv"); frame.to_csv("a.tsv.gz", sep="\\t"); lists.to_csv("lists.csv", encoding="utf-8-sig")
for orient in ["records", "columns", "index", "split", "table"]: frame.to_json(orient + ".json", orient=orient)
frame.to_json("a.jsonl", orient="records", lines=True)
for codec in ["snappy", "gzip", "brotli", "zstd", "lz4"]: lists.to_parquet(codec + ".parquet", compression=codec, row_group_size=2)
table = pa.Table.from_pandas(lists.astype({"target": "category"}))
pa.feather.write_feather(table, "file.arrow", compression="uncompressed", chunksize=2)
pa.feather.write_feather(table, "packed.arrow", compression="lz4", chunksize=2)
lists.to_feather("default.feather"); frame.to_feather("zstd.feather", compression="zstd")
with pa.ipc.new_stream("stream.arrow", table.schema) as out: out.write_table(table)
data = datasets.Dataset.from_list(rows)
data.save_to_disk("saved")
names = os.listdir()
datasets.DatasetDict(train=data.select([0]), test=data.select([1])).save_to_disk("splits")
print(json.dumps(names))`;

test("what pandas, pyarrow and datasets save gives the same pairs", needsPython, async () => {
  const folder = scratchFolder();
  const { pairs } = await ingest(save("a.jsonl", toLines(rows)));
  const names = python(writeWithPeers, [folder, rows]);
  assert.equal(names.length, 20);
  for (const name of names) {
    const read = await ingest(join(folder, name));
    assert.deepEqual([name, read.pairs, read.rejected.map((row) => row.id)], [name, pairs, ["z"]]);
  }
  assert.deepEqual((await ingest(join(folder, "splits"))).pairs, [
    { ...pairs[1], split: "test" },
    { ...pairs[0], split: "train" },
  ]);
});

const writeZonedAndLong = `
import json, os, sys, pandas as pd, pyarrow as pa, pyarrow.parquet as pq
folder, texts = json.load(sys.stdin)
os.chdir(folder)
pd.DataFrame({"source": texts, "target": "t"}).to_feather("long.feather")
times = pd.to_datetime(["2021-04-24T22:30Z", "2021-01-24T22:30Z", "2021-01-25T02:00Z", None], utc=True)
days = {}
for n, (zone, unit) in enumerate([("Europe/Rome", "ns"), ("America/New_York", "us"), ("+05:30", "s"), ("UTC", "ms"), (None, "ms")]):
    frame = pd.DataFrame({"source": list("abcd"), "target": "t", "date": times.tz_convert(zone).as_unit(unit)})
    table = pa.Table.from_pandas(frame)
    frame.to_feather(f"{n}.feather")
    pq.write_table(table.replace_schema_metadata(), f"{n}-arrow.parquet", row_group_size=3)
    with pq.ParquetWriter(f"{n}-pandas.parquet", table.schema, store_schema=False) as out:
        out.write_table(table)
        out.add_key_value_metadata(table.schema.metadata)
    for name in [".feather", "-arrow.parquet", "-pandas.parquet"]:
        days[f"{n}{name}"] = [None if pd.isna(time) else str(time.date()) for time in frame.date]
print(json.dumps(days))`;

test("a zoned timestamp gives pandas' day, and Feather's long buffers are read whole", needsPython, async () => {
  const folder = scratchFolder();
  // Blocks that refer to the one before, and then some that LZ4 cannot shrink.
  const texts = Array.from({ length: 6000 }, (_, n) =>
    n < 3000 ? `Il ponte ${n} è chiuso da lunedì.` : hash("sha512", `${n}`, "base64"),
  );
  const days = python(writeZonedAndLong, [folder, texts]);
  const read = async (name, part) => (await ingest(join(folder, name))).pairs.map((pair) => pair[part]);
  assert.deepEqual(days["0.feather"], ["2021-04-25", "2021-01-24", "2021-01-25", null]);
  for (const name in days) assert.deepEqual([name, await read(name, "date")], [name, days[name]]);
  assert.deepEqual(await read("long.feather", "source"), texts);
});

const readWithPyarrow = `
import json, sys, pyarrow.parquet as pq
def plain(v): return v.decode() if isinstance(v, bytes) else v.isoformat(timespec="milliseconds") + "Z"
print(json.dumps([pq.read_table(f).rename_columns([n.strip().lower() for n in pq.read_schema(f).names]).to_pylist() for f in json.load(sys.stdin)], default=plain))`;

test("Parquet from other writers reads as pyarrow reads it", { skip: needsData.skip || needsPython.skip }, async () => {
  const files = readdirSync(dataFile("parquet")).filter((name) => name.endsWith(".parquet"));
  const paths = files.map((name) => dataFile(`parquet/${name}`));
  assert.equal(paths.length, 15);
  for (const [at, expected] of python(readWithPyarrow, paths).entries()) {
    const ours = JSON.stringify(await readValues(paths[at]), (_, value) =>
      typeof value === "bigint" ? Number(value) : value,
    );
    assert.deepEqual(JSON.parse(ours), expected, files[at]);
  }
});

const text = Schema.NullOr(Schema.String);
const columns = columnsOf(Schema.Struct({ id: text, source: text, target: text, score: Schema.Number }));
const scored = rows.map(({ id, source, target }, at) => ({ id, source, target, score: 0.25 - at }));

async function exportRows(format, content) {
  const file = join(scratchFolder(), "new", `rows.${format}`);
  assert.equal(await writeRows(file, format, columns, ReadableStream.from([content, []])), content.length);
  return file;
}

const readExports = `
import json, sys, datasets, pandas as pd
cache, csv, jsonl, parquet = json.load(sys.stdin)
frames = [pd.read_csv(csv), pd.read_json(jsonl, lines=True), pd.read_parquet(parquet)]
D = datasets.Dataset
sets = [D.from_csv(csv, cache_dir=cache), D.from_json(jsonl, cache_dir=cache), D.from_parquet(parquet, cache_dir=cache)]
print(json.dumps([json.loads(f.to_json(orient="records")) for f in frames] + [s.to_list() for s in sets]))`;

test("pandas and datasets read an export's values back", needsPython, async () => {
  const files = await Promise.all(["csv", "jsonl", "parquet"].map((format) => exportRows(format, scored)));
  assert.deepEqual(python(readExports, [scratchFolder(), ...files]), Array(6).fill(scored));
});

test("no exported CSV cell starts a formula, and the texts come back", async () => {
  const texts = ["=1+1", "- un punto", "+39", "@utente", " =A1", "\t=A1", "'=già", "'tis"];
  const file = await exportRows(
    "csv",
    texts.map((source) => ({ ...scored[0], source })),
  );
  assert.doesNotMatch(readFileSync(file, "utf8"), /,"\s*[=+@-]/);
  assert.deepEqual(
    (await readValues(file)).map((row) => row.source),
    texts,
  );
});

test("a failed export leaves the earlier file and nothing else", async () => {
  for (const format of ["csv", "parquet"]) {
    const file = await exportRows(format, scored);
    const before = readFileSync(file);
    async function* fail() {
      yield scored.slice(1);
      throw new Error("lost");
    }
    await assert.rejects(writeRows(file, format, columns, fail()), /lost/);
    assert.deepEqual([readdirSync(join(file, "..")), readFileSync(file)], [[`rows.${format}`], before]);
  }
});
