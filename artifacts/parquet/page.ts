/** The bytes of one column's data page, before compression: repetition levels, definition levels and plain values. */
import type { Column, Row } from "../../schemas/columns.ts";
import { type Text, writeText } from "../utf8.ts";
import { pushVarint } from "./thrift.ts";

export type Leaf = "string" | "boolean" | "float64" | "float32" | "int32";

const leaves: Record<Column["type"], Leaf> = {
  string: "string",
  boolean: "boolean",
  float64: "float64",
  int32: "int32",
  "string[]": "string",
  "int32[]": "int32",
  Int32Array: "int32",
  Float32Array: "float32",
};

/** The type of a column's values, or of its lists' items. */
export const leafOf = ({ type }: Column): Leaf => leaves[type];
export const isList = (column: Column): boolean => leafOf(column) !== column.type;

/** Runs of one level, and between them groups of eight that are packed, each level in `width` bits. */
function encodeLevels(levels: readonly number[], width: number): Uint8Array {
  const bytes = [0, 0, 0, 0];
  const isRun = (at: number): boolean => levels[at] === levels[at + 1];
  for (let at = 0, mayRun = true; at < levels.length; ) {
    const start = at;
    if (mayRun && isRun(at)) {
      while (levels[at] === levels[start]) at++;
      pushVarint(bytes, 2 * (at - start));
      bytes.push(levels[start]);
      mayRun = false;
      continue;
    }
    do at += 8;
    while (at < levels.length && !isRun(at));
    pushVarint(bytes, (at - start) / 4 + 1);
    for (let first = start; first < at; first += 8 / width) {
      let byte = 0;
      for (let bit = 0; bit < 8; bit += width) byte |= (levels[first + bit / width] ?? 0) << bit;
      bytes.push(byte);
    }
    mayRun = true;
  }
  const encoded = Buffer.from(bytes);
  encoded.writeUInt32LE(bytes.length - 4);
  return encoded;
}

function shred(column: Column, rows: readonly Row[]): { values: unknown[]; levels: Uint8Array[]; count: number } {
  const values = [] as unknown[];
  const repetitions = [] as number[];
  const definitions = [] as number[];
  const present = Number(column.nullable);
  const hasItems = isList(column);
  for (const row of rows) {
    const cell = row[column.name];
    if (!hasItems) {
      if (cell !== null) values.push(cell);
      definitions.push(cell === null ? 0 : present);
      continue;
    }
    const items = (cell ?? []) as ArrayLike<unknown>;
    for (let at = 0; at < items.length; at++) values.push(items[at]);
    for (let at = 0; at === 0 || at < items.length; at++) {
      repetitions.push(Math.min(at, 1));
      definitions.push(cell === null ? 0 : present + Number(items.length > 0));
    }
  }
  const levels = hasItems ? [encodeLevels(repetitions, 1)] : [];
  if (hasItems || column.nullable) levels.push(encodeLevels(definitions, present + Number(hasItems)));
  return { values, levels, count: definitions.length };
}

const usualBytes = 2 ** 22;
let scratch: Buffer | undefined;

/** Each writes its value at a place, and gives the next place. Adding 0 makes a zero positive. */
const putValue: Record<Exclude<Leaf, "boolean">, (page: Buffer, value: never, at: number) => number> = {
  string(page, text: Text, at) {
    const length = writeText(page, text, at + 4);
    return page.writeUInt32LE(length, at) + length;
  },
  float64: (page, number: number, at) => page.writeDoubleLE(number + 0, at),
  float32: (page, number: number, at) => page.writeFloatLE(number + 0, at),
  int32: (page, number: number, at) => page.writeInt32LE(number, at),
};

/** `bytes` are valid until the next call. `count` takes in nulls and empty lists. */
export function encodePage(column: Column, rows: readonly Row[]): { bytes: Uint8Array; count: number } {
  const { values, levels, count } = shred(column, rows);
  const head = Buffer.concat(levels);
  const leaf = leafOf(column);
  let bound = head.length + 8 * values.length;
  if (leaf === "string") for (const text of values as Text[]) bound += 3 * text.length;
  scratch ??= Buffer.allocUnsafeSlow(usualBytes);
  const page = bound <= usualBytes ? scratch : Buffer.allocUnsafeSlow(bound);
  let end = head.copy(page);
  if (leaf === "boolean") {
    page.fill(0, end, bound);
    for (const [at, value] of values.entries()) page[end + (at >> 3)] |= Number(value) << (at & 7);
    end += Math.ceil(values.length / 8);
  } else for (const value of values) end = putValue[leaf](page, value as never, end);
  return { bytes: page.subarray(0, end), count };
}
