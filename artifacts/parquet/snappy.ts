/**
 * Snappy compression. Which matches it finds decides a table's hash, and each library, and each version of Google's,
 * finds others. These are snappyjs's.
 */
import { pushVarint } from "./thrift.ts";

const blockSize = 2 ** 16;
/** No match begins among a block's last bytes. */
const margin = 15;
const multiplier = 0x1e35a7bd;

// A block and its output, with room to copy whole words past their ends.
const [input, output] = [new Uint8Array(blockSize + 32), new Uint8Array(2 * blockSize)];
const [inputWords, outputWords] = [new DataView(input.buffer), new DataView(output.buffer)];
/** Where four bytes with each hash were last seen. */
const places = new Uint16Array(2 ** 14);

/** The product is that of doubles. It differs from the integers' by less than 256, which seldom reaches the top bits. */
function hashWord(word: number, shift: number): number {
  const product = Math.imul(word, multiplier);
  return ((product + 256) & 0x3fe00) === 0 ? (word * multiplier) >>> shift : product >>> shift;
}

/** This and `putCopy` give the output's new end. */
function putLiteral(end: number, start: number, length: number): number {
  if (length <= 8) {
    output[end] = (length - 1) << 2;
    outputWords.setInt32(end + 1, inputWords.getInt32(start, true), true);
    outputWords.setInt32(end + 5, inputWords.getInt32(start + 4, true), true);
    // An empty literal takes no room. A branch for it would often be mispredicted.
    return end + length + ((0 - length) >>> 31);
  }
  const head = length <= 60 ? 1 : length < 256 ? 2 : 3;
  output[end] = (head === 1 ? length - 1 : 58 + head) << 2;
  outputWords.setUint16(end + 1, length - 1, true);
  for (let at = 0; at < length; at += 4)
    outputWords.setInt32(end + head + at, inputWords.getInt32(start + at, true), true);
  return end + head + length;
}

function putCopy(end: number, distance: number, length: number): number {
  let at = end;
  let left = length;
  for (; left > 64; at += 3) {
    const part = left >= 68 ? 64 : 60;
    outputWords.setInt32(at, 2 + ((part - 1) << 2) + (distance << 8), true);
    left -= part;
  }
  // All ones for a short and near copy. A branch here would be mispredicted half of the time.
  const isShort = ((left - 12) & (distance - 2048)) >> 31;
  const short = 1 + ((left - 4) << 2) + ((distance >>> 8) << 5);
  outputWords.setInt32(at, ((short & isShort) | ((2 + ((left - 1) << 2)) & ~isShort)) + (distance << 8), true);
  return at + 3 + isShort;
}

function measureMatch(earlier: number, start: number, size: number): number {
  let length = 4;
  let difference = 0;
  for (; start + length < size; length += 4) {
    difference = inputWords.getInt32(start + length) ^ inputWords.getInt32(earlier + length);
    if (difference !== 0) return Math.min(length + (Math.clz32(difference) >> 3), size - start);
  }
  return size - start;
}

function compressBlock(size: number): number {
  const shift = 32 - Math.min(31 - Math.clz32(size), 14);
  const last = size - margin;
  places.fill(0, 0, 2 ** (32 - shift));
  let end = 0;
  let written = 0;
  // The longer nothing matches, the more bytes are passed over. Right after a match it is 31, for a step of one.
  let misses = 32;
  for (let at = 1; at <= last; ) {
    const word = inputWords.getInt32(at, true);
    const hash = hashWord(word, shift);
    const earlier = places[hash];
    places[hash] = at;
    if (inputWords.getInt32(earlier, true) !== word) {
      at += misses++ >> 5 || 1;
      continue;
    }
    end = putLiteral(end, written, at - written);
    const length = measureMatch(earlier, at, size);
    end = putCopy(end, at - earlier, length);
    at += length;
    written = at;
    if (at >= last) break;
    places[hashWord(inputWords.getInt32(at - 1, true), shift)] = at - 1;
    misses = 31;
  }
  return putLiteral(end, written, size - written);
}

/** The compressed bytes, in pieces. */
export function compress(bytes: Uint8Array): Uint8Array[] {
  const head: number[] = [];
  pushVarint(head, bytes.length);
  const pieces = [Uint8Array.from(head)];
  for (let start = 0; start < bytes.length; start += blockSize) {
    const block = bytes.subarray(start, start + blockSize);
    input.set(block);
    pieces.push(output.slice(0, compressBlock(block.length)));
  }
  return pieces;
}
