/** Writes Arrow's file format, uncompressed. */
import type * as Arrow from "apache-arrow";
import type { Column, ColumnType } from "../../schemas/columns.ts";
import { type Encoder, nameTypedArrays, type Sink, typedArraysKey } from "../encoder.ts";
import { type Text, writeText } from "../utf8.ts";

type Library = typeof Arrow;

export async function createArrowEncoder(columns: readonly Column[], sink: Sink): Promise<Encoder> {
  const arrow = await import("apache-arrow");
  const fields = columns.map(({ name, type, nullable }) => new arrow.Field(name, describeType(arrow, type), nullable));
  const schema = new arrow.Schema(fields, new Map([[typedArraysKey, nameTypedArrays(columns)]]));
  // The library's own queue would keep the whole file in memory.
  class Outlet extends arrow.AsyncByteQueue {
    override write(chunk: Uint8Array): void {
      sink(chunk);
    }
  }
  const writer = new arrow.RecordBatchFileWriter().reset(new Outlet(), schema);
  return {
    write(group) {
      const children = fields.map(({ name, type }) =>
        packValues(
          arrow,
          type,
          group.map((row) => row[name]),
        ),
      );
      const rows = arrow.makeData({ type: new arrow.Struct(fields), length: group.length, children });
      writer.write(new arrow.RecordBatch(schema, rows));
    },
    finish: () => void writer.finish(),
  };
}

function describeType(arrow: Library, type: ColumnType): Arrow.DataType {
  const scalars: Partial<Record<ColumnType, new () => Arrow.DataType>> = {
    string: arrow.Utf8,
    boolean: arrow.Bool,
    float64: arrow.Float64,
    int32: arrow.Int32,
  };
  const Scalar = scalars[type];
  if (Scalar) return new Scalar();
  const Element = type === "string[]" ? arrow.Utf8 : type === "Float32Array" ? arrow.Float32 : arrow.Int32;
  return new arrow.List(new arrow.Field("element", new Element(), false));
}

/** The bitmap is padded to a multiple of so many bytes. That decides a table's hash, so it must not change. */
function markNulls(values: readonly unknown[], padding: number) {
  const nullBitmap = new Uint8Array(Math.ceil(values.length / 8 / padding) * padding);
  let nullCount = 0;
  for (let row = 0; row < values.length; row++) {
    if (values[row] === null) nullCount++;
    else nullBitmap[row >> 3] |= 1 << (row & 7);
  }
  return { length: values.length, nullCount, nullBitmap };
}

/** The library's builders would take a cell, and each of its numbers, at a time. */
function packValues(arrow: Library, type: Arrow.DataType, values: readonly unknown[]): Arrow.Data {
  const common = markNulls(values, arrow.DataType.isList(type) ? 8 : 64);
  const valueOffsets = new Int32Array(values.length + 1);
  if (arrow.DataType.isUtf8(type)) {
    const texts = values as readonly (Text | null)[];
    const data = Buffer.allocUnsafe(texts.reduce((size, text) => size + 3 * (text?.length ?? 0), 0));
    for (let row = 0; row < texts.length; row++)
      valueOffsets[row + 1] =
        valueOffsets[row] + (texts[row] ? writeText(data, texts[row] as Text, valueOffsets[row]) : 0);
    return arrow.makeData({ type, ...common, valueOffsets, data });
  }
  if (arrow.DataType.isFloat(type))
    return arrow.makeData({ type, ...common, data: new Float64Array(values as number[]) });
  if (arrow.DataType.isInt(type)) return arrow.makeData({ type, ...common, data: new Int32Array(values as number[]) });
  if (!arrow.DataType.isList(type) || arrow.DataType.isUtf8(type.valueType)) {
    return arrow.vectorFromArray(values, type).data[0];
  }
  const lists = values as readonly (ArrayLike<number> | null)[];
  for (let row = 0; row < lists.length; row++) valueOffsets[row + 1] = valueOffsets[row] + (lists[row]?.length ?? 0);
  const data = new type.valueType.ArrayType(valueOffsets[lists.length]);
  for (let row = 0; row < lists.length; row++) data.set(lists[row] ?? [], valueOffsets[row]);
  const child = arrow.makeData({ type: type.valueType, length: data.length, data });
  return arrow.makeData({ type, ...common, valueOffsets, child });
}
