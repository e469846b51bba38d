/**
 * Tables on disk, written and read in batches. The same rows give the same bytes however they were batched,
 * and a value that its column cannot hold is refused rather than bent.
 */
import { writeFileSync } from "node:fs";
import type { Column, ColumnType, Row } from "../schemas/columns.ts";
import { WorkError } from "../schemas/errors.ts";
import { readStoredArrow } from "./arrow/stored.ts";
import { createArrowEncoder } from "./arrow/writer.ts";
import type { Codec } from "./parquet/codecs.ts";
import { readStoredParquet } from "./parquet/stored.ts";
import { createParquetEncoder } from "./parquet/writer.ts";
import { breathe } from "./reading.ts";
import { Utf8 } from "./utf8.ts";

export type TableFormat = "parquet" | "arrow";

export type TableWriter = {
  /** Rows are held until their group is full, so they must not be changed afterwards. Await each call. */
  append(rows: readonly Row[]): Promise<void>;
  /** Finishes the file and gives its number of rows. */
  close(): Promise<number>;
};

// A group is what a writer holds in memory, and dozens of writers are open at once.
const groupRows = 8192;
const groupSize = 2 ** 20;

const isString = (value: unknown): boolean => typeof value === "string";
const isInt32 = (value: unknown): boolean => typeof value === "number" && (value | 0) === value;

const fits: Record<ColumnType, (value: unknown) => boolean> = {
  string: (value) => isString(value) || value instanceof Utf8,
  boolean: (value) => typeof value === "boolean",
  // A missing figure is told by null.
  float64: (value) => typeof value === "number" && !Number.isNaN(value),
  int32: isInt32,
  "string[]": (value) => Array.isArray(value) && value.every(isString),
  "int32[]": (value) => Array.isArray(value) && value.every(isInt32),
  Int32Array: (value) => value instanceof Int32Array,
  Float32Array: (value) => value instanceof Float32Array,
};

export async function openTableWriter(
  file: string,
  columns: readonly Column[],
  format: TableFormat,
  codec: Codec = "snappy",
): Promise<TableWriter> {
  const chunks: Uint8Array[] = [];
  const createEncoder = format === "parquet" ? createParquetEncoder : createArrowEncoder;
  const encoder = await createEncoder(columns, (chunk) => chunks.push(chunk), codec);
  // The file is open only while a group is written, so a writer that is abandoned holds nothing.
  const flush = (flag: "w" | "a"): Promise<void> => {
    writeFileSync(file, Buffer.concat(chunks.splice(0)), { flag });
    return breathe();
  };
  await flush("w");

  let group: Row[] = [];
  let size = 0;
  let count = 0;
  /** Takes rows from `first` on until a group is full and encoded, and gives the next row's place. */
  function fill(rows: readonly Row[], first: number): number {
    for (let at = first; at < rows.length; at++) {
      size += measureRow(rows[at], columns, ++count);
      if (group.push(rows[at]) < groupRows && size < groupSize) continue;
      encoder.write(group);
      [group, size] = [[], 0];
      return at + 1;
    }
    return rows.length;
  }
  return {
    async append(rows) {
      for (let at = 0; at < rows.length; ) {
        at = fill(rows, at);
        if (chunks.length > 0) await flush("a");
      }
    },
    async close() {
      if (group.length > 0) encoder.write(group);
      encoder.finish();
      await flush("a");
      return count;
    },
  };
}

/** Reads a `.parquet` or `.arrow` file of the store, a row group at a time. */
export function readTableFile(file: string, options: { columns?: readonly string[] } = {}): AsyncIterable<Row[]> {
  const choose = (names: readonly string[]): readonly string[] => {
    const missing = options.columns?.find((name) => !names.includes(name));
    if (missing !== undefined) throw new WorkError({ message: `${file} has no column "${missing}".` });
    return options.columns ?? names;
  };
  if (file.endsWith(".parquet")) return readStoredParquet(file, choose);
  if (file.endsWith(".arrow")) return readStoredArrow(file, choose);
  throw new WorkError({ message: `${file} is not a table: its name ends in neither .parquet nor .arrow.` });
}

/** Checks a row against its columns, and gives its rough size in bytes. */
function measureRow(row: Row, columns: readonly Column[], number: number): number {
  let size = 0;
  for (const { name, type, nullable } of columns) {
    const value = row[name];
    if (value === null ? !nullable : !fits[type](value)) {
      const shown = String(value).slice(0, 40);
      throw new WorkError({ message: `Row ${number} has ${shown} in the ${type} column "${name}".` });
    }
    size += measureValue(value);
  }
  return size;
}

function measureValue(value: unknown): number {
  if (typeof value === "string" || value instanceof Utf8) return 4 + value.length;
  if (ArrayBuffer.isView(value)) return 4 + value.byteLength;
  return Array.isArray(value) ? value.reduce((size, item) => size + measureValue(item), 4) : 4;
}
