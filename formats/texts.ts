/** Predictions, references and articles to summarize: a text a line, or a column of a table. An empty text keeps its row. */
import { basename } from "node:path";
import type * as Effect from "effect/Effect";
import { attempt, type InputError, type Problem } from "../schemas/errors.ts";
import { stripEscapes } from "../text/cleaning.ts";
import { findFormat } from "./catalogue.ts";
import { type FileRecord, foldName, itemColumn, readCell, toText } from "./cells.ts";
import {
  type Field,
  findColumn,
  isKeyName,
  type Layout,
  listColumns,
  quote,
  requireColumn,
  usualNames,
} from "./columns.ts";
import { countLineBreaks, readWholeText, refuse } from "./decoding.ts";
import { type DataFile, isFolder } from "./files.ts";
import { listDataFiles } from "./folders.ts";
import { matchesName, type ReadOptions } from "./format.ts";
import { limits } from "./limits.ts";
import { isMlsumTable } from "./readers/mlsum.ts";
import { readRecords } from "./records.ts";
import { areAlternatives, unwrap } from "./wrappers.ts";

export type TextRole = "prediction" | "reference" | "source";
/** `texts` has several items only for multiple references. */
export type TextRow = { readonly id: string | null; readonly texts: string[] };
export type TextOptions = Pick<ReadOptions, "encoding" | "encodingFlag" | "formats"> & {
  readonly column?: string;
  readonly columnFlag?: string;
};

export type TableRow = FileRecord & { readonly file: DataFile };
/** All of a file or folder. A text a line is a table whose only column is `itemColumn`. */
export interface TextTable {
  readonly file: DataFile;
  readonly columns: readonly string[];
  readonly rows: readonly TableRow[];
}

// One system's output can be scored against another's, so each side falls back on the other's column.
const fields: Record<TextRole, Field[]> = {
  prediction: ["prediction", "target"],
  reference: ["target", "prediction"],
  source: ["source"],
};

const columnFlags: Record<TextRole, string> = {
  prediction: "--prediction-column ",
  reference: "--reference-column ",
  source: "--column ",
};

// A list under a plural name holds several references; under any other name it holds one text's sentences.
const plurals = ["references", "targets", "summaries"];
const numbered = ["reference", "ref", "target", "summary"].flatMap((name) =>
  Array.from({ length: 21 }, (_, number) => [`${name}${number}`, `${name}_${number}`]).flat(),
);
const usual = [...Object.values(usualNames).flat(), ...plurals, ...numbered];
/** What a table says about its texts, as `export` and `show` write it. */
const labels = ["language", "lang", "model", "system", "dataset", "extractor", "exact"];

export function readTexts(path: string, role: TextRole, options: TextOptions = {}): Effect.Effect<TextRow[], Problem> {
  return attempt(async () => {
    const table = await readTextTable(path, role, options);
    const id = usualNames.id.find((name) => table.columns.includes(name));
    const texts = readColumns(table, role, chooseColumns(table, role, options));
    return table.rows.map((row, at) => ({ id: readCell(row.file, row, id) || null, texts: texts[at] }));
  });
}

export async function readTextTable(path: string, role: TextRole, options: TextOptions): Promise<TextTable> {
  const file = { path, name: basename(path), split: null };
  // A system's output may well be called es_test.txt, as MLSum's table is.
  const isTable = async () => findFormat(path) && (!/\.txt$/i.test(path) || (await isMlsumTable(file, options)));
  const isOwn = options.formats?.some((format) => matchesName(format, path));
  if ((await isFolder(path)) || isOwn || (await isTable()))
    return { ...(await readTables(await listDataFiles(path, options.formats), role, options)), file };
  return { file, columns: [itemColumn], rows: await readLines(file, options) };
}

/** Several files' rows as one table, which messages call by the first file's name. */
export async function readTables(files: readonly DataFile[], role: TextRole, options: TextOptions): Promise<TextTable> {
  const named = [...fields[role], "source" as const, "id" as const].flatMap((field) => usualNames[field]);
  const wanted = [
    ...named,
    ...plurals,
    ...numbered,
    ...(options.column === undefined ? [] : [foldName(options.column)]),
  ];
  const batches: TableRow[][] = [];
  for (const file of files) {
    // These formats read only the wanted columns, and any column may be a key or a rival of the predictions.
    const whole = role !== "source" && findFormat(file.name)?.isColumnar;
    for await (const records of readRecords(file, { ...options, wanted: whole ? undefined : wanted })) {
      batches.push(records.map((record) => ({ ...record, file })));
    }
  }
  const rows = batches.flat();
  return { file: files[0], columns: listColumns(rows), rows };
}

async function readLines(file: DataFile, options: TextOptions): Promise<TableRow[]> {
  const rename = "If it is a table, name it .csv, .tsv or .jsonl.";
  if (options.column !== undefined)
    throw refuse(file, null, `this is read as a text a line, so it has no columns. ${rename}`);
  const text = await readWholeText(file, { ...options, isByLine: true });
  if (text.includes("\0")) {
    const place = `line ${1 + countLineBreaks(text.split("\0", 1)[0])}`;
    throw refuse(file, place, "there is a NUL character, so this is not UTF-8 text. Save the file as UTF-8.");
  }
  const lines = text === "" ? [] : text.replace(/\n$/, "").split("\n");
  if (lines.length > 0 && isTableOpening(lines[0])) {
    throw refuse(file, "line 1", `this would be read as a text, but looks like JSON or a header. ${rename}`);
  }
  return lines.map((line, at) => ({ file, place: `line ${at + 1}`, values: { [itemColumn]: line } }));
}

