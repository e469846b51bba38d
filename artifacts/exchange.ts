/**
 * How the tasks of one round hand records to those of a later one. A writer sorts its records into buckets, and a
 * reader gets a bucket's records from all writers, in the order of the writers and then of their writing. A writer holds
 * some megabytes at a time and makes one file, however many buckets there are.
 */
import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "node:zlib";
import { DamagedResultError } from "../schemas/errors.ts";
import { BeyondFileError, OpenFile } from "./reading.ts";

/** Which of a round's tasks this is, and where the stage's tasks keep their files. */
export interface Turn {
  readonly folder: string;
  readonly task: number;
  readonly tasks: number;
}

/** The most that a writer holds before it writes a run, and what is enough for one bucket. */
const [runBytes, blockBytes] = [2 ** 24, 2 ** 18];
/** Values that are held for long cost the garbage collector two copies, so a run is no longer than its buckets need. */
export const fitRun = (buckets: number): number => Math.min(runBytes, Math.max(buckets, 8) * blockBytes);
/** A run is an index and a block for each bucket. An entry of the index is a block's offset, length and checksum. */
const entryWidth = 3;
const entriesPerRead = 256;
/** A task reads several exchanges at once, and some systems allow a process 1,024 open files. */
const mostOpen = 128;

/** A file ends with this as JSON, and then its checksum and length. */
interface Footer {
  readonly writers: number;
  readonly buckets: number;
  readonly runs: readonly number[];
}

export const bytesOf = (view: ArrayBufferView): Uint8Array =>
  new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

export const refuseDamaged = (path: string): DamagedResultError =>
  new DamagedResultError({ message: `${path} is missing or damaged. Run again to rebuild it.` });

/** A task's file, which appears when it is whole. */
export class TaskFile {
  size = 0;
  readonly #path: string;
  readonly #draft: string;
  readonly #file: number;

  constructor({ folder, task }: Turn, name: string) {
    mkdirSync(folder, { recursive: true });
    this.#path = join(folder, `${name}-${task}`);
    this.#draft = `${this.#path}.${randomUUID()}.tmp`;
    this.#file = openSync(this.#draft, "w");
  }

