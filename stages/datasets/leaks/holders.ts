/** A hash table from a key to the first records that hold it. A record is `width` integers, of which the first is its key. */
import { mix } from "../../../text/random.ts";

export class Holders {
  /** Each record that is kept, followed by the place of the next one with its key. Place 0 ends a chain. */
  records: Int32Array;
  readonly #width: number;
  readonly #most: number;
  /** Four numbers a slot: a key, how many records it has (0 when the slot is free, and one over the most if it had more), and the first's and the last's place. */
  #slots = new Int32Array(4 << 8);
  /** A bit for each hash of a key that will be asked for. */
  readonly #wanted = new Int32Array(2 ** 15);
  #keys = 0;
  #end = 1;

  /** It keeps at most `most` records of a key, so its size follows the number of distinct keys. */
  constructor(width: number, most: number) {
    [this.#width, this.#most, this.records] = [width, most, new Int32Array(1024)];
  }

  clear(): void {
    this.#slots.fill(0);
    this.#wanted.fill(0);
    [this.#keys, this.#end] = [0, 1];
  }

  /** Names the keys that will be asked for. Most others are then not kept. */
  want(block: Int32Array): void {
    for (let from = 0; from < block.length; from += this.#width) {
      const bit = mix(block[from]) >>> 12;
      this.#wanted[bit >> 5] |= 1 << bit;
    }
  }

  add(block: Int32Array): void {
    const width = this.#width;
    const wanted = this.#wanted;
    for (let from = 0; from < block.length; from += width) {
      const bit = mix(block[from]) >>> 12;
      if ((wanted[bit >> 5] & (1 << bit)) === 0) continue;
      if (8 * this.#keys > this.#slots.length) this.#growSlots();
      const slots = this.#slots;
      const slot = findSlot(slots, block[from]);
      if (slots[slot + 1] >= this.#most) {
        slots[slot + 1] = this.#most + 1;
        continue;
      }
      const place = this.#end;
      this.#end += width + 1;
      if (this.#end > this.records.length) this.#growRecords();
      const { records } = this;
      for (let at = 0; at < width; at++) records[place + at] = block[from + at];
      records[place + width] = 0;
      if (slots[slot + 1]++ > 0) records[slots[slot + 3] + width] = place;
      else {
        this.#keys++;
        slots[slot] = block[from];
        slots[slot + 2] = place;
      }
      slots[slot + 3] = place;
    }
  }

  /** The place in `records` of the key's first record, or 0. */
  findFirst(key: number): number {
    return this.#slots[findSlot(this.#slots, key) + 2];
  }

  /** Whether some of the key's records were not kept. */
  isCrowded(key: number): boolean {
    return this.#slots[findSlot(this.#slots, key) + 1] > this.#most;
  }

  #growRecords(): void {
    const old = this.records;
    this.records = new Int32Array(2 * old.length);
    this.records.set(old);
  }

  #growSlots(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(2 * old.length);
    for (let from = 0; from < old.length; from += 4) {
      if (old[from + 1] === 0) continue;
      const slot = findSlot(this.#slots, old[from]);
      for (let at = 0; at < 4; at++) this.#slots[slot + at] = old[from + at];
    }
  }
}

function findSlot(slots: Int32Array, key: number): number {
  const mask = slots.length - 1;
  let slot = (mix(key) << 2) & mask;
  while (slots[slot + 1] !== 0 && slots[slot] !== key) slot = (slot + 4) & mask;
  return slot;
}
