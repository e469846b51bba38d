/**
 * WARC 1.1: writing our records, and reading anyone's.
 * The warcio package is not used, since it ends a damaged file in silence and garbles fields that are not ASCII.
 */
import { hash, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { pipeline } from "node:stream";
import { brotliDecompressSync, createGunzip, gzipSync, unzipSync, zstdDecompressSync } from "node:zlib";
import { InputError } from "../../schemas/errors.ts";

/** By lower-case name. */
export type Fields = Readonly<Record<string, string>>;

/** One thing learnt about a URL. */
export interface Capture {
  /** An HTTP answer, a 304, a page as rendered, a page from a user's file, or a failure that brought no answer. */
  readonly type: "response" | "revisit" | "conversion" | "resource" | "metadata";
  readonly url: string;
  /** Which crawl of its site made it: 1, and one more for each refresh. */
  readonly round: number;
  readonly status?: number;
  readonly headers: Fields;
  readonly body: Uint8Array;
  /** Why there is no page. */
  readonly failure?: string;
  /** The article that this URL stands for, by a redirect or a canonical link. */
  readonly sameAs?: string;
}

interface WarcRecord {
  readonly fields: Fields;
  readonly block: Buffer;
}

const blankLine = "\r\n\r\n";
const notModified = "http://netpreserve.org/warc/1.1/revisit/server-not-modified";

export const digestOf = (body: Uint8Array): string => hash("sha256", body);

function formatHead(first: string, fields: Readonly<Record<string, string | number | undefined>>): string {
  const lines = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${String(value).replace(/[\r\n]+/g, " ")}`);
  return [first, ...lines].join("\r\n") + blankLine;
}

function parseFields(head: string): Fields {
  const lines = head.matchAll(/^([^\s:]+):[ \t]*(.*)$/gm);
  return Object.fromEntries(lines.map(([, name, value]) => [name.toLowerCase(), value.trim()]));
}

/** One gzip member. The body is stored decoded, and the HTTP headers are adjusted to say so. */
export function encodeCapture(capture: Capture, time = Date.now()): Buffer {
  const { type, status, body } = capture;
  const { "content-encoding": _coding, "transfer-encoding": _chunks, "set-cookie": _cookie, ...kept } = capture.headers;
  const { STATUS_CODES } = process.getBuiltinModule("node:http");
  const statusLine = `HTTP/1.1 ${status} ${STATUS_CODES[status ?? 0] ?? "Unknown"}`;
  const http = status === undefined ? "" : formatHead(statusLine, { ...kept, "content-length": body.length });
  const head = formatHead("WARC/1.1", {
    "WARC-Type": type,
    "WARC-Record-ID": `<urn:uuid:${randomUUID()}>`,
    "WARC-Date": new Date(time).toISOString(),
    "WARC-Target-URI": capture.url,
    "WARC-Profile": type === "revisit" ? notModified : undefined,
    "WARC-Payload-Digest": body.length > 0 ? `sha256:${digestOf(body)}` : undefined,
    "Sunto-Round": capture.round,
    "Sunto-Failure": capture.failure,
    "Sunto-Same-As": capture.sameAs,
    "Content-Type": http ? "application/http; msgtype=response" : kept["content-type"],
    "Content-Length": http.length + body.length,
  });
  return gzipSync(Buffer.concat([Buffer.from(head), Buffer.from(http, "latin1"), body, Buffer.from(blankLine)]));
}

/** A record's head at the start of `bytes`, and where its block lies. Undefined until the whole head is there. */
export function parseHead(bytes: Buffer): { fields: Fields; start: number; end: number } | undefined {
  const isWarc = "WARC/".startsWith(bytes.toString("latin1", 0, 5));
  const headEnd = bytes.indexOf(blankLine);
  if (isWarc && headEnd < 0) return undefined;
  const fields = parseFields(bytes.toString("utf8", 0, Math.max(headEnd, 0)));
  if (!isWarc || !/^\d+$/.test(fields["content-length"])) throw new Error("it is not a WARC record");
  const start = headEnd + blankLine.length;
  return { fields, start, end: start + Number(fields["content-length"]) };
}

/** The body is as stored: another program's may still be chunked or compressed. */
export function toCapture({ fields, block }: WarcRecord): Capture {
  const isHttp = /^application\/http/i.test(fields["content-type"] ?? "");
  const head = isHttp ? (/^.*?\r?\n\r?\n/s.exec(block.toString("latin1", 0, 2 ** 16))?.[0] ?? "") : "";
  return {
    type: fields["warc-type"] as Capture["type"],
    // wget keeps the angle brackets of WARC 1.0's grammar.
    url: (fields["warc-target-uri"] ?? "").replace(/^<(.*)>$/, "$1"),
    round: Number(fields["sunto-round"] ?? 1),
    status: isHttp ? Number(/^\S+ (\d+)/.exec(head)?.[1] ?? 0) : undefined,
    headers: isHttp ? parseFields(head) : { "content-type": fields["content-type"] ?? "" },
    body: block.subarray(head.length),
    failure: fields["sunto-failure"],
    sameAs: fields["sunto-same-as"],
  };
}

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
  const isGzip = (await file.read(Buffer.alloc(2))).buffer.toString("hex") === "1f8b";
  // A failure destroys the last stream, and so reaches its reader.
  return isGzip ? pipeline(createReadStream(path), createGunzip(), () => {}) : createReadStream(path);
}

/**
 * Streams the records of a file that any program wrote, one in memory at a time. `onTorn` is called if the file ends in
 * mid-record, as an interrupted download does.
 */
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
