/** Cuts a large JSON Lines or Parquet file into pieces that can be read apart. Any other file is one piece. */
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { listRowGroups } from "../artifacts/parquet.ts";
import { chooseFormat } from "./catalogue.ts";
import { createDecoder } from "./decoding.ts";
import type { DataFile, Piece } from "./files.ts";
import { openFile, type ReadOptions } from "./format.ts";

const [lineFeed, carriageReturn, opening, closing] = Buffer.from("\n\r{}");

/** A line may end inside an object, but never between a closing brace and an opening one. */
async function cutLines(path: string, size: number, pieceBytes: number): Promise<Piece[]> {
  const starts = [{ start: 0, first: 1 }];
  let [offset, line, previous] = [0, 1, 0];
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 22 }) as AsyncIterable<Buffer>) {
    if (offset === 0 && !/^\s*\{/.test(chunk.toString("utf8", 0, 1024))) return [];
    // A carriage return ends a line too, unless a line feed follows it.
    if (previous === carriageReturn && chunk[0] !== lineFeed) line++;
    let nextReturn = chunk.indexOf(carriageReturn);
    const countReturns = (end: number): void => {
      for (; nextReturn >= 0 && nextReturn < end; nextReturn = chunk.indexOf(carriageReturn, nextReturn + 1))
        if (chunk[nextReturn + 1] !== lineFeed) line++;
    };
    for (let at = chunk.indexOf(lineFeed); at >= 0; at = chunk.indexOf(lineFeed, at + 1)) {
      countReturns(at);
      line++;
      const last = chunk[at - 1] === carriageReturn ? chunk[at - 2] : chunk[at - 1];
      const start = offset + at + 1;
      if (start - starts[starts.length - 1].start >= pieceBytes && last === closing && chunk[at + 1] === opening)
        starts.push({ start, first: line });
    }
    countReturns(chunk.length - 1);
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
  return format.name === "jsonl" && isPlain ? cutLines(file.path, size, pieceBytes) : [];
}