function isTableOpening(line: string): boolean {
  const cells = line.split(/[,;\t]/).map(foldName);
  return /^\[?\s*\{\s*"\w+"\s*:/.test(line) || (cells.length > 1 && cells.every((cell) => usual.includes(cell)));
}

/** The columns of a role's texts. One under another role's name is taken only where no other could be meant. */
export function chooseColumns(
  table: TextTable,
  role: TextRole,
  options: TextOptions,
  known: readonly string[] = [],
): string[] {
  const { file, columns: found, rows } = table;
  if (rows.length === 0) return [];
  const flag = options.columnFlag ?? columnFlags[role];
  const layout: Layout = { file, found, nameFlag: () => flag };
  const [own, ...others] = fields[role];
  if (options.column !== undefined) return [requireColumn(layout, own, options.column)];
  if (found.length === 1 && found[0] === itemColumn) return [itemColumn];
  const several = found.filter((name) => plurals.includes(name) || numbered.includes(name));
  if (role === "reference" && several.length > 0) {
    // "reference" and "reference_2" belong together.
    const chosen = found.filter((name) => several.some((other) => other === name || dropNumber(other) === name));
    const rivals = findRivalReferences(found, chosen);
    if (rivals.length > 0) throw refuseReferences(file, rivals, "may not all be references", flag);
    return chosen;
  }
  // A table of outputs with one column of text may well call it "text".
  const isBare =
    role !== "source" && found.includes("text") && found.every((name) => name === "text" || isKeyName(name));
  const borrowed = isBare ? ["text"] : found.filter((name) => others.some((field) => usualNames[field].includes(name)));
  if (findColumn(layout, own) || borrowed.length === 0) return [requireColumn(layout, own)];

  const isKnown = (name: string): boolean =>
    isKeyName(name) || [...labels, ...known].includes(name) || (usual.includes(name) && !several.includes(name));
  const rivals = found.filter((name) => !isKnown(name) && rows.some((row) => holdsWords(row.values[name])));
  const candidates = [...borrowed, ...rivals];
  if (candidates.length === 1) return candidates;
  throw refuse(file, null, `${quote(candidates)} could each be the ${role}. Name the right one with ${flag}COLUMN.`);
}

const dropNumber = (name: string): string => name.replace(/_?\d+$/, "");

/**
 * Unlike "reference_1", "summary_1" may be a system's. It is in doubt beside a column that is named otherwise, and
 * beside "summary", since a join names a second such column so.
 */
function findRivalReferences(found: readonly string[], chosen: readonly string[]): string[] {
  const doubtful = chosen.filter((name) => /^summary_?\d+$/.test(name));
  const isJoined = chosen.some((name) => /^(summary|target)_?[01]$/.test(name) && chosen.includes(dropNumber(name)));
  const all = found.filter((name) => chosen.includes(name) || usualNames.target.includes(name));
  return isJoined || (doubtful.length > 0 && all.some((name) => dropNumber(name) !== "summary")) ? all : [];
}

export function refuseReferences(file: DataFile, columns: readonly string[], cause: string, flag: string): InputError {
  const remedy = `Name the reference with ${flag}COLUMN, or if there are several call them reference_1, reference_2 and so on.`;
  return refuse(file, null, `${quote(columns)} ${cause}. ${remedy}`);
}

/** A list is joined as one summary's sentences, so one that may hold several summaries is refused. */
function checkLists(rows: readonly TableRow[], role: TextRole, column: string): void {
  if (role === "source" || column === "highlights" || (role === "reference" && plurals.includes(column))) return;
  const lists = rows.flatMap((row) => {
    const value = unwrap(row.values[column]);
    const items = Array.isArray(value) ? value.map((item) => toText(row.file, row.place, column, item)) : [];
    return items.filter(Boolean).length > 1 ? [{ row, items: items.filter(Boolean) }] : [];
  });
  const isInDoubt = role === "reference" && column === "reference";
  if (lists.length === 0 || !(isInDoubt || areAlternatives(lists.map(({ items }) => items)))) return;
  const [several, remedy] =
    role === "reference" ? ["references", 'name the column "references"'] : ["candidates", "keep one on each row"];
  const cause = `the list${column === itemColumn ? "" : ` under "${column}"`} could be several ${several} or the sentences of one`;
  const { file, place } = lists[0].row;
  throw refuse(file, place, `${cause}. For ${several}, ${remedy}. For sentences, join them with line breaks.`);
}

const holdsWords = (value: unknown): boolean =>
  Array.isArray(value) ? value.some(holdsWords) : typeof value === "string" && /\p{L}/u.test(value);

/** Each row's texts. There is always one, if only an empty one. */
export function readColumns({ rows }: TextTable, role: TextRole, columns: readonly string[]): string[][] {
  for (const [file, own] of Map.groupBy(rows, (row) => row.file)) {
    if (own.some(({ values }) => columns.some((column) => column in values))) continue;
    throw refuse(
      file,
      null,
      `there is no column "${columns[0]}", as in the other files. Give them all the same columns.`,
    );
  }
  for (const column of columns) checkLists(rows, role, column);
  return rows.map(({ file, place, values }) => {
    const texts = columns.flatMap((column) => {
      const value = role === "source" ? values[column] : unwrap(values[column]);
      const items = role === "reference" && plurals.includes(column) && Array.isArray(value) ? value : [value];
      return items.map((item) => {
        const text = toText(file, place, column, item);
        if (text.length <= limits.source) return stripEscapes(text).trim().normalize("NFC");
        const most = `${limits.source.toLocaleString("en")} characters`;
        throw refuse(file, place, `a text has over ${most}. Shorten or remove that row.`);
      });
    });
    const filled = texts.filter(Boolean);
    return filled.length > 0 ? filled : [""];
  });
}
