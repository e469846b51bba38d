/** What a table's names and cells mean, in any format. */
import { isObjectKeyword } from "effect/Predicate";
import { refuse, unifyLineBreaks } from "./decoding.ts";
import type { DataFile } from "./files.ts";

/** One row of a user's file. Its keys are folded column names. */
export type FileRecord = { readonly place: string; readonly values: Record<string, unknown> };

/** The column that holds the items of a plain list of texts. */
export const itemColumn = "(item)";

/** "Article Text ", "article-text" and "article_text" name the same column. */
export const foldName = (name: string): string =>
  name
    .trim()
    .normalize("NFC")
    .toLowerCase()
    .replace(/[\s-]+/g, "_");

/** How much a row looks like the header. A title has one cell; beyond that width tells nothing, since prose has commas. */
export function scoreHeader(cells: readonly string[], wanted: readonly string[] = []): number {
  const names = new Set(cells.map(foldName).filter(Boolean));
  const known = new Set(wanted.filter((name) => names.has(name))).size;
  return known > 0 ? 2 + known : Math.min(names.size, 2);
}

/** Folds a header, and refuses one in which a column that matters stands twice. */
export function foldHeader(
  file: DataFile,
  place: string | null,
  names: readonly string[],
  wanted?: readonly string[],
): string[] {
  const folded = names.map(foldName);
  const twice = folded.find((name, at) => name && folded.indexOf(name) < at && (wanted?.includes(name) ?? true));
  if (twice) throw refuse(file, place, `two columns are named "${twice}". Rename or remove one.`);
  return folded;
}

/** A cell as trimmed text: a null is empty, and a list of sentences has one a line. */
export function readCell(file: DataFile, record: FileRecord, column: string | undefined): string {
  return column === undefined ? "" : toText(file, record.place, column, record.values[column]);
}

export function toText(file: DataFile, place: string, column: string, value: unknown): string {
  if (typeof value === "string") return unifyLineBreaks(value).trim().toWellFormed();
  if (value === null || value === undefined || Number.isNaN(value)) return "";
  if (value instanceof Date) return value.toJSON() ?? "";
  if (typeof value !== "object") return String(value);
  if (!Array.isArray(value)) {
    throw refuse(file, place, `the column "${column}" holds an object where text should be. Name a column of text.`);
  }
  // A sentence may itself be a list of words.
  const lines = value.map((item) =>
    toText(file, place, column, item).replaceAll("\n", Array.isArray(item) ? " " : "\n"),
  );
  return lines.filter(Boolean).join("\n");
}

/** Every string in a row, an answer or any other JSON. */
export function listStrings(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return isObjectKeyword(value) && !ArrayBuffer.isView(value) ? Object.values(value).flatMap(listStrings) : [];
}
