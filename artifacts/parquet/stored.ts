/**
 * Reads the Parquet files that writer.ts wrote. Columns of text, which hold nearly all of a dataset, go from their one page
 * straight into the rows. Tables with other columns are left to the library.
 */
import type { ColumnMetaData, SchemaElement } from "hyparquet";
import type { Row } from "../../schemas/columns.ts";
import type { ColumnChoice } from "../encoder.ts";
import { breathe, OpenFile } from "../reading.ts";
import { decompressZstd } from "./codecs.ts";
import { readFooter, readParquet } from "./reader.ts";

type Texts = Record<string, string | null>;

/** A text follows its length. `present` has a 0 for each null. */
function fillColumn(rows: readonly Texts[], name: string, values: Buffer, present?: Uint8Array): void {
  for (let row = 0, end = 0; end < values.length; row++) {
    if (present?.[row] === 0) continue;
    const start = end + 4;
    end = start + values.readUInt32LE(end);
    rows[row][name] = values.toString("utf8", start, end);
  }
}

export async function* readStoredParquet(path: string, choose: ColumnChoice): AsyncGenerator<Row[]> {
  const { parquetSchema } = await import("hyparquet");
  const { deserializeTCompactProtocol } = await import("hyparquet/src/thrift.js");
  const { readRleBitPackedHybrid } = await import("hyparquet/src/encoding.js");
  const { compressors } = await import("hyparquet-compressors");
  using file = new OpenFile(path);
  const { metadata } = await readFooter(file);
  const fields = parquetSchema(metadata).children.map(({ element }) => element);
  const names = choose(fields.map(({ name }) => name));
  // Each field has one chunk in a group.
  const places = names.map((name) => fields.findIndex((field) => field.name === name));
  if (places.some((at) => fields[at].converted_type !== "UTF8"))
    return yield* readParquet(path, choose, { isStored: true });

  function readColumn(rows: readonly Texts[], { name, repetition_type }: SchemaElement, chunk: ColumnMetaData): void {
    const stored = file.read(Number(chunk.data_page_offset), Number(chunk.total_compressed_size));
    const head = { view: new DataView(stored.buffer), offset: 0 };
    const size = deserializeTCompactProtocol(head).field_2 as number;
    const decompress = chunk.codec === "ZSTD" ? decompressZstd : (compressors.SNAPPY as typeof decompressZstd);
    const { buffer, byteOffset } = decompress(stored.subarray(head.offset), size);
    const levels = { view: new DataView(buffer, byteOffset, size), offset: 0 };
    const present = repetition_type === "OPTIONAL" ? new Uint8Array(rows.length) : undefined;
    if (present) readRleBitPackedHybrid(levels, 1, present);
    fillColumn(rows, name, Buffer.from(buffer, byteOffset + levels.offset, size - levels.offset), present);
  }

  const blank: Texts = Object.fromEntries(names.map((name) => [name, null]));
  for (const { num_rows, columns } of metadata.row_groups) {
    await breathe();
    const rows = Array.from({ length: Number(num_rows) }, () => ({ ...blank }));
    for (const at of places) readColumn(rows, fields[at], columns[at].meta_data as ColumnMetaData);
    if (rows.length > 0) yield rows;
  }
}
