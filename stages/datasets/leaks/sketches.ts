/** Keeps each searched row's sketches in its task's file, from which any later task reads one row by its number. */
import { crc32 } from "node:zlib";
import { board, bytesOf, refuseDamaged, TaskFile, TaskFiles, type Turn } from "../../../artifacts/exchange.ts";
import type { OwnPassages } from "../../../text/excerpts.ts";
import { signatureSize } from "../../../text/minhash.ts";

export interface Sketch {
  readonly id: string;
  readonly signature: Int32Array;
  readonly own: OwnPassages;
}

/** The number after each task's last row. */
const rowEnds = board<number>("sketch-ends");

// A record is a checksum, these flags, its passages' bound and count, and then its signature, its passages and its id.
const [hadBoilerplate, isUnbounded] = [1, 2];
const headWidth = 4;
const bufferBytes = 2 ** 20;

/** `first` is the number of this task's first row. Each row is added, in order: one that is not searched as undefined. */
export function writeSketches(turn: Turn, first: number) {
  const records = new TaskFile(turn, "sketches");
  const index = new TaskFile(turn, "sketch-index");
  let buffer = Buffer.allocUnsafeSlow(bufferBytes);
  let numbers = new Int32Array(buffer.buffer);
  let used = 0;
  let ends = [0];
  let row = first;
  const flush = (): void => {
    records.write(buffer.subarray(0, used));
    index.write(bytesOf(Float64Array.from(ends)));
    [used, ends] = [0, []];
  };
  function encode({ id, signature, own }: Sketch): void {
    const idAt = 4 * (headWidth + signatureSize + own.hashes.length);
    // An id of odd length is padded with a character, so that the next record's numbers are aligned.
    const text = id + (id.length % 2 ? "1" : "02");
    const length = idAt + 2 * text.length;
    if (used + length > buffer.length) flush();
    if (length > buffer.length) {
      buffer = Buffer.allocUnsafeSlow(length);
      numbers = new Int32Array(buffer.buffer);
    }
    const at = used / 4;
    numbers[at + 1] = (own.hadBoilerplate ? hadBoilerplate : 0) | (Number.isFinite(own.bound) ? 0 : isUnbounded);
    numbers[at + 2] = own.bound;
    numbers[at + 3] = own.hashes.length;
    numbers.set(signature, at + headWidth);
    numbers.set(own.hashes, at + headWidth + signatureSize);
    buffer.write(text, used + idAt, "utf16le");
    numbers[at] = crc32(buffer.subarray(used + 4, used + length), row);
    used += length;
  }
  return {
    add(sketch: Sketch | undefined): void {
      if (sketch) encode(sketch);
      row++;
      if (8 * ends.push(records.size + used) >= bufferBytes) flush();
    },
    close(): void {
      flush();
      records.close();
      index.close();
      rowEnds.post(turn, row);
    },
  };
}

export function openSketches(turn: Turn) {
  const records = new TaskFiles(turn, "sketches");
  const index = new TaskFiles(turn, "sketch-index");
  const ends = [...rowEnds.read(turn)];
  return {
    read(row: number): Sketch {
      const task = ends.findIndex((end) => row < end);
      const [start, end] = new Float64Array(index.read(task, 8 * (row - (ends[task - 1] ?? 0)), 16).buffer);
      const bytes = records.read(task, start, end - start);
      if (bytes.length < 4 || crc32(bytes.subarray(4), row) !== bytes.readUInt32LE())
        throw refuseDamaged(records.pathOf(task));
      const numbers = new Int32Array(bytes.buffer);
      const [, flags, bound, count] = numbers;
      const passagesAt = headWidth + signatureSize;
      const text = bytes.toString("utf16le", 4 * (passagesAt + count));
      return {
        id: text.slice(0, -Number(text.at(-1))),
        signature: numbers.subarray(headWidth, passagesAt),
        own: {
          hashes: numbers.subarray(passagesAt, passagesAt + count),
          bound: flags & isUnbounded ? Number.POSITIVE_INFINITY : bound,
          hadBoilerplate: (flags & hadBoilerplate) !== 0,
        },
      };
    },
    [Symbol.dispose](): void {
      records[Symbol.dispose]();
      index[Symbol.dispose]();
    },
  };
}
