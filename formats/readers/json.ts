/** JSON Lines and JSON arrays, streamed, and the single objects in which pandas and others wrap a table. */
import { isObject } from "effect/Predicate";
import { type FileRecord, foldHeader, foldName, itemColumn } from "../cells.ts";
import { type Decoding, refuse } from "../decoding.ts";
import { type DataFile, parseSplit } from "../files.ts";
import { type JsonValue, parseJson, splitJson } from "./json-values.ts";

type Fields = Record<string, unknown>;

const isTable = (value: unknown): value is Fields[] =>
  Array.isArray(value) && value.length > 0 && value.every(isObject);

export async function* readJson(
  file: DataFile,
  decoding: Decoding,
  wanted?: readonly string[],
): AsyncGenerator<FileRecord[]> {
  let header = { key: "", names: [] as string[] };
  function toRecord(row: unknown, place: string): FileRecord {
    if (!isObject(row)) return { place, values: { [itemColumn]: row } };
    const keys = Object.keys(row);
    if (keys.join("\n") !== header.key) header = { key: keys.join("\n"), names: foldHeader(file, place, keys, wanted) };
    return { place, values: Object.fromEntries(keys.map((key, at) => [header.names[at], row[key]])) };
  }

  let count = 0;
  const readValue = (value: JsonValue): FileRecord =>
    toRecord(value.plain ?? parseJson(file, value), value.inArray ? `row ${++count}` : `line ${value.line}`);

  // The first object of a .json file is a row if another follows it, and otherwise may be the whole table.
  let waiting: JsonValue[] | null = /\.json(\.gz)?$/i.test(file.name) ? [] : null;
  for await (const values of splitJson(file, decoding)) {
    const ready: JsonValue[] = waiting ? waiting.concat(values) : values;
    waiting = waiting && ready.length <= 1 && !ready[0]?.inArray ? ready : null;
    if (!waiting) yield ready.map(readValue);
  }
  if (!waiting?.length) return;
  const table = parseJson(file, { ...waiting[0], text: keepKeyOrder(waiting[0].text) }) as Fields;
  yield unwrapTable(file, table, wanted ?? []).map((row, at) => toRecord(row, `row ${at + 1}`));
}

/** JavaScript sorts keys that are integers, which would reorder the rows of a shuffled pandas frame. */
function keepKeyOrder(text: string): string {
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*":?/g, (token) =>
    /^"\d+":$/.test(token) ? `" ${token.slice(1)}` : token,
  );
}

/** The rows in one object: pandas' `split`, `index` and `columns` forms, a list for each split, or a wrapped list. */
function unwrapTable(file: DataFile, table: Fields, wanted: readonly string[]): unknown[] {
  const entries = Object.entries(table);
  const { columns, data } = table;
  if (Array.isArray(columns) && Array.isArray(data) && data.every(Array.isArray)) {
    return data.map((cells) => Object.fromEntries(columns.map((name, at) => [name, cells[at]])));
  }
  const tables = entries.filter((entry): entry is [string, Fields[]] => isTable(entry[1]));
  if (tables.length > 1 && tables.every(([name]) => parseSplit(name))) {
    return tables.flatMap(([split, rows]) => rows.map((row) => ({ ...row, split })));
  }
  const isWanted = (name: string): boolean => wanted.includes(foldName(name));
  const holding = tables.filter(([, rows]) => tables.length === 1 || Object.keys(rows[0]).some(isWanted));
  if (holding.length === 1 && (wanted.length === 0 || Object.keys(holding[0][1][0]).some(isWanted)))
    return holding[0][1];

  const parts = Object.values(table);
  const byColumn = entries.some(([name]) => isWanted(name));
  if (parts.every(isObject) && !byColumn) return parts;
  if (parts.every(isObject) || (parts.every(Array.isArray) && tables.length === 0)) {
    const keys = new Set(parts.flatMap((part) => Object.keys(part)));
    const short = entries.find(([, part]) => Array.isArray(part) && part.length < keys.size);
    if (short) {
      throw refuse(
        file,
        null,
        `the list "${short[0]}" is shorter than the others. If this object is one row, name the file .jsonl.`,
      );
    }
    return Array.from(keys, (key) => Object.fromEntries(entries.map(([name, part]) => [name, (part as Fields)[key]])));
  }
  return holding.length === 1 && !byColumn ? holding[0][1] : [table];
}
