/** CSV and TSV as spreadsheets, pandas and people write them. A row whose cells cannot be told apart is refused. */

import type { Options } from "csv-parse";
import { plural } from "../../text/plural.ts";
import { type FileRecord, foldHeader, foldName, scoreHeader } from "../cells.ts";
import { parseCell, unquote } from "../csv-cells.ts";
import { countLineBreaks, type Decoding, readText, refuse } from "../decoding.ts";
import type { DataFile } from "../files.ts";
import { limits } from "../limits.ts";
import { isQuoted, type Quoting } from "./tsv.ts";

type Header = { readonly line: number; readonly offset: number; readonly delimiter: string; readonly cells: string[] };

export const csvDelimiters = [",", ";", "\t", "|"];

const headerLines = 30;
const strayQuote = "a quote is not closed, or stands alone in a quoted cell";
const quoteRemedy = 'Put the cell in double quotes, and double each quote inside it ("").';

type CsvOptions = Decoding & Quoting & { readonly wanted?: readonly string[] };

async function readOpening(chunks: AsyncIterator<string>): Promise<string> {
  let opening = "";
  while (opening.length < 2 ** 16) {
    const next = await chunks.next();
    if (next.done) break;
    opening += next.value;
  }
  return opening;
}

export async function readHeader(
  file: DataFile,
  options: CsvOptions,
  delimiters: readonly string[],
): Promise<Header | undefined> {
  await using chunks = readText(file, options);
  return await findHeader(await readOpening(chunks), delimiters, options.wanted);
}

export async function* readCsv(
  file: DataFile,
  options: CsvOptions,
  delimiters: readonly string[],
): AsyncGenerator<FileRecord[]> {
  const later = file.piece?.start ? file.piece : undefined;
  await using chunks = readText(later ? { ...file, piece: undefined } : file, options);
  const opening = await readOpening(chunks);
  const header = await findHeader(opening, delimiters, options.wanted);
  if (!header) return;

  const quoted = header.delimiter !== "\t" || (await isQuoted(file, header, options));
  const dialect = { delimiter: header.delimiter, quoted, toRecord: createRowReader(file, header, options.wanted) };
  const rows = parseRows(file, dialect, header.line, opening.slice(header.offset), chunks);
  if (!later) return yield* rows;
  // The file's first row shows how many cells a row may have.
  for await (const records of rows) if (records.length > 0) break;
  yield* parseRows(file, dialect, later.first - 1, "", readText(file, options));
}

interface Dialect {
  readonly delimiter: string;
  readonly quoted: boolean;
  readonly toRecord: ReturnType<typeof createRowReader>;
}

/** The text is `opening` and then `chunks`, and has `linesBefore` before it in its file. */
async function* parseRows(
  file: DataFile,
  { delimiter, quoted, toRecord }: Dialect,
  linesBefore: number,
  opening: string,
  chunks: AsyncIterable<string>,
): AsyncGenerator<FileRecord[]> {
  const { CsvError, parse } = await import("csv-parse");
  const records: FileRecord[] = [];
  let lastLine = linesBefore;
  let blanks = 0;
  const nameNextLine = (): string => `line ${lastLine + 1 + parser.info.empty_lines - blanks}`;
  const parser = parse({
    ...chooseOptions(delimiter),
    quote: quoted,
    raw: true,
    on_record: (found: unknown, { lines, empty_lines }) => {
      const { record: cells, raw } = found as { record: string[]; raw: string };
      const record = toRecord(quoted ? cells : cells.map(unquote), raw, nameNextLine());
      if (record) records.push(record);
      [lastLine, blanks] = [linesBefore + lines, empty_lines];
      return null;
    },
  }).on("error", () => {});

  /** Parses more text or, given none, what is left. */
  async function feed(text?: string): Promise<FileRecord[]> {
    const error = await new Promise((done) => (text === undefined ? parser.end(done) : parser.write(text, done)));
    if (!error) return records.splice(0);
    if (!(error instanceof CsvError)) throw error;
    const causes: Record<string, string> = {
      CSV_QUOTE_NOT_CLOSED: "a quote is never closed",
      CSV_MAX_RECORD_SIZE: "the row is over 64 MB, as when a quote is never closed",
    };
    const cause = causes[error.code] ?? strayQuote;
    throw refuse(file, nameNextLine(), `${cause}. ${quoteRemedy}`);
  }
  yield await feed(opening);
  for await (const text of chunks) yield await feed(text);
  yield await feed();
}

