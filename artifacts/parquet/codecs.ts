/** How a stored table's pages are compressed. */
import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { compress } from "./snappy.ts";

/**
 * Snappy's bytes never change, so all that a costly stage reads has it. Zstandard takes half the time and a tenth less
 * room, but its bytes may change with its library's version.
 */
export const codecs = ["snappy", "zstd"] as const;
export type Codec = (typeof codecs)[number];

/** A call to Zstandard costs more than Snappy takes for a smaller page. */
const leastForZstd = 2 ** 16;

// With so small a table it finds few matches, and its Huffman codes, which are fast, do the work.
const params = {
  [constants.ZSTD_c_compressionLevel]: 1,
  [constants.ZSTD_c_hashLog]: 6,
  [constants.ZSTD_c_minMatch]: 7,
  [constants.ZSTD_c_windowLog]: 17,
};

/** Room for the whole output, in a buffer of its own. */
const fitChunk = (bytes: number): number => bytes + (bytes >>> 8) + Buffer.poolSize;

/** Node's stream would hold its chunk until the next full collection, and so bring that on. */
const detach = ({ buffer, byteOffset, length }: Buffer<ArrayBuffer>): Uint8Array =>
  new Uint8Array(buffer.transfer(), byteOffset, length);

/** The compressed bytes, in pieces, and the codec that they have. */
export function compressPage(page: Uint8Array, codec: Codec): { pieces: Uint8Array[]; codec: Codec } {
  const { length } = page;
  if (codec === "snappy" || length < leastForZstd) return { pieces: compress(page), codec: "snappy" };
  return {
    pieces: [detach(zstdCompressSync(page, { params, pledgedSrcSize: length, chunkSize: fitChunk(length) }))],
    codec,
  };
}

/** It reads one frame, which is all that a stored page has. */
export const decompressZstd = (page: Uint8Array, size: number): Uint8Array =>
  detach(zstdDecompressSync(page, { chunkSize: fitChunk(size) }));
