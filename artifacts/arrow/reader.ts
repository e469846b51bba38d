/** Reads Arrow from any writer: the file or the stream format, compressed or not. */

import { isAscii } from "node:buffer";
import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { zstdDecompressSync } from "node:zlib";
import type * as Arrow from "apache-arrow";
// @ts-expect-error lz4js ships no types.
import lz4 from "lz4js";
import type { Row } from "../../schemas/columns.ts";
import { type ColumnChoice, formatInZone, typedArraysKey } from "../encoder.ts";

type Library = typeof Arrow;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Reads any Arrow file, a record batch at a time. A zoned timestamp comes as text. Text that is not UTF-8 throws. */
export async function* readArrow(path: string, choose: ColumnChoice): AsyncGenerator<Row[]> {
  const arrow = await import("apache-arrow");
  registerCodecs(arrow);
  await using handle = await open(path);
  const { buffer: magic } = await handle.read(Buffer.alloc(6), 0, 6, 0);
  const reader = await (magic.toString() === "ARROW1"
    ? arrow.RecordBatchReader.from(handle)
    : arrow.RecordBatchReader.from(createReadStream(path, { highWaterMark: 2 ** 20 })));
  try {
    const { schema } = await reader.open();
    if (!schema) throw new Error("it has no Arrow schema");
    const names = choose(schema.fields.map((field) => field.name));
    const typed: string[] = JSON.parse(schema.metadata.get(typedArraysKey) ?? "[]");
    for await (const batch of reader) {
      if (batch.numRows === 0) continue;
      const rows = Array.from({ length: batch.numRows }, (): Record<string, unknown> => ({}));
      for (const name of names) {
        const read = createCellReader(arrow, batch.getChild(name) as Arrow.Vector, typed.includes(name));
        for (let row = 0; row < rows.length; row++) rows[row][name] = read(row);
      }
      yield rows;
    }
  } finally {
    await reader.cancel();
  }
}

function createCellReader(arrow: Library, vector: Arrow.Vector, typed = false): (row: number) => unknown {
  const { type } = vector;
  const { values, valueOffsets, children } = vector.data[0];
  const readBetween =
    (read: (start: number, end: number) => unknown) =>
    (row: number): unknown =>
      vector.isValid(row) ? read(Number(valueOffsets[row]), Number(valueOffsets[row + 1])) : null;

  if (typed) return readBetween((start, end) => children[0].values.subarray(start, end));
  if (arrow.DataType.isUtf8(type) && isAscii(values)) {
    const bytes = Buffer.from(values.buffer, values.byteOffset, values.length);
    return readBetween((start, end) => bytes.toString("latin1", start, end));
  }
  // The library's own decoder would drop a leading U+FEFF and replace broken bytes.
  if (arrow.DataType.isUtf8(type) || arrow.DataType.isLargeUtf8(type)) {
    return readBetween((start, end) => utf8.decode(values.subarray(start, end)));
  }
  if (arrow.DataType.isList(type) || arrow.DataType.isLargeList(type)) {
    const readItem = createCellReader(arrow, vector.getChildAt(0) as Arrow.Vector);
    return readBetween((start, end) => Array.from({ length: end - start }, (_, item) => readItem(start + item)));
  }
  const zone = arrow.DataType.isTimestamp(type) && type.timezone;
  if (zone) return (row) => (vector.isValid(row) ? formatInZone(new Date(vector.get(row)), zone) : null);
  if (arrow.DataType.isDate(type) || arrow.DataType.isTimestamp(type)) {
    return (row) => (vector.isValid(row) ? new Date(vector.get(row)) : null);
  }
  return (row) => vector.get(row);
}

const largestBuffer = 2e9;

/** The library's own walk over the blocks misreads a frame that has block checksums. */
function decodeLz4Frame(frame: Uint8Array): Uint8Array {
  const bound: number = lz4.decompressBound(frame);
  if (bound > largestBuffer) throw new Error("a record batch unpacks to over 2 GB; give it a smaller chunksize");
  const [bytes, view] = [new Uint8Array(bound), new DataView(frame.buffer, frame.byteOffset, frame.length)];
  const [hasContentSize, hasChecksums] = [frame[4] & 0x08, frame[4] & 0x10];
  let [at, length] = [hasContentSize ? 15 : 7, 0];
  for (let header = view.getInt32(at, true); header !== 0; header = view.getInt32(at, true)) {
    const block = frame.subarray(at + 4, at + 4 + (header & 0x7fffffff));
    // The sign marks a block that is stored as it is.
    if (header < 0) bytes.set(block, length);
    length = header < 0 ? length + block.length : lz4.decompressBlock(block, bytes, 0, block.length, length);
    at += 4 + block.length + (hasChecksums ? 4 : 0);
  }
  return bytes.subarray(0, length);
}

/** pandas writes Feather files with LZ4 unless it is told otherwise. */
function registerCodecs({ compressionRegistry, CompressionType }: Library): void {
  compressionRegistry.set(CompressionType.LZ4_FRAME, { decode: decodeLz4Frame });
  compressionRegistry.set(CompressionType.ZSTD, {
    // A copy, since Node may give a slice of its pool, which wider numbers cannot be read from.
    decode: (frame) => new Uint8Array(zstdDecompressSync(frame, { maxOutputLength: largestBuffer })),
  });
}
