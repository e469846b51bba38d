import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openTableWriter } from "../../../artifacts/tables.ts";
import { columnsOf } from "../../../schemas/columns.ts";
import { Rejected } from "../../../schemas/pair.ts";
import { rowExchange } from "../../../stages/datasets/ingest/spool.ts";
import { scratchFolder } from "../../support/folders.ts";

async function writeTable(rows, format) {
  const path = join(scratchFolder(), `table.${format}`);
  const writer = await openTableWriter(path, columnsOf(Rejected), format);
  await writer.append(rows);
  await writer.close();
  return readFileSync(path);
}

test("rows that were spooled, once or twice, give the bytes of a table that their strings give", async () => {
  const rows = Array.from({ length: 3000 }, (_, n) => ({
    id: `n${n}`,
    reason: "r",
    detail: "",
    source: ["città ", "日本語", "🐻 ", "plain "][n % 4].repeat(n === 1500 ? 1e6 : n % 900),
    target: n % 7 ? `«${n}»` : "",
  }));
  const [turn, exchange] = [{ folder: scratchFolder(), task: 0, tasks: 1 }, rowExchange("rows")];
  const spool = (given) => {
    const writer = exchange.write(turn, 3);
    for (const [n, row] of given.entries()) writer.put(n % 2, row);
    writer.close();
    using reader = exchange.open(turn);
    const buckets = [0, 1, 2].map((bucket) => [...reader.read(bucket)].flat());
    assert.deepEqual(buckets[2], []);
    return given.map((_, n) => buckets[n % 2][n >> 1]);
  };
  for (const format of ["parquet", "arrow"]) {
    const expected = await writeTable(rows, format);
    for (const spooled of [spool(rows), spool(spool(rows))])
      assert.ok(expected.equals(await writeTable(spooled, format)));
  }
});
