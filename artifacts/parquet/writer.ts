/**
 * Writes Parquet: a plain page for each column of a row group, with no statistics. A table's bytes are in the keys of all
 * that is made from it, so with Snappy they must never change: they are parquet.js's, down to its name and its sizes.
 * The numbers are those of the format's parquet.thrift.
 */
import type { Column } from "../../schemas/columns.ts";
import { type Encoder, nameTypedArrays, type Sink, typedArraysKey } from "../encoder.ts";
import { type Codec, compressPage } from "./codecs.ts";
import { encodePage, isList, type Leaf, leafOf } from "./page.ts";
import { encodeStruct, type Struct } from "./thrift.ts";

const magic = Buffer.from("PAR1");
const physicalTypes: Record<Leaf, number> = { boolean: 0, int32: 1, float32: 4, float64: 5, string: 6 };
const [required, optional, repeated] = [0, 1, 2];
const [asText, asList] = [0, 3];
const [plain, runLength, dataPage] = [0, 3, 0];
const codecNumbers: Record<Codec, number> = { snappy: 1, zstd: 6 };

/** A list has the three levels that the format prescribes. */
function describeColumn(column: Column): Struct[] {
  const [leaf, repetition] = [leafOf(column), column.nullable ? optional : required];
  const type = { 1: physicalTypes[leaf], 6: leaf === "string" ? asText : undefined };
  if (!isList(column)) return [{ ...type, 3: repetition, 4: column.name }];
  return [
    { 3: repetition, 4: column.name, 5: 1, 6: asList },
    { 3: repeated, 4: "list", 5: 1 },
    { ...type, 3: required, 4: "element" },
  ];
}

export function createParquetEncoder(columns: readonly Column[], sink: Sink, codec: Codec): Encoder {
  const groups: Struct[] = [];
  let [offset, rows] = [0n, 0n];
  const put = (bytes: Uint8Array): void => {
    offset += BigInt(bytes.length);
    sink(bytes);
  };
  put(magic);

  return {
    write(group) {
      const groupStart = offset;
      const chunks = columns.map((column): Struct => {
        const [start, { bytes, count }] = [offset, encodePage(column, group)];
        const { pieces, codec: used } = compressPage(bytes, codec);
        const compressed = pieces.reduce((sum, { length }) => sum + length, 0);
        const content = { 1: count, 2: plain, 3: runLength, 4: runLength };
        put(encodeStruct({ 1: dataPage, 2: bytes.length, 3: compressed, 5: content }));
        pieces.forEach(put);
        const [end, size] = [offset, offset - start];
        const path = isList(column) ? [column.name, "list", "element"] : [column.name];
        const type = physicalTypes[leafOf(column)];
        const metadata = {
          1: type,
          2: [runLength, plain],
          3: path,
          4: codecNumbers[used],
          5: BigInt(count),
          6: size,
          7: size,
          9: start,
        };
        put(encodeStruct(metadata));
        return { 2: end, 3: metadata };
      });
      groups.push({ 1: chunks, 2: offset - groupStart, 3: BigInt(group.length) });
      rows += BigInt(group.length);
    },
    finish() {
      const schema = [{ 4: "root", 5: columns.length }, ...columns.flatMap(describeColumn)];
      const typed = { 1: typedArraysKey, 2: nameTypedArrays(columns.filter(({ type }) => type === "Int32Array")) };
      const footer = encodeStruct({ 1: 1, 2: schema, 3: rows, 4: groups, 5: [typed], 6: "parquet.js" });
      const length = Buffer.alloc(4);
      length.writeUInt32LE(footer.length);
      [footer, length, magic].forEach(put);
    },
  };
}
