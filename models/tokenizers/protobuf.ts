/** As much of Protocol Buffers' wire format as a SentencePiece model uses. */

/** A whole number, or the bytes of a float, a string or an inner message. */
type Value = number | Buffer;

/** Each field's values, by its number. */
export function readMessage(bytes: Buffer): Value[][] {
  const fields: Value[][] = [];
  let at = 0;
  const take = (length: number): Buffer => {
    at += length;
    if (at > bytes.length) throw new Error("it is cut short, or is not a SentencePiece model");
    return bytes.subarray(at - length, at);
  };
  const readVarint = (): number => {
    let value = 0;
    for (let scale = 1; scale < 2 ** 70 && at < bytes.length; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
    throw new Error("it is cut short, or is not a SentencePiece model");
  };
  const readers = [readVarint, () => take(8), () => take(readVarint()), undefined, undefined, () => take(4)];
  while (at < bytes.length) {
    const key = readVarint();
    const read = readers[key & 7];
    if (!read) throw new Error("it is not a SentencePiece model");
    fields[key >>> 3] ??= [];
    fields[key >>> 3].push(read());
  }
  return fields;
}

export function writeField(field: number, value: Value | Float32Array): Buffer {
  const varint = (rest: number): number[] => (rest < 128 ? [rest] : [(rest & 127) | 128, ...varint(rest >>> 7)]);
  if (typeof value === "number") return Buffer.from([...varint(field << 3), ...varint(value)]);
  const head =
    value instanceof Float32Array ? varint((field << 3) | 5) : [...varint((field << 3) | 2), ...varint(value.length)];
  return Buffer.concat([Buffer.from(head), new Uint8Array(value.buffer, value.byteOffset, value.byteLength)]);
}
