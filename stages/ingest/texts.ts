/** Predictions, references and articles to summarize: a text a line, or a column of a table. An empty text keeps its row. */
import { basename } from "node:path";
import type * as Effect from "effect/Effect";
import { attempt, type Problem } from "../../schemas/errors.ts";
import { type FileRecord, foldName, readCell, toText } from "./cells.ts";
import { findColumn, type Layout, listColumns, type Part, requireColumn, usualNames } from "./columns.ts";
import { countLineBreaks, type Decoding, readWholeText, refuse } from "./decoding.ts";
import { type DataFile, findFormat, isFolder, listDataFiles } from "./files.ts";
import { itemColumn } from "./json.ts";
import { isMlsumTable } from "./mlsum.ts";
import { readRecords } from "./records.ts";

export type TextRole = "prediction" | "reference" | "source";
/** `texts` has several items only for multiple references. */
export type TextRow = { readonly id: string | null; readonly texts: string[] };
export type TextOptions = Decoding & { readonly column?: string; readonly columnFlag?: string };

// One system's output can be scored against another's, so each side falls back on the other's column.
const parts: Record<TextRole, Part[]> = {
  prediction: ["prediction", "target"],
  reference: ["target", "prediction"],
  source: ["source"],
};

const columnFlags: Record<TextRole, string> = {
  prediction: "--prediction-column",
  reference: "--reference-column",
  source: "--column",
};

// A list under a plural name holds several references; under any other name it holds one text's sentences.
const plurals = ["references", "targets", "summaries"];
const numbered = ["reference", "ref", "target", "summary"].flatMap((name) =>
  Array.from({ length: 21 }, (_, number) => [`${name}${number}`, `${name}_${number}`]).flat(),
);

export function readTexts(path: string, role: TextRole, options: TextOptions = {}): Effect.Effect<TextRow[], Problem> {
  return attempt(async () => {
    const lone = { path, name: basename(path), split: null };
    // A system's output may well be called es_test.txt, as MLSum's table is.
    const isTable = async () => findFormat(path) && (!/\.txt$/i.test(path) || (await isMlsumTable(lone, options)));
    if (!(await isFolder(path)) && !(await isTable())) return readLines(lone, options);
    const tables: TextRow[][] = [];
    for (const file of await listDataFiles(path)) tables.push(await readTable(file, role, options));
    return tables.flat();
  });
}

async function readLines(file: DataFile, options: TextOptions): Promise<TextRow[]> {
  if (options.column !== undefined) {
    throw refuse(
      file,
      null,
      "this is read as a text a line, so it has no columns. If it is a table, name it .csv, .tsv or .jsonl.",
    );
  }
  const text = await readWholeText(file, options);
  if (text.includes("\0")) {
    const place = `line ${1 + countLineBreaks(text.split("\0", 1)[0])}`;
    throw refuse(file, place, "there is a NUL character, so this is not UTF-8 text. Save the file as UTF-8.");
  }
  const lines = text === "" ? [] : text.replace(/\n$/, "").split("\n");
  return lines.map((line) => ({ id: null, texts: [line.trim().normalize("NFC")] }));
}

async function readTable(
  file: DataFile,
  role: TextRole,
  { column, columnFlag, ...decoding }: TextOptions,
): Promise<TextRow[]> {
  const usual = [...parts[role].flatMap((part) => usualNames[part]), ...plurals, ...numbered, ...usualNames.source];
  const wanted = [...(column === undefined ? usual : [foldName(column)]), ...usualNames.id];
  const rows: TextRow[] = [];
  let chosen: { id?: string; texts: string[] } | undefined;
  for await (const records of readRecords(file, { ...decoding, wanted })) {
    const layout: Layout = { file, found: listColumns(records), nameFlag: () => columnFlag ?? `${columnFlags[role]} ` };
    chosen ??= { id: findColumn(layout, "id"), texts: chooseColumns(layout, role, column) };
    for (const record of records) {
      rows.push({ id: readCell(file, record, chosen.id) || null, texts: readRow(file, record, role, chosen.texts) });
    }
  }
  return rows;
}

function chooseColumns(layout: Layout, role: TextRole, given?: string): string[] {
  const { found } = layout;
  if (given !== undefined) return [requireColumn(layout, parts[role][0], given)];
  if (found.length === 1 && found[0] === itemColumn) return [itemColumn];
  const several = found.filter((name) => plurals.includes(name) || numbered.includes(name));
  if (role === "reference" && several.length > 0) {
    // "reference" and "reference_2" belong together.
    return found.filter((name) => several.some((other) => other === name || other.replace(/_?\d+$/, "") === name));
  }
  // A table of outputs with one column of text may well call it "text".
  const tried: Part[] =
    role === "source"
      ? parts[role]
      : [...parts[role], ...(found.includes("text") && found.length <= 2 ? ["source" as const] : [])];
  return [requireColumn(layout, tried.find((part) => findColumn(layout, part)) ?? tried[0])];
}

function readRow(file: DataFile, record: FileRecord, role: TextRole, columns: readonly string[]): string[] {
  const texts = columns.flatMap((column) => {
    const value = record.values[column];
    const items = role === "reference" && plurals.includes(column) && Array.isArray(value) ? value : [value];
    return items.map((item) => toText(file, record.place, column, item).normalize("NFC"));
  });
  const filled = texts.filter(Boolean);
  return filled.length > 0 ? filled : [""];
}
