/** Cuts a large JSON Lines, CSV or Parquet file into pieces that can be read apart. Any other file is one piece. */
import { stat } from "node:fs/promises";
import { listRowGroups } from "../artifacts/parquet/reader.ts";
import { breathe, OpenFile } from "../artifacts/reading.ts";
import { chooseFormat } from "./catalogue.ts";
import { createDecoder } from "./decoding.ts";
import type { DataFile, Piece } from "./files.ts";
import { openFile, type ReadOptions } from "./format.ts";
import { csvDelimiters, readHeader } from "./readers/csv.ts";

const [lineFeed, carriageReturn, opening, closing, quote] = Buffer.from('\n\r{}"');

/**
 * Shown each chunk of a file in turn, it gives a test of whether a row surely ends at a line feed. That is called for
 * each line feed in order, with the number of its line, and last for the chunk's length.
 */
type RowEnds = (chunk: Buffer) => (at: number, line: number) => boolean;

/** A line may end inside an object, but never between a closing brace and an opening one. */
function findJsonEnds(): RowEnds {
  let isOfObjects: boolean | undefined;
  return (chunk) => {
    isOfObjects ??= /^\s*\{/.test(chunk.toString("utf8", 0, 1024));
    return (at) =>
      isOfObjects === true &&
      chunk[at - (chunk[at - 1] === carriageReturn ? 2 : 1)] === closing &&
      chunk[at + 1] === opening;
  };
}

/** A row ends outside quotes. Once a quote has opened inside a cell, only the parser can tell where that is. */
function findCsvEnds(delimiter: number, headerLine: number): RowEnds {
  let [isSure, isQuoted, last] = [true, false, undefined as number | undefined];
  return (chunk) => {
    const start = last === undefined && chunk.toString("utf8", 0, 3) === "\ufeff" ? 3 : 0;
    const before = last ?? lineFeed;
    let next = chunk.indexOf(quote);
    last = chunk[chunk.length - 1];
    return (at, line) => {
      for (; next >= 0 && next < at; next = chunk.indexOf(quote, next + 1)) {
        isSure &&=
          isQuoted || [delimiter, lineFeed, carriageReturn, quote].includes(next > start ? chunk[next - 1] : before);
        isQuoted = !isQuoted;
      }
      // The lines up to the header are read one by one.
      if (line <= headerLine && isQuoted && at < chunk.length) isSure = false;
      // A decoder would drop a U+FEFF from the start of a piece.
      return isSure && !isQuoted && line > headerLine && chunk[at + 1] < 0xef;
    };
  };
}

async function cutLines(path: string, size: number, pieceBytes: number, rowEnds: RowEnds): Promise<Piece[]> {
  const starts = [{ start: 0, first: 1 }];
  let [offset, line, previous] = [0, 1, 0];
  using file = new OpenFile(path);
  for (const chunk of file.readChunks()) {
    await breathe();
    const endsRow = rowEnds(chunk);
    // A carriage return ends a line too, unless a line feed follows it.
    if (previous === carriageReturn && chunk[0] !== lineFeed) line++;
    let nextReturn = chunk.indexOf(carriageReturn);
    const countReturns = (end: number): void => {
      for (; nextReturn >= 0 && nextReturn < end; nextReturn = chunk.indexOf(carriageReturn, nextReturn + 1))
        if (chunk[nextReturn + 1] !== lineFeed) line++;
    };
    for (let at = chunk.indexOf(lineFeed); at >= 0; at = chunk.indexOf(lineFeed, at + 1)) {
      countReturns(at);
      const start = offset + at + 1;
      if (endsRow(at, line++) && start - starts[starts.length - 1].start >= pieceBytes)
        starts.push({ start, first: line });
    }
    countReturns(chunk.length - 1);
    endsRow(chunk.length, line);
    [offset, previous] = [offset + chunk.length, chunk[chunk.length - 1]];
  }
  return starts.map((piece, at) => ({ ...piece, end: starts[at + 1]?.start ?? size }));
}

async function cutRowGroups(path: string, pieceBytes: number): Promise<Piece[]> {
  const pieces: Piece[] = [];
  let [start, end, held] = [0, 0, 0];
  const groups = await listRowGroups(path);
  for (const [at, { rows, bytes }] of groups.entries()) {
    [end, held] = [end + rows, held + bytes];
    if (held < pieceBytes && at < groups.length - 1) continue;
    pieces.push({ start, end, first: start + 1 });
    [start, held] = [end, 0];
  }
  return pieces;
}

/** None where the file is to be read whole. */
export async function cutFile(file: DataFile, options: ReadOptions, pieceBytes: number): Promise<Piece[]> {
  const { size } = await stat(file.path);
  if (size <= pieceBytes) return [];
  const format = await chooseFormat(openFile(file, options));
  if (!format || options.formats?.includes(format)) return [];
  // A file that is no Parquet is refused by its reader.
  if (format.name === "parquet") return cutRowGroups(file.path, pieceBytes).catch(() => []);
  const isPlain = !/\.gz$/i.test(file.name) && createDecoder(options.encoding).encoding === "utf-8";
  if (isPlain && format.name === "jsonl") return cutLines(file.path, size, pieceBytes, findJsonEnds());
  const header = isPlain && format.name === "csv" ? await readHeader(file, options, csvDelimiters) : undefined;
  // Whether cells between tabs are quoted is for the whole file to show.
  if (!header || !/^[,;|]$/.test(header.delimiter)) return [];
  return cutLines(file.path, size, pieceBytes, findCsvEnds(header.delimiter.charCodeAt(0), header.line));
}
