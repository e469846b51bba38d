/** Reads the Arrow files that writer.ts wrote. Unlike the library, it takes only the wanted columns from the disk. */
import { isAscii } from "node:buffer";
import type * as Arrow from "apache-arrow";
import type { Row } from "../../schemas/columns.ts";
import { type ColumnChoice, typedArraysKey } from "../encoder.ts";
import { breathe, OpenFile } from "../reading.ts";

/** The file ends with its footer, the footer's length and "ARROW1". A message follows a marker and its length. */
const [tailBytes, prefixBytes] = [10, 8];

/** The values of one field in a batch. A list's items are a field too. */
interface Part {
  readonly type: Arrow.DataType;
  readonly length: number;
  readonly nullCount: number;
  /** Its validity, then any offsets, then any values. */
  readonly regions: readonly { offset: number; length: number }[];
  readonly items?: Part;
}

const isSet = (bits: Uint8Array, at: number): boolean => ((bits[at >> 3] >> (at & 7)) & 1) === 1;

/** `bytes` begin at the place `start` of the batch's body. A typed list is a view of them. */
function decodeCells({ DataType }: typeof Arrow, whole: Part, bytes: ArrayBuffer, start: number, isTyped: boolean) {
  const view = ({ regions }: Part, at: number): Buffer =>
    Buffer.from(bytes, regions[at].offset - start, regions[at].length);
  const viewNumbers = (part: Part): Int32Array =>
    new part.type.ArrayType(bytes, part.regions[1].offset - start, part.length);

  function decode(part: Part): unknown[] {
    const { type, length, items } = part;
    const cells = new Array<unknown>(length);
    const ends =
      part.regions.length === 3 || items
        ? new Int32Array(bytes, part.regions[1].offset - start, length + 1)
        : undefined;
    if (ends && items) {
      const all = isTyped ? viewNumbers(items) : decode(items);
      for (let row = 0; row < length; row++)
        cells[row] = Array.isArray(all) ? all.slice(ends[row], ends[row + 1]) : all.subarray(ends[row], ends[row + 1]);
    } else if (ends) {
      const texts = view(part, 2);
      // Cutting one string is quicker than decoding many short ones.
      const joined = texts.length < 12 * length && isAscii(texts) ? texts.toString("latin1") : undefined;
      for (let row = 0; row < length; row++)
        cells[row] = joined?.slice(ends[row], ends[row + 1]) ?? texts.toString("utf8", ends[row], ends[row + 1]);
    } else if (DataType.isBool(type)) {
      const bits = view(part, 1);
      for (let row = 0; row < length; row++) cells[row] = isSet(bits, row);
    } else {
      const numbers = viewNumbers(part);
      for (let row = 0; row < length; row++) cells[row] = numbers[row];
    }
    if (part.nullCount === 0) return cells;
    const validity = view(part, 0);
    for (let row = 0; row < length; row++) if (!isSet(validity, row)) cells[row] = null;
    return cells;
  }
  return decode(whole);
}

/** A batch lists its fields' lengths and regions depth first. */
function listParts({ DataType }: typeof Arrow, fields: readonly Arrow.Field[], batch: BatchHeader): Part[] {
  const [nodes, regions] = [batch.nodes.values(), batch.buffers.values()];
  const take = ({ type }: Arrow.Field): Part => ({
    type,
    ...(nodes.next().value as BatchHeader["nodes"][number]),
    regions: Array.from({ length: DataType.isUtf8(type) ? 3 : 2 }, () => regions.next().value as Part["regions"][0]),
    items: DataType.isList(type) ? take(type.valueField) : undefined,
  });
  return fields.map(take);
}

type BatchHeader = ReturnType<Arrow.Message<Arrow.MessageHeader.RecordBatch>["header"]>;

export async function* readStoredArrow(path: string, choose: ColumnChoice): AsyncGenerator<Row[]> {
  const [arrow, { Footer }] = [await import("apache-arrow"), await import("apache-arrow/ipc/metadata/file")];
  using file = new OpenFile(path);
  const tail = file.size - tailBytes;
  const footerBytes = file.read(tail, 4).readInt32LE();
  const footer = Footer.decode(file.read(tail - footerBytes, footerBytes).buffer);
  const { fields, metadata } = footer.schema;
  const all = fields.map(({ name }) => name);
  const [names, typed] = [choose(all), JSON.parse(metadata.get(typedArraysKey) ?? "[]") as string[]];

  for (const { offset, metaDataLength } of footer.recordBatches()) {
    await breathe();
    const message = file.read(offset + prefixBytes, metaDataLength - prefixBytes).buffer;
    const batch = arrow.Message.decode(message).header() as BatchHeader;
    const parts = listParts(arrow, fields, batch);
    const readColumn = (name: string): unknown[] => {
      const part = parts[all.indexOf(name)];
      const [{ offset: start }, last] = [part.regions[0], (part.items ?? part).regions.at(-1) as Part["regions"][0]];
      const bytes = file.read(offset + metaDataLength + start, last.offset + last.length - start).buffer;
      return decodeCells(arrow, part, bytes, start, typed.includes(name));
    };
    if (batch.length > 0) yield joinColumns(names, names.map(readColumn), batch.length);
  }
}

function joinColumns(names: readonly string[], columns: readonly unknown[][], length: number): Row[] {
  const rows = new Array<Record<string, unknown>>(length);
  for (let row = 0; row < length; row++) rows[row] = {};
  for (const [at, name] of names.entries()) for (let row = 0; row < length; row++) rows[row][name] = columns[at][row];
  return rows;
}
