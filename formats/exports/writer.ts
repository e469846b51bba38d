/** Rows written out for other tools. The file appears whole or not at all. */
import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { openTableWriter } from "../../artifacts/tables.ts";
import type { Column, Row } from "../../schemas/columns.ts";
import { guardFormula } from "../csv-cells.ts";

export type ExportFormat = "csv" | "jsonl" | "parquet";

/** Gives the number of rows written. */
export async function writeRows(
  file: string,
  format: ExportFormat,
  columns: readonly Column[],
  batches: AsyncIterable<readonly Row[]>,
): Promise<number> {
  const draft = join(dirname(file), `.${basename(file)}.${randomUUID()}`);
  await mkdir(dirname(file), { recursive: true });
  try {
    const count = await (format === "parquet"
      ? writeParquet(draft, columns, batches)
      : writeLines(draft, format, columns, batches));
    await rename(draft, file);
    return count;
  } finally {
    await rm(draft, { force: true });
  }
}

async function writeParquet(
  file: string,
  columns: readonly Column[],
  batches: AsyncIterable<readonly Row[]>,
): Promise<number> {
  const writer = await openTableWriter(file, columns, "parquet");
  for await (const rows of batches) await writer.append(rows);
  return writer.close();
}

async function writeLines(
  file: string,
  format: "csv" | "jsonl",
  columns: readonly Column[],
  batches: AsyncIterable<readonly Row[]>,
): Promise<number> {
  const names = columns.map((column) => column.name);
  let count = 0;
  async function* formatLines(): AsyncGenerator<string> {
    // Without the byte-order mark Excel garbles accents. pandas and `datasets` drop it.
    if (format === "csv")
      yield `\uFEFF${names.map((name) => (/^\w+$/.test(name) ? name : formatCell(name))).join(",")}\n`;
    for await (const rows of batches) {
      count += rows.length;
      yield rows.map((row) => `${formatRow(row)}\n`).join("");
    }
  }
  function formatRow(row: Row): string {
    const cells = names.map((name) => (ArrayBuffer.isView(row[name]) ? [...(row[name] as Int32Array)] : row[name]));
    // A blank line would be no row at all.
    if (format === "csv") return cells.map(formatCell).join(",") || '""';
    return JSON.stringify(Object.fromEntries(names.map((name, at) => [name, cells[at]])));
  }
  await writeFile(file, formatLines());
  return count;
}

function formatCell(value: unknown): string {
  if (value === null) return "";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = typeof value === "string" ? guardFormula(value) : JSON.stringify(value);
  return `"${text.replaceAll('"', '""')}"`;
}
