/** What a table of summaries holds beside them: their ids, their articles, and people's ratings. */
import { InputError } from "../../schemas/errors.ts";
import { foldName, readCell } from "../cells.ts";
import { quote, usualNames } from "../columns.ts";
import { refuse } from "../decoding.ts";
import { readColumns } from "../texts.ts";
import type { Side } from "./keys.ts";

/** Two tables whose rows stand in the same order: the references, and then their predictions. */
export type PairedTables = readonly [references: Side, predictions: Side];

/** A pair without an id of its own goes by its row's number. */
export function readIds(tables: PairedTables): string[] {
  const lists = tables.map(({ columns, rows }) => {
    const column = usualNames.id.find((name) => columns.includes(name));
    return rows.map((row) => readCell(row.file, row, column));
  });
  return (
    lists.find((ids) => ids.every(Boolean) && new Set(ids).size === ids.length) ?? lists[0].map((_, at) => `${at + 1}`)
  );
}

/** As in a dataset, "source" beside another column of articles is the newspaper's name, unless "target" goes with it. */
function findArticles({ columns, scored }: Side): string | undefined {
  const found = usualNames.source.filter((name) => columns.includes(name) && !scored.includes(name));
  const left = found.length > 1 && !columns.includes("target") ? found.filter((name) => name !== "source") : found;
  return left.length === 1 ? left[0] : undefined;
}

function refuseColumn(name: string, tables: readonly Side[], flag: string): InputError {
  const files = [...new Set(tables.map(({ file }) => file.name))].join(" or ");
  const columns = quote([...new Set(tables.flatMap(({ columns }) => columns))]);
  return new InputError({ message: `${flag} names "${name}", which is no column of ${files}. There are ${columns}.` });
}

/** Undefined if the table has no column of articles. */
export function readArticles(table: Side, named: string | undefined): string[] | undefined {
  const column = named === undefined ? findArticles(table) : foldName(named);
  if (column === undefined) return undefined;
  if (!table.columns.includes(column)) throw refuseColumn(column, [table], "--source-column");
  return readColumns(table, "source", [column]).map(([text]) => text);
}

/** A decimal comma is read as a point, unless it could be a separator of thousands. NaN for what is no number. */
export function parseRating(cell: string): number {
  if (!/^[+-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(cell) || /^[+-]?[1-9]\d{0,2},\d{3}$/.test(cell))
    return Number.NaN;
  return Number(cell.replace(",", "."));
}

/** A rating is of a prediction, so that table's column comes first. An empty cell is null, and true and false are 1 and 0. */
export function readRatings(tables: PairedTables, name: string): (number | null)[] {
  const column = foldName(name);
  const table = tables.findLast(({ columns }) => columns.includes(column));
  if (!table) throw refuseColumn(name, tables, "--ratings");
  const ratings = table.rows.map((row) => {
    // A list has each rater's own.
    const cells = readCell(row.file, row, column).split("\n").filter(Boolean);
    const values = cells.map((cell) => (/^(true|false)$/i.test(cell) ? Number(/^t/i.test(cell)) : parseRating(cell)));
    const bad = cells[values.findIndex((value) => !Number.isFinite(value))];
    if (bad !== undefined)
      throw refuse(row.file, row.place, `"${name}" is "${bad.slice(0, 40)}". Give a number, or leave it empty.`);
    return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : null;
  });
  if (new Set(ratings.filter((rating) => rating !== null)).size > 1) return ratings;
  throw refuse(table.file, null, `"${name}" has no two different ratings, so nothing can correlate with it.`);
}
