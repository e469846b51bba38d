/** The columns by which a table of predictions and one of references might be joined. */
import { isDeepStrictEqual } from "node:util";
import { cleanText } from "../../text/cleaning.ts";
import { itemColumn } from "../cells.ts";
import { isIndexName, isKeyName, usualNames } from "../columns.ts";
import type { TableRow, TextTable } from "../texts.ts";
import { flattenRow, liftKeys } from "./nested.ts";

/** A table, with the columns that are scored and each row's texts from them. */
export interface Side extends TextTable {
  readonly scored: readonly string[];
  readonly texts: readonly (readonly string[])[];
}
/** The predictions, and the references. */
export type Sides = readonly [Side, Side];

export interface Key {
  /** For each side, its columns and each row's value. A row without one has "". */
  readonly columns: readonly (readonly string[])[];
  readonly values: readonly (readonly string[])[];
  /** Both names say that this is the key, so a value without a partner is a fault. */
  readonly declared: boolean;
  /** It belongs to the article, as an id or its text does and a row number does not. */
  readonly identifies: boolean;
}

const families = (["id", "url", "source", "target"] as const).map((part) => usualNames[part]);
const isText = (name: string): boolean =>
  [usualNames.source, usualNames.target, usualNames.title].flat().includes(name);

export interface Column {
  readonly name: string;
  readonly values: readonly string[];
}

/** The likeliest first. Each comes as it is written, and then with its spellings unified if that changes any. */
export function listKeys([predictions, references]: Sides): Key[] {
  // A copy of the reference beside a prediction says which row it is.
  const ours = readCandidates(predictions).filter(({ name }) => !predictions.scored.includes(name));
  const theirs = readCandidates(references);
  const hasNamesake = ({ name }: Column): boolean =>
    [ours, theirs].every((all) => all.some((each) => each.name === name));
  const keys = ours.flatMap((one) =>
    theirs.flatMap((other) => {
      const key = relate([one, other]);
      // Beside its namesake, a column meets only those that never agree by chance.
      const isTaken = one.name !== other.name && [one, other].some(hasNamesake) && ![one, other].some(isSure);
      if (!key || isTaken) return [];
      const values = key.values.map((each) => each.map(unifySpelling));
      return isDeepStrictEqual(values, key.values) ? [key] : [key, { ...key, values }];
    }),
  );
  const rank = ({ declared, identifies }: Key): number => 2 * Number(identifies) + Number(declared);
  return keys.sort((a, b) => rank(b) - rank(a));
}

/** A column with one value, such as a run's name, tells no rows apart. */
export function readCandidates({ columns, rows }: TextTable): Column[] {
  return columns
    .map((name) => ({ name, values: rows.map((row) => readValue(row, name)) }))
    .filter(({ name, values }) => {
      const mayBeConstant = rows.length === 1 || [...usualNames.id, ...usualNames.url].includes(name);
      return values.some((value) => value !== (mayBeConstant ? "" : values[0]));
    });
}

/** A batch API gives each answer an `id` of its own, and returns the user's as `custom_id`. */
const isSure = ({ name }: Column): boolean => usualNames.url.includes(name) || name === "custom_id";

/** Each table may have its own measure of this name. */
export const isMeasure = (name: string): boolean =>
  /(?:^|_)(?:rank|count|len|length|score|words|tokens|sentences|chars|latency|parole|frasi)$/.test(name);

/** The key that a column of each side would make, if their names allow one. */
function relate(columns: readonly Column[]): Key | undefined {
  const names = columns.map(({ name }) => name);
  if (names.some(isMeasure)) return undefined;
  const [areKeys, areIndexes] = [names.every(isKeyName), names.every(isIndexName)];
  const key = { columns: names.map((name) => [name]), values: columns.map(({ values }) => values) };
  if (names[0] === names[1] || areIndexes || families.some((family) => names.every((name) => family.includes(name)))) {
    return { ...key, declared: areKeys, identifies: (areKeys && !areIndexes) || names.every(isText) };
  }
  // An id may be a URL or a row's number. An index or `custom_id` that only counts the rows is their position.
  const isPosition = (column: Column, side: number): boolean =>
    isCounter(column.values) && (isIndexName(column.name) || (isSure(column) && !isCounter(key.values[1 - side])));
  if (!areKeys || columns.some(isPosition)) return undefined;
  return { ...key, declared: false, identifies: columns.some(isSure) };
}

export function combineKeys(first: Key, second: Key): Key {
  return {
    ...first,
    columns: first.columns.map((names, side) => [...names, ...second.columns[side]]),
    values: first.values.map((values, side) =>
      values.map((value, at) => value && `${value}\0${second.values[side][at]}`),
    ),
  };
}

function readValue({ values }: TableRow, column: string): string {
  const value = values[column];
  if (value instanceof Date) return String(value.getTime());
  const isPlain = typeof value === "string" || typeof value === "bigint" || Number.isFinite(value);
  return isPlain ? String(value).trim() : "";
}

export const isCounter = (values: readonly string[]): boolean =>
  [0, 1].some((first) => values.every((value, at) => value === String(first + at)));

/** pandas writes 2 as 2.0, Excel reads 002 as 2, and R writes 100000 as 1e+05. */
export function unifyNumber(value: string): string {
  const digits = /^(\d+)(?:[.,]0{1,2})?$/.exec(value)?.[1];
  if (digits) return digits.replace(/^0+(?=\d)/, "");
  if (/^\d(?:\.\d+)?e\+\d+$/i.test(value) && Number.isSafeInteger(Number(value))) return String(Number(value));
  return value;
}

/** Texts differ in their white space, and in whether they were cleaned. */
const unifySpelling = (value: string): string => cleanText(unifyNumber(value)).replace(/\s+/g, " ");

export const nameKey = ({ columns }: Key, side: number): string =>
  columns[side].map((name) => name || "index").join(" and ");

/** As in `the id "3"`. */
export function describeKey(key: Key, side: number, row: TableRow): string {
  const value = key.columns[side].map((column) => readValue(flattenRow(liftKeys(row)), column)).join(", ");
  return `the ${nameKey(key, side).replace(itemColumn, "text")} ${JSON.stringify(value.length > 100 ? `${value.slice(0, 100)}…` : value)}`;
}
