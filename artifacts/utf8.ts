/** A text that is only passed on need not be decoded and encoded again: a table takes its UTF-8 in place of a string. */

export class Utf8 {
  readonly bytes: Uint8Array;
  /** That of the string, by which a table's row groups are cut. */
  readonly length: number;

  constructor(bytes: Uint8Array, length: number) {
    this.bytes = bytes;
    this.length = length;
  }
}

export type Text = string | Utf8;

/** A row whose named columns may be encoded. */
export type Encoded<Row, Name extends keyof Row = keyof Row> = {
  readonly [Column in keyof Row]: Column extends Name
    ? string extends Row[Column]
      ? Row[Column] | Utf8
      : Row[Column]
    : Row[Column];
};

/** Gives the number of bytes, which is at most three times the text's length. */
export function writeText(buffer: Buffer, text: Text, at: number): number {
  if (typeof text === "string") return buffer.write(text, at);
  buffer.set(text.bytes, at);
  return text.bytes.length;
}
