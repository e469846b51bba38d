/** MLSum's own conventions: the table that its rebuild script writes, and its day-first dates. */
import { plural } from "../../text/plural.ts";
import type { FileRecord } from "./cells.ts";
import { type Decoding, readText, refuse } from "./decoding.ts";
import type { DataFile } from "./files.ts";

const columns = ["url", "date", "text", "summary", "title", "topic"];

export const hasMlsumColumns = (found: readonly string[]): boolean =>
  found.length === columns.length && columns.every((name) => found.includes(name));

/** Whether a file opens as that table does: with a URL and a date, and no header. */
export async function isMlsumTable(file: DataFile, decoding: Decoding): Promise<boolean> {
  for await (const text of readText(file, decoding)) return /^\s*https?:\/\/\S+\t\d[\d/.-]{5,9}\t/.test(text);
  return false;
}

/** The script quotes nothing, so a text keeps its quotation marks. Excel and pandas wrap such a text and double them. */
const unquote = (cell: string): string =>
  cell.includes('""') && /^".*"$/s.test(cell) && !cell.slice(1, -1).replaceAll('""', "").includes('"')
    ? cell.slice(1, -1).replaceAll('""', '"')
    : cell;

export async function* readMlsumTable(file: DataFile, decoding: Decoding): AsyncGenerator<FileRecord[]> {
  let count = 0;
  const toRecords = (line: string): FileRecord[] => {
    const place = `line ${++count}`;
    if (line.trim() === "") return [];
    const cells = line.trimEnd().split("\t").map(unquote);
    if (cells.length !== columns.length) {
      const expected = `MLSum's has ${columns.length} (${columns.join(", ")}) between tabs`;
      throw refuse(
        file,
        place,
        `the row has ${plural(cells.length, "cell")}, but ${expected}. Complete or remove the row.`,
      );
    }
    return [{ place, values: Object.fromEntries(columns.map((name, at) => [name, cells[at]])) }];
  };
  let rest = "";
  for await (const text of readText(file, decoding)) {
    const lines = (rest + text).split("\n");
    rest = lines.pop() as string;
    yield lines.flatMap(toRecords);
  }
  yield toRecords(rest);
}
