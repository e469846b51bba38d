/** Streams the records of a WARC file that any program wrote, a record in memory at a time. */
import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { pipeline } from "node:stream";
import { brotliDecompressSync, createGunzip, unzipSync, zstdDecompressSync } from "node:zlib";
import { InputError } from "../../schemas/errors.ts";
import { readBytes } from "./volumes.ts";
import { type Capture, parseHead, toCapture } from "./warc.ts";

/** A longer record is a video or a download, and is passed over without being held. */
const largestRecord = 2 ** 26;

const decompressors: Record<string, (body: Uint8Array, options: { maxOutputLength: number }) => Buffer> = {
  gzip: unzipSync,
  "x-gzip": unzipSync,
  deflate: unzipSync,
  br: brotliDecompressSync,
  zstd: zstdDecompressSync,
};

/** Some programs join the chunks and keep the header, so a body that is not in chunks is left as it is. */
function joinChunks(body: Buffer): Buffer {
  const chunks: Buffer[] = [];
  for (let at = 0; ; ) {
    const line = /^([\da-f]+)(;.*)?\r\n/i.exec(body.toString("latin1", at, at + 256));
    if (!line) return body;
    const [start, size] = [at + line[0].length, Number.parseInt(line[1], 16)];
    if (size === 0) return Buffer.concat(chunks);
    chunks.push(body.subarray(start, start + size));
    at = start + size + 2;
  }
}

/** The body as a browser would see it. Throws if it cannot be decompressed. */
export function decodeBody({ headers, body }: Capture): Uint8Array {
  const whole = /chunked/i.test(headers["transfer-encoding"] ?? "") ? joinChunks(Buffer.from(body)) : body;
  const decompress = decompressors[headers["content-encoding"]?.toLowerCase()];
  return decompress ? decompress(whole, { maxOutputLength: largestRecord }) : whole;
}

async function openBytes(path: string): Promise<AsyncIterable<Buffer>> {
  await using file = await open(path);
  const isGzip = (await readBytes(file, 0, 2)).toString("hex") === "1f8b";
  // A failure destroys the last stream, and so reaches its reader.
  return isGzip ? pipeline(createReadStream(path), createGunzip(), () => {}) : createReadStream(path);
}

/** `onTorn` is called if the file ends in mid-record, as an interrupted download does. */
export async function* readWarc(path: string, onTorn: () => void): AsyncGenerator<Capture> {
  let [held, heldBytes, wanted, skipping, records] = [[] as Buffer[], 0, 0, 0, 0];
  try {
    for await (const chunk of await openBytes(path)) {
      const skipped = Math.min(skipping, chunk.length);
      skipping -= skipped;
      held.push(chunk.subarray(skipped));
      heldBytes += chunk.length - skipped;
      if (heldBytes < wanted) continue;

      let bytes = Buffer.concat(held);
      for (;;) {
        while (bytes[0] === 13 || bytes[0] === 10) bytes = bytes.subarray(1);
        const head = parseHead(bytes);
        const isTooLarge = head !== undefined && head.end > largestRecord;
        wanted = head && !isTooLarge ? head.end : 0;
        if (!head || bytes.length < wanted) break;
        records++;
        if (isTooLarge) skipping = Math.max(head.end - bytes.length, 0);
        else yield toCapture({ fields: head.fields, block: bytes.subarray(head.start, head.end) });
        bytes = bytes.subarray(head.end);
      }
      [held, heldBytes] = [[bytes], bytes.length];
    }
    if (heldBytes > 0 || skipping > 0) onTorn();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "Z_BUF_ERROR") return onTorn();
    const cause = (error as Error).message;
    throw new InputError({ message: `${path}, record ${records + 1}: ${cause}. Give a whole .warc or .warc.gz file.` });
  }
}
