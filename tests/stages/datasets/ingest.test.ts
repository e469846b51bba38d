/** A file that is cut and read by several tasks gives what it gives when one task reads it whole. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { openTableWriter } from "../../../artifacts/tables.ts";
import { listDataFiles } from "../../../formats/folders.ts";
import { createIdRegister, findStem } from "../../../stages/datasets/ingest/ids.ts";
import { fitShards } from "../../../stages/datasets/ingest/rounds.ts";
import { ingestFiles, save, toLines } from "../../formats/support.ts";
import { scratchFolder } from "../../support/folders.ts";

const rows = Array.from({ length: 300 }, (_, n) => ({
  id: [`a${n % 40}`, `a${n % 40}#2`, `b${n}`, ""][(n % 7) % 4],
  text: n % 23 === 0 ? "" : `Così è l'articolo ${n % 250}.`,
  summary: "Sì.",
  date: n % 100 === 60 ? "ieri" : "2020-01-02",
}));
const byId = (all) => all.toSorted((a, b) => (a.id < b.id ? -1 : 1));

async function compare(path, pieceBytes) {
  const files = await listDataFiles(path);
  const [whole, cut] = [await ingestFiles(files), await ingestFiles(files, { pieceBytes })];
  assert.deepEqual([byId(cut.pairs), byId(cut.rejected)], [byId(whole.pairs), byId(whole.rejected)]);
  assert.deepEqual([cut.order, cut.notes], [whole.order, whole.notes]);
  assert.ok(whole.rejected.length > 0 && whole.notes.length > 0);
  return cut.counts.readers;
}

test("JSON Lines are cut between rows, however their lines end", async () => {
  const pretty = rows.map((row) => `${JSON.stringify({ more: [{}, {}], ...row }, null, 1).replace(/^ +/gm, "")}\n`);
  for (const text of [
    toLines(rows),
    `\ufeff${toLines(rows).replaceAll("\n", "\r\n")}`,
    toLines(rows).replace(/7\.",.*\n/g, (end) => `${end.trim()}\r\n\r\r`),
    pretty.join(""),
  ])
    assert.ok((await compare(save("news.jsonl", text), 2000)) > 5);
  assert.equal(await compare(save("news.jsonl", `[${toLines(rows)}]`.replaceAll("}\n{", "},\n{")), 2000), 1);
});

test("CSV is cut outside its quotes, and no further than a quote inside a cell", async () => {
  const quote = (text) => `"${text.replaceAll('"', '""')}"`;
  const toLine = ({ id, text, summary, date }, n) =>
    [id, n % 3 && text ? quote(`${text}\n"a";\n\nb`) : text, summary, date].join(";") + (n % 50 === 0 ? ";\n" : "");
  const table = `"id";text;summary;date\n${rows.map(toLine).join("\n")}\n`;
  for (const text of [table, `\ufeff${table.replaceAll("\n", "\r\n")}`, `A title\n\n${table}${table}`])
    assert.ok((await compare(save("news.csv", text), 1000)) > 5);
  assert.equal(await compare(save("news.csv", table.replace("articolo 3.", 'articolo di 3".')), 1000), 1);
  const broken = await listDataFiles(save("news.csv", `${table}a;b\n`));
  const place = new RegExp(`line ${table.split("\n").length}: the row has 2 cells`);
  for (const pieceBytes of [undefined, 1000]) await assert.rejects(ingestFiles(broken, { pieceBytes }), place);
});

test("Parquet is cut between row groups", async () => {
  const path = join(scratchFolder(), "news.parquet");
  const columns = Object.keys(rows[0]).map((name) => ({ name, type: "string", nullable: false }));
  const writer = await openTableWriter(path, columns, "parquet");
  await writer.append(Array.from({ length: 17_000 }, (_, n) => rows[n % 299]));
  await writer.close();
  assert.equal(await compare(path, 1000), 3);
});

test("a later piece names a fault's line in the file, and knows the columns of the first", async () => {
  const broken = save("news.jsonl", `${toLines(rows)}{"text": oops}\n${toLines(rows)}`);
  await assert.rejects(ingestFiles(await listDataFiles(broken), { pieceBytes: 2000 }), /line 301: the JSON is broken/);
  const sparse = [{ text: "Uno.", summary: "1", set: "dev" }, ...rows.map(({ text }) => ({ text, set: "train" }))];
  const read = await ingestFiles(await listDataFiles(save("news.jsonl", toLines(sparse))), { pieceBytes: 2000 });
  assert.deepEqual([read.pairs[0].split, read.rejected.length], ["validation", 300]);
});

test("ids with one stem get the names that a register of all ids would give", () => {
  const id = fc.array(fc.constantFrom("#2", "#3", "#1", "#02", "#", "#10", "a"), { maxLength: 3 });
  fc.assert(
    fc.property(
      fc.array(
        id.map((parts) => `a${parts.join("")}`),
        { maxLength: 200, size: "max" },
      ),
      (ids) => {
        const [taken, registers] = [new Set(), new Map()];
        for (const each of ids) {
          let unique = each;
          for (let count = 2; taken.has(unique); count++) unique = `${each}#${count}`;
          taken.add(unique);
          if (!registers.has(findStem(each))) registers.set(findStem(each), createIdRegister());
          assert.equal(registers.get(findStem(each))(each), unique);
        }
      },
    ),
  );
});

test("the shards double with the rows or the text, from 8 to 1,024", () => {
  const sizes = [
    [0, 0],
    [843_080, 1.7e9],
    [2 ** 21 + 1, 1e8],
    [1e6, 5e9],
    [20e6, 1e9],
    [1e8, 2e11],
    [1e9, 1e13],
  ];
  assert.deepEqual(
    sizes.map(([rows, characters]) => fitShards({ rows, characters })),
    [8, 8, 16, 32, 128, 1024, 1024],
  );
});
