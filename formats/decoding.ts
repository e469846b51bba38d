/** A user's file as a stream of text whose line breaks are all "\n". Bytes that are not in its encoding are refused. */
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { InputError } from "../schemas/errors.ts";
import type { DataFile } from "./files.ts";
import { limits } from "./limits.ts";

export type Decoding = {
  readonly encoding?: string;
  /** The flag that messages suggest for the encoding, without its value, such as "--encoding ". */
  readonly encodingFlag?: string;
  /** For a text a line: a carriage return inside a line is a space, unless the file's lines end in nothing else. */
  readonly isByLine?: boolean;
};

/** An error that names the file, and the line or row in it. */
export function refuse(file: DataFile, place: string | null, words: string): InputError {
  return new InputError({ message: `${file.name}${place ? `, ${place}` : ""}: ${words}` });
}

export function countLineBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

export const unifyLineBreaks = (text: string): string => (text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text);

export async function* readText(file: DataFile, decoding: Decoding): AsyncGenerator<string> {
  const { encoding = "utf-8", encodingFlag = "--encoding " } = decoding;
  const decoder = createDecoder(encoding);
  const { start, end = Number.POSITIVE_INFINITY, first = 1 } = file.piece ?? {};
  const raw = createReadStream(file.path, { highWaterMark: 2 ** 20, start, end: end - 1 });
  const gunzip = /\.gz$/i.test(file.name) ? createGunzip({ chunkSize: 2 ** 20 }) : undefined;
  // pipeline passes a read error on to the stream that is iterated.
  const chunks = gunzip ? pipeline(raw, gunzip, () => {}) : raw;
  let [line, unpacked] = [first, 0];
  let afterReturn = false;
  let hasLineFeeds: boolean | undefined;

  function decode(bytes?: Uint8Array): string {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      // The first characters may be the tail of one that began in the previous chunk.
      const lenient = new TextDecoder(encoding).decode(bytes).replace(line > 1 ? /^\uFFFD{1,3}/ : /^/, "");
      throw refuse(
        file,
        `line ${line + countLineBreaks(lenient.split("\uFFFD", 1)[0])}`,
        `the text is not ${decoder.encoding.toUpperCase()}. Save the file as UTF-8, or name its encoding, as in ` +
          `${encodingFlag}windows-1252 (utf-16le for Excel's "Unicode text").`,
      );
    }
  }

  try {
    for await (const chunk of chunks) {
      unpacked += chunk.length;
      if (unpacked > limits.row && unpacked > limits.expansion * (gunzip?.bytesWritten ?? unpacked)) {
        throw refuse(
          file,
          null,
          `it unpacks to over ${limits.expansion} times its size. If that is right, unpack it first.`,
        );
      }
      const decoded = decode(chunk);
      if (decoding.isByLine && /[\r\n]/.test(decoded)) hasLineFeeds ??= !decoded.includes("\r") || /\n./s.test(decoded);
      const text = hasLineFeeds
        ? decoded.replace(/\r\n?/g, (ending) => ending[1] ?? " ")
        : unifyLineBreaks(afterReturn && decoded.startsWith("\n") ? decoded.slice(1) : decoded);
      afterReturn = decoded.endsWith("\r");
      line += countLineBreaks(text);
      yield text;
    }
    yield decode();
  } catch (error) {
    if (error instanceof InputError) throw error;
    const { code, message } = error as NodeJS.ErrnoException;
    const remedy = code?.startsWith("Z_") ? "It is cut short, or not gzip: fetch it again." : "Check the file.";
    throw refuse(file, null, `cannot be read (${message}). ${remedy}`);
  }
}

/** The file's lines, some at a time. A final line break opens no further line. */
export async function* readLines(file: DataFile, decoding: Decoding): AsyncGenerator<string[]> {
  let [rest, count] = ["", 0];
  for await (const text of readText(file, decoding)) {
    const lines = text.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    count += lines.length;
    if (rest.length > limits.row)
      throw refuse(file, `line ${count + 1}`, "the row is over 64 MB. Shorten or remove it.");
    yield lines;
  }
  if (rest) yield [rest];
}

export async function readWholeText(file: DataFile, decoding: Decoding): Promise<string> {
  let whole = "";
  for await (const text of readText(file, decoding)) {
    whole += text;
    if (whole.length > limits.whole) throw refuse(file, null, "it is over 500 MB. Save it as a table, or in parts.");
  }
  return whole;
}

export function createDecoder(encoding = "utf-8"): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw new InputError({
      message: `"${encoding}" is not an encoding. Use a name such as utf-8, windows-1252, latin1, macintosh or utf-16le.`,
    });
  }
}
