/** Users' rows as pairs. Every row comes out, kept or rejected, with an id that depends on no path or format. */
import { hash } from "node:crypto";
import { InputError } from "../schemas/errors.ts";
import type { Pair, Rejected, SplitName } from "../schemas/pair.ts";
import { cleanText, stripControls, stripEscapes } from "../text/cleaning.ts";
import { detectLanguage } from "../text/language.ts";
import { type FileRecord, foldName, readCell } from "./cells.ts";
import { type Field, findColumn, type Layout, listColumns, requireColumn, usualNames } from "./columns.ts";
import { type DateOrder, parseDate } from "./dates.ts";
import { refuse } from "./decoding.ts";
import { type DataFile, type Piece, parseLooseSplit } from "./files.ts";
import { addAddress } from "./forgotten.ts";
import type { Format, ReadOptions } from "./format.ts";
import { readLanguage } from "./languages.ts";
import { limits } from "./limits.ts";
import { cutFile } from "./pieces.ts";
import { hasMlsumColumns } from "./readers/mlsum.ts";
import { readRecords } from "./records.ts";
import { type Marks, readMarks, refuseSplit, type SplitSurvey, splitColumns, startSurvey } from "./split-columns.ts";

type PairField = Exclude<Field, "prediction">;
type Columns = { readonly [field in PairField]?: string };

export type PairSettings = {
  /** The dataset's name, for the settings that messages suggest. */
  readonly name?: string;
  readonly columns?: Columns;
  readonly encoding?: string;
  readonly quoted?: boolean;
  readonly language?: Pair["language"];
  readonly clean: boolean;
  readonly dateOrder?: DateOrder;
  readonly minTargetWords?: number;
  readonly formats?: readonly Format[];
  /** The dataset has several files, so a row's place names its own. */
  readonly namesFiles?: boolean;
};

/** One of its marks becomes its split, once the whole file has shown which. */
export type MarkedPair = Pair & { marks?: Marks };

export type PairBatch = {
  readonly rows: (MarkedPair | Rejected)[];
  readonly survey: SplitSurvey;
  /** How many of the pairs have a null date because theirs was unreadable or ambiguous. */
  unreadDates: number;
  /** The first of those, with its place. */
  unreadDateExample: string | null;
};

const details = ["id", "url", "title", "date", "topic", "split"] as const;

/** How the settings that messages suggest begin. */
export const settingsFlag = (dataset = "NAME"): string => `--set datasets.${dataset}`;

/** A file or a piece of one, with the columns that the file's first rows have shown. */
export type Portion = { readonly piece?: Piece; readonly columns?: Columns };

function listOptions({ name, columns: given = {}, encoding, quoted, formats }: PairSettings): ReadOptions {
  const flag = settingsFlag(name);
  const wanted = (["source", "target", ...details] as const).flatMap((field) =>
    given[field] === undefined ? usualNames[field] : [foldName(given[field])],
  );
  return {
    encoding,
    encodingFlag: `${flag}.encoding=`,
    quoted,
    quotedFlag: `${flag}.quoted=`,
    wanted: [...wanted, "language", ...splitColumns],
    formats,
  };
}

async function* readColumns(file: DataFile, settings: PairSettings, { piece, columns = {} }: Portion) {
  const nameFlag = (field: Field): string => `${settingsFlag(settings.name)}.columns.${field}=`;
  for await (const records of readRecords({ ...file, piece }, listOptions(settings))) {
    const layout: Layout = { file, found: listColumns(records), nameFlag };
    columns = completeColumns(columns, layout, settings.columns ?? {});
    yield { records, layout, columns };
  }
}

/** The portions, of about `pieceBytes` where its format allows, in which a file can be read. */
export async function sharePairs(file: DataFile, settings: PairSettings, pieceBytes: number): Promise<Portion[]> {
  const pieces = await cutFile(file, listOptions(settings), pieceBytes);
  if (pieces.length > 1)
    for await (const { columns } of readColumns(file, settings, {})) return pieces.map((piece) => ({ piece, columns }));
  return [{}];
}