  write(bytes: Uint8Array): void {
    writeFileSync(this.#file, bytes);
    this.size += bytes.length;
  }

  close(): void {
    closeSync(this.#file);
    renameSync(this.#draft, this.#path);
  }
}

/** The files of one name that the tasks of an earlier round wrote. */
export class TaskFiles {
  readonly #prefix: string;
  readonly #files = new Map<number, OpenFile>();
  #latest = 0;

  constructor({ folder }: Turn, name: string) {
    this.#prefix = join(folder, `${name}-`);
  }

  #open(task: number): OpenFile {
    const known = this.#files.get(task);
    if (known !== undefined) return known;
    if (this.#files.size === mostOpen) {
      this.#files.get(this.#latest)?.[Symbol.dispose]();
      this.#files.delete(this.#latest);
    }
    try {
      this.#files.set(task, new OpenFile(this.pathOf(task)));
      this.#latest = task;
    } catch (error) {
      throw (error as NodeJS.ErrnoException).code === "ENOENT" ? refuseDamaged(this.pathOf(task)) : error;
    }
    return this.#files.get(task) as OpenFile;
  }

  pathOf(task: number): string {
    return this.#prefix + task;
  }

  sizeOf(task: number): number {
    return this.#open(task).size;
  }

  read(task: number, position: number, length: number): Buffer<ArrayBuffer> {
    try {
      return this.#open(task).read(position, length);
    } catch (error) {
      throw error instanceof BeyondFileError ? refuseDamaged(this.pathOf(task)) : error;
    }
  }

  [Symbol.dispose](): void {
    for (const file of this.#files.values()) file[Symbol.dispose]();
    this.#files.clear();
  }
}

/** An index that a crash left as zeros must not pass for empty blocks. */
const checksum = (block: Uint8Array, bucket: number): number => (block.length > 0 ? crc32(block) : 0) ^ ~bucket;

export class BlockWriter {
  readonly #file: TaskFile;
  readonly #footer: Footer & { readonly runs: number[] };

  constructor(turn: Turn, name: string, buckets: number) {
    this.#file = new TaskFile(turn, name);
    this.#footer = { writers: turn.tasks, buckets, runs: [] };
  }

  /**
   * Takes a block for each bucket. `pieces` are the same bytes, where they lie in fewer pieces. A few large blocks are not
   * worth copying, and many small ones are not worth a write each.
   */
  writeRun(blocks: readonly Uint8Array[], pieces = blocks.length <= 64 ? blocks : [Buffer.concat(blocks)]): void {
    const index = new Int32Array(entryWidth * blocks.length);
    let start = index.byteLength;
    for (const [bucket, block] of blocks.entries()) {
      index.set([start, block.length, checksum(block, bucket)], entryWidth * bucket);
      start += block.length;
    }
    this.#footer.runs.push(this.#file.size);
    for (const piece of [bytesOf(index), ...pieces]) this.#file.write(piece);
  }

  close(): void {
    const footer = Buffer.from(JSON.stringify(this.#footer));
    this.#file.write(Buffer.concat([footer, bytesOf(Uint32Array.of(crc32(footer), footer.length))]));
    this.#file.close();
  }
}

interface Run {
  readonly writer: number;
  readonly position: number;
  /** Its index from the bucket `first` on. Buckets are mostly read in order. */
  entries: Int32Array;
  first: number;
}

export class ExchangeReader<Block> {
  readonly buckets: number;
  readonly #files: TaskFiles;
  readonly #runs: Run[] = [];
  readonly #decode: (bytes: Buffer<ArrayBuffer>) => Block;

  /** With `only`, it reads what that one task wrote. */
  constructor(turn: Turn, name: string, decode: (bytes: Buffer<ArrayBuffer>) => Block, only?: number) {
    [this.#files, this.#decode] = [new TaskFiles(turn, name), decode];
    const { writers, buckets } = this.#addRuns(only ?? 0);
    this.buckets = buckets;
    if (only === undefined) for (let writer = 1; writer < writers; writer++) this.#addRuns(writer);
  }

  #addRuns(writer: number): Footer {
    const end = this.#files.sizeOf(writer) - 8;
    const [sum, length] = new Uint32Array(this.#files.read(writer, end, 8).buffer);
    const bytes = this.#files.read(writer, end - length, length);
    if (length === 0 || crc32(bytes) !== sum) throw refuseDamaged(this.#files.pathOf(writer));
    const footer: Footer = JSON.parse(bytes.toString());
    for (const position of footer.runs) this.#runs.push({ writer, position, entries: new Int32Array(), first: 0 });
    return footer;
  }

  /** A bucket's records, a block at a time. */
  *read(bucket: number): Generator<Block> {
    for (const run of this.#runs) {
      const { writer, position } = run;
      if (bucket < run.first || entryWidth * (bucket - run.first) >= run.entries.length) {
        const length = 4 * entryWidth * Math.min(entriesPerRead, this.buckets - bucket);
        run.entries = new Int32Array(this.#files.read(writer, position + 4 * entryWidth * bucket, length).buffer);
        run.first = bucket;
      }
      const at = entryWidth * (bucket - run.first);
      const block = this.#files.read(writer, position + run.entries[at], run.entries[at + 1]);
      if (checksum(block, bucket) !== run.entries[at + 2]) throw refuseDamaged(this.#files.pathOf(writer));
      if (block.length > 0) yield this.#decode(block);
    }
  }

  [Symbol.dispose](): void {
    this.#files[Symbol.dispose]();
  }
}

const noBytes = new Uint8Array();

export class ValueWriter<Value> {
  readonly buckets: number;
  readonly #blocks: BlockWriter;
  #held = new Map<number, Value[]>();
  #bytes = 0;

  constructor(turn: Turn, name: string, buckets: number) {
    [this.buckets, this.#blocks] = [buckets, new BlockWriter(turn, name, buckets)];
  }

  /** `characters` is the length of the value's texts. */
  put(bucket: number, value: Value, characters = 0): void {
    const held = this.#held.get(bucket);
    if (held) held.push(value);
    else this.#held.set(bucket, [value]);
    this.#bytes += 128 + 2 * characters;
    if (this.#bytes >= fitRun(this.buckets)) this.#flush();
  }

  #flush(): void {
    const blocks = Array.from({ length: this.buckets }, (_, bucket) =>
      this.#held.has(bucket) ? serialize(this.#held.get(bucket)) : noBytes,
    );
    this.#blocks.writeRun(blocks);
    [this.#held, this.#bytes] = [new Map(), 0];
  }

  close(): void {
    if (this.#held.size > 0) this.#flush();
    this.#blocks.close();
  }
}

function enlarge(numbers: Int32Array): Int32Array<ArrayBuffer> {
  const larger = new Int32Array(4 * numbers.length);
  larger.set(numbers);
  return larger;
}

/** Shared by all writers, since each new buffer brings V8's next full collection nearer. */
let sortingRoom = new Int32Array();

export class NumberWriter {
  readonly buckets: number;
  /** The records that are held. */
  numbers: Int32Array;
  readonly #blocks: BlockWriter;
  readonly #width: number;
  #bucketOf = new Int32Array(1024);
  #count = 0;

  constructor(turn: Turn, name: string, buckets: number, width: number) {
    [this.buckets, this.#width, this.#blocks] = [buckets, width, new BlockWriter(turn, name, buckets)];
    this.numbers = new Int32Array(this.#bucketOf.length * width);
  }

  /** Gives the place in `numbers`, which may be a new array, where the caller then writes the record. */
  reserve(bucket: number): number {
    if (this.#count === this.#bucketOf.length) this.#makeRoom();
    this.#bucketOf[this.#count] = bucket;
    return this.#width * this.#count++;
  }

  #makeRoom(): void {
    if (4 * this.numbers.byteLength > runBytes) this.#flush();
    else [this.numbers, this.#bucketOf] = [enlarge(this.numbers), enlarge(this.#bucketOf)];
  }

  #flush(): void {
    const [width, count, bucketOf, numbers] = [this.#width, this.#count, this.#bucketOf, this.numbers];
    if (sortingRoom.length < count * width) sortingRoom = new Int32Array(count * width);
    const [next, sorted] = [new Int32Array(this.buckets + 1), sortingRoom.subarray(0, count * width)];
    for (let record = 0; record < count; record++) next[bucketOf[record] + 1] += width;
    for (let bucket = 0; bucket < this.buckets; bucket++) next[bucket + 1] += next[bucket];
    for (let record = 0; record < count; record++) {
      const to = next[bucketOf[record]];
      next[bucketOf[record]] = to + width;
      for (let at = 0; at < width; at++) sorted[to + at] = numbers[record * width + at];
    }
    const bytes = bytesOf(sorted);
    const blocks = Array.from({ length: this.buckets }, (_, bucket) =>
      bytes.subarray(4 * (next[bucket - 1] ?? 0), 4 * next[bucket]),
    );
    this.#blocks.writeRun(blocks, [bytes]);
    this.#count = 0;
  }

  close(): void {
    if (this.#count > 0) this.#flush();
    this.#blocks.close();
  }
}

/** An exchange of any values that `structuredClone` copies. */
export const valueExchange = <Value>(name: string) => ({
  write: (turn: Turn, buckets = 1) => new ValueWriter<Value>(turn, name, buckets),
  open: (turn: Turn, only?: number) => new ExchangeReader<Value[]>(turn, name, deserialize, only),
});

/** An exchange of records of `width` 32-bit integers. */
export const numberExchange = (name: string, width: number) => ({
  write: (turn: Turn, buckets: number) => new NumberWriter(turn, name, buckets, width),
  open: (turn: Turn) => new ExchangeReader(turn, name, ({ buffer }) => new Int32Array(buffer)),
});

/** One small value from each task of a round. */
export function board<Value>(name: string) {
  const exchange = valueExchange<Value>(name);
  return {
    post(turn: Turn, value: Value): void {
      const writer = exchange.write(turn);
      writer.put(0, value);
      writer.close();
    },
    /** In the order of the tasks. */
    *read(turn: Turn): Generator<Value> {
      using reader = exchange.open(turn);
      for (const values of reader.read(0)) yield* values;
    },
  };
}