function chooseOptions(delimiter: string): Options {
  return {
    delimiter,
    record_delimiter: "\n",
    trim: delimiter !== "\t",
    relax_quotes: true,
    relax_column_count: true,
    skip_empty_lines: true,
    max_record_size: limits.row,
  };
}

/** The early line that names the most wanted columns, under any delimiter; failing that, the first of several cells. */
async function findHeader(
  opening: string,
  usual: readonly string[],
  wanted: readonly string[] = [],
): Promise<Header | undefined> {
  const { parse } = await import("csv-parse/sync");
  const declared = /^"?sep=(.)"?[,;\t]*\n/i.exec(opening)?.[1];
  const delimiters = declared ? [declared] : usual;
  let best: Header | undefined;
  let bestScore = 0;
  let offset = 0;
  for (const [index, text] of opening.split("\n", headerLines).entries()) {
    offset += text.length + 1;
    if (declared && index === 0) continue;
    let widest = 0;
    for (const delimiter of delimiters) {
      const [cells = []] = parse(text, { ...chooseOptions(delimiter), skip_records_with_error: true });
      const score = scoreHeader(cells, wanted);
      if (score > bestScore || (score === bestScore && best?.line === index + 1 && cells.length > widest)) {
        [best, bestScore, widest] = [{ line: index + 1, offset, delimiter, cells }, score, cells.length];
      }
    }
  }
  return best;
}

function createRowReader(
  file: DataFile,
  header: Header,
  wanted?: readonly string[],
): (cells: string[], raw: string, place: string) => FileRecord | undefined {
  const names = foldHeader(file, `line ${header.line}`, header.cells, wanted);
  const named = names.findLastIndex(Boolean) + 1;
  const mark = RegExp.escape(header.delimiter);
  const cell = `(?: *"[^"]*(?:""[^"]*)*" *|(?! *")[^${mark}\\n]*)`;
  const wellQuoted = new RegExp(`^\\s*?${cell}(?:${mark}${cell})*\\n?$`);
  let width: number | undefined;

  return (cells, raw, place) => {
    // In a table of one column, "" is an empty value and not a blank row.
    if (names.length > 1 && cells.every((text) => text.trim() === "")) return undefined;
    // Files that were joined repeat their header.
    if (
      named > 1 &&
      names.every(
        (name, at) => (cells[at] ?? "").length < 200 && foldName(cells[at] ?? "").replaceAll('"', "") === name,
      )
    )
      return undefined;
    // The parser takes a badly quoted cell as plain text. That is right only for a line of a TSV, which need not quote.
    const plain = header.delimiter === "\t" && countLineBreaks(raw.trim()) === 0;
    if (!plain && cells.some((text) => text.startsWith('"')) && !wellQuoted.test(raw)) {
      throw refuse(file, place, `${strayQuote}. ${quoteRemedy}`);
    }
    // Some programs end every row with a delimiter. One longer row among others has a stray one.
    width ??= Math.max(cells.length, names.length);
    const stray = cells.length > width || cells.slice(names.length).some((text) => text.trim() !== "");
    if (stray || cells.length < named) {
      throw refuse(
        file,
        place,
        `the row has ${plural(cells.length, "cell")}, but the header on line ${header.line} has ${names.length}. ` +
          `Complete or remove the row; if a text holds ${JSON.stringify(header.delimiter)} or a line break, put it in double quotes.`,
      );
    }
    const values: Record<string, unknown> = {};
    // pandas and R leave their index, the first column, without a name.
    for (const [at, name] of names.entries()) if (name || at === 0) values[name] = parseCell(cells[at]);
    return { place, values };
  };
}
