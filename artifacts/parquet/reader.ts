/** Reads Parquet, by hyparquet. */
import type { AsyncBuffer, FileMetaData } from "hyparquet";
import type { Row } from "../../schemas/columns.ts";
import { type ColumnChoice, formatInZone, typedArraysKey } from "../encoder.ts";
import { breathe, OpenFile } from "../reading.ts";
import { type Codec, decompressZstd } from "./codecs.ts";

const largestGroup = 2e9;

export async function readFooter(file: OpenFile): Promise<{ buffer: AsyncBuffer; metadata: FileMetaData }> {
  const { parquetMetadataAsync } = await import("hyparquet");
  const byteLength = file.size;
  // The library's own reads each range as a stream of small pieces, and joins those.
  const buffer = {
    byteLength,
    slice: async (from: number, to = byteLength) => file.read(from, Math.min(to, byteLength) - from).buffer,
  };
  return { buffer, metadata: await parquetMetadataAsync(buffer) };
}

export async function listRowGroups(path: string): Promise<{ rows: number; bytes: number }[]> {
  using file = new OpenFile(path);
  const { row_groups: groups } = (await readFooter(file)).metadata;
  return groups.map((group) => ({ rows: Number(group.num_rows), bytes: Number(group.total_byte_size) }));
}

/** That of a stored table's shards. Where all pages are small, they are the same under either. */
export async function findCodec(paths: readonly string[]): Promise<Codec> {
  for (const path of paths.filter((each) => each.endsWith(".parquet"))) {
    using file = new OpenFile(path);
    const chunks = (await readFooter(file)).metadata.row_groups.flatMap(({ columns }) => columns);
    if (chunks.some((chunk) => chunk.meta_data?.codec === "ZSTD")) return "zstd";
  }
  return "snappy";
}

/**
 * Reads any Parquet file, a row group at a time: all, or those that begin among the rows from `start` up to `end`. A
 * zoned timestamp comes as text. Text that is not UTF-8 throws, except in a stored table, which its hash vouches for.
 */
export async function* readParquet(
  path: string,
  choose: ColumnChoice,
  { start = 0, end = Number.POSITIVE_INFINITY, isStored = false } = {},
): AsyncGenerator<Row[]> {
  const { parquetReadObjects, parquetSchema } = await import("hyparquet");
  const { compressors: codecs, decompressLz4Raw } = await import("hyparquet-compressors");
  // The library's LZ4 fails on an empty page, which pyarrow writes for a group of nulls.
  const LZ4_RAW = (input: Uint8Array, size: number): Uint8Array =>
    size === 0 ? new Uint8Array() : decompressLz4Raw(input, size);
  const compressors = { ...codecs, LZ4_RAW, ...(isStored && { ZSTD: decompressZstd }) };
  using opened = new OpenFile(path);
  const { buffer: file, metadata } = await readFooter(opened);
  const fields = parquetSchema(metadata).children;
  const columns = [...choose(fields.map(({ element }) => element.name))];
  const texts = fields.flatMap(({ element }) =>
    element.converted_type === "UTF8" && element.repetition_type !== "REPEATED" ? element.name : [],
  );
  const others = columns.filter((name) => !texts.includes(name));
  const marked = metadata.key_value_metadata?.find((entry) => entry.key === typedArraysKey)?.value;
  const typed = columns.filter((name) => JSON.parse(marked ?? "[]").includes(name));
  const utf8 = new TextDecoder("utf-8", { fatal: !isStored, ignoreBOM: true });
  const parsers = { stringFromBytes: (bytes: Uint8Array) => bytes && utf8.decode(bytes) };
  let zones: Map<string, string> | undefined;

  let rowEnd = 0;
  for (const group of metadata.row_groups) {
    const rowStart = rowEnd;
    rowEnd += Number(group.num_rows);
    if (rowEnd === rowStart || rowStart < start || rowStart >= end) continue;
    const chunks = group.columns.flatMap(({ meta_data: chunk }) =>
      chunk && columns.includes(chunk.path_in_schema[0]) ? chunk : [],
    );
    // Runs of equal values take no room in the file.
    const bytes = chunks.reduce(
      (sum, chunk) => sum + Number(chunk.total_uncompressed_size + 32n * chunk.num_values),
      0,
    );
    if (bytes > largestGroup) throw new Error("a row group unpacks to over 2 GB; give it a smaller row_group_size");
    await breathe();
    const rows = await parquetReadObjects({ file, metadata, columns, compressors, parsers, rowStart, rowEnd });
    // hyparquet gives undefined for a null list.
    for (const name of others) for (const row of rows) row[name] ??= null;
    for (const name of typed) for (const row of rows) row[name] &&= Int32Array.from(row[name]);
    for (const name of others.filter((name) => rows.some((row) => row[name] instanceof Date))) {
      zones ??= await findParquetZones(metadata.key_value_metadata ?? []);
      const zone = zones.get(name);
      if (zone) for (const row of rows) row[name] &&= formatInZone(row[name], zone);
    }
    yield rows;
  }
}

/** Each zoned column's zone. Parquet has no place for it, so writers leave it in an Arrow schema or in pandas' notes. */
async function findParquetZones(metadata: readonly { key: string; value?: string }[]): Promise<Map<string, string>> {
  const [schema, pandas] = ["ARROW:schema", "pandas"].map((name) => metadata.find(({ key }) => key === name)?.value);
  if (schema) {
    const { DataType, Message } = await import("apache-arrow");
    const bytes = Buffer.from(schema, "base64");
    // The message follows its length and, since Arrow 0.15, a marker.
    const message = Message.decode(bytes.subarray(bytes.readInt32LE(0) === -1 ? 8 : 4));
    const fields = message.isSchema() ? message.header().fields : [];
    return new Map(
      fields.flatMap(({ name, type }) => (DataType.isTimestamp(type) && type.timezone ? [[name, type.timezone]] : [])),
    );
  }
  const columns: { name: string; metadata?: { timezone?: string } }[] = pandas ? JSON.parse(pandas).columns : [];
  return new Map(columns.flatMap(({ name, metadata }) => (metadata?.timezone ? [[name, metadata.timezone]] : [])));
}
