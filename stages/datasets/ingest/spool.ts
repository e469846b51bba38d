/** An exchange of rows that carries their articles and summaries as UTF-8, from which a table is then written. */
import { deserialize, serialize } from "node:v8";
import { BlockWriter, bytesOf, ExchangeReader, fitRun, type Turn } from "../../../artifacts/exchange.ts";
import { type Text, Utf8, writeText } from "../../../artifacts/utf8.ts";

type Texts = { readonly source: Text; readonly target: Text };
type Spooled = Texts & { readonly id: string };

/** A block is the length of its texts, those texts, and the rest: its rows, and each text's bytes and length. */
type Rest = [rows: Record<keyof Texts, Text | null>[], sizes: number[]];

/** Shared by all writers, of which a task has one at a time. */
let room = Buffer.alloc(0);

class SpoolWriter<Row extends Spooled> {
  readonly buckets: number;
  readonly #blocks: BlockWriter;
  #held = new Map<number, { readonly texts: Uint8Array[]; readonly rest: Rest }>();
  /** How much of `room` the held texts take, and what else is held. */
  #end = 0;
  #besides = 0;

  constructor(turn: Turn, name: string, buckets: number) {
    [this.buckets, this.#blocks] = [buckets, new BlockWriter(turn, name, buckets)];
  }

  put(bucket: number, row: Row): void {
    const { source, target } = row;
    const most = 3 * (source.length + target.length);
    const run = fitRun(this.buckets);
    if (this.#end + this.#besides + most > run) this.#flush();
    if (this.#end + most > room.length) room = Buffer.allocUnsafeSlow(Math.max(most, run));
    const start = this.#end;
    const middle = start + writeText(room, source, start);
    this.#end = middle + writeText(room, target, middle);
    this.#besides += 256 + 2 * row.id.length;
    let held = this.#held.get(bucket);
    if (!held) {
      held = { texts: [], rest: [[], []] };
      this.#held.set(bucket, held);
    }
    held.texts.push(new Uint8Array(room.buffer, start, this.#end - start));
    held.rest[0].push({ ...row, source: null, target: null });
    held.rest[1].push(middle - start, source.length, this.#end - middle, target.length);
  }

  #flush(): void {
    if (this.#held.size === 0) return;
    const blocks = Array.from({ length: this.buckets }, (_, bucket) => {
      const held = this.#held.get(bucket);
      if (!held) return new Uint8Array();
      const bytes = held.texts.reduce((sum, { length }) => sum + length, 0);
      return Buffer.concat([bytesOf(Int32Array.of(bytes)), ...held.texts, serialize(held.rest)]);
    });
    this.#blocks.writeRun(blocks);
    [this.#held, this.#end, this.#besides] = [new Map(), 0, 0];
  }

  close(): void {
    this.#flush();
    this.#blocks.close();
  }
}

function decodeBlock<Row>(block: Buffer<ArrayBuffer>): Row[] {
  const [textBytes] = new Int32Array(block.buffer, 0, 1);
  const [rows, sizes]: Rest = deserialize(block.subarray(4 + textBytes));
  let start = 4;
  let next = 0;
  const takeText = (): Utf8 => {
    const bytes = new Uint8Array(block.buffer, start, sizes[next++]);
    start += bytes.length;
    return new Utf8(bytes, sizes[next++]);
  };
  for (const row of rows) {
    row.source = takeText();
    row.target = takeText();
  }
  return rows as Row[];
}

export const rowExchange = <Row extends Spooled>(name: string) => ({
  write: (turn: Turn, buckets: number) => new SpoolWriter<Row>(turn, name, buckets),
  open: (turn: Turn, only?: number) => new ExchangeReader(turn, name, decodeBlock<Row>, only),
});