export async function* readPairs(
  file: DataFile,
  settings: PairSettings,
  portion: Portion = {},
): AsyncGenerator<PairBatch> {
  const readRecord = createPairReader(settings);
  for await (const { records, layout, columns } of readColumns(file, settings, portion)) {
    const batch: PairBatch = { rows: [], survey: startSurvey(), unreadDates: 0, unreadDateExample: null };
    batch.survey.hasSplitColumn = columns.split !== undefined;
    const isFree = (name: string): boolean => layout.found.includes(name) && !Object.values(columns).includes(name);
    const surveyed = file.split || batch.survey.hasSplitColumn ? [] : splitColumns.filter(isFree);
    for (const record of records) {
      const row = readRecord(batch, layout, columns, record);
      const marks = readMarks(batch.survey, surveyed, record);
      batch.rows.push(marks ? { ...row, marks } : row);
    }
    yield batch;
  }
}

export function refuseEmpty(files: readonly DataFile[]): InputError {
  const subject = files.length === 1 ? `${files[0].name} has` : "The dataset's files have";
  return new InputError({
    message: `${subject} no rows. Give a table with a header, and an article and its summary a row.`,
  });
}

/** JSON rows may leave out a key, so a detail's column can first appear in any batch. */
function completeColumns(known: Columns, layout: Layout, given: Columns): Columns {
  const source = known.source ?? requireColumn(layout, "source", given.source);
  const target = known.target ?? requireColumn(layout, "target", given.target);
  const columns: { [field in PairField]?: string } = { source, target };
  for (const field of details) {
    const column = known[field] ?? findColumn(layout, field, given[field]);
    // Where the user made the title the target, it is not a detail as well.
    if (given[field] !== undefined || (column !== source && column !== target)) columns[field] = column;
  }
  return columns;
}

function createPairReader(
  settings: PairSettings,
): (batch: PairBatch, layout: Layout, columns: Columns, record: FileRecord) => Pair | Rejected {
  const tidy = settings.clean ? cleanText : stripEscapes;

  return (batch, layout, columns, record) => {
    const { file } = layout;
    const read = (field: PairField): string => readCell(file, record, columns[field]);
    const place = settings.namesFiles ? `${file.name}, ${record.place}` : record.place;
    if (!((columns.source as string) in record.values || (columns.target as string) in record.values)) {
      throw refuse(
        file,
        record.place,
        `the row has neither "${columns.source}" nor "${columns.target}". Fix or remove it.`,
      );
    }

    const readText = (field: "source" | "target"): string => {
      const text = read(field);
      if (text.length <= limits[field]) return tidy(text);
      const most = `${limits[field].toLocaleString("en")} characters`;
      throw refuse(file, record.place, `"${columns[field]}" has over ${most}. Shorten or remove that row.`);
    };
    const source = readText("source");
    const target = readText("target");
    const url = read("url");
    const id = read("id") || url || hash("sha256", `${source}\0${target}`).slice(0, 20);
    const short = settings.minTargetWords && target.split(/\s+/).length < settings.minTargetWords && "short target";
    const reason = !source ? "empty source" : !target ? "empty target" : short;
    if (reason) return { id, reason, detail: url && url !== id ? addAddress(place, url) : place, source, target };
    const written = read("date");
    const date = written
      ? parseDate(written, settings.dateOrder ?? (hasMlsumColumns(layout.found) ? "dmy" : undefined))
      : null;
    if (written && !date) {
      batch.unreadDates++;
      batch.unreadDateExample ??= `"${written.slice(0, 40)}" (${place})`;
    }
    return {
      id,
      source,
      target,
      language: settings.language ?? readLanguage(record.values) ?? detectLanguage(source),
      url: url || null,
      title: tidy(read("title")) || null,
      date,
      topic: stripControls(read("topic")).trim() || null,
      split: file.split ?? readSplit(layout, record, read("split")),
      extractor: null,
    };
  };
}

function readSplit({ file }: Layout, record: FileRecord, word: string): SplitName | null {
  const split = parseLooseSplit(word);
  if (split || word === "") return split;
  throw refuseSplit(file, record.place, "the split", word);
}
