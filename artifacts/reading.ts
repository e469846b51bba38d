/**
 * Reads files in this thread, since a trip to the thread pool costs more than most reads. A long loop of such reads must
 * `breathe`, or no lock would get its heartbeat, and no worker would notice that its run has died.
 */
import { closeSync, fstatSync, openSync, readSync } from "node:fs";

export { setImmediate as breathe } from "node:timers/promises";

export class BeyondFileError extends Error {
  override message = "the file ends too soon";
}

export class OpenFile {
  readonly #file: number;

  constructor(path: string) {
    this.#file = openSync(path, "r");
  }

  get size(): number {
    return fstatSync(this.#file).size;
  }

  /** The bytes start a buffer of their own, so any typed array can view them. */
  read(position: number, length: number): Buffer<ArrayBuffer> {
    if (!(position >= 0 && length >= 0 && length < 2 ** 31)) throw new BeyondFileError();
    const bytes = Buffer.allocUnsafeSlow(length);
    for (let at = 0; at < length; ) {
      const count = readSync(this.#file, bytes, at, length - at, position + at);
      if (count === 0) throw new BeyondFileError();
      at += count;
    }
    return bytes;
  }

  /** From start to end. Each chunk overwrites the one before, which spares fresh memory. */
  *readChunks(): Generator<Buffer> {
    const buffer = Buffer.allocUnsafe(Math.min(this.size || 2 ** 16, 2 ** 18));
    for (let size = readSync(this.#file, buffer); size > 0; size = readSync(this.#file, buffer))
      yield buffer.subarray(0, size);
  }

  [Symbol.dispose](): void {
    closeSync(this.#file);
  }
}
