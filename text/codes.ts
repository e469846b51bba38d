/** A text as an array of its UTF-16 codes, for inner loops. */

let scratch = new Uint16Array(0);
let scratchBytes = Buffer.alloc(0);

/** The text and a closing line break, valid until the next call. V8 reads an array faster than its many kinds of string. */
export function copyCodes(text: string): Uint16Array {
  if (text.length >= scratch.length) {
    scratch = new Uint16Array(2 * text.length + 1024);
    scratchBytes = Buffer.from(scratch.buffer);
  }
  scratchBytes.write(text, "utf16le");
  scratch[text.length] = 10;
  return scratch;
}

/** Outside it lie Latin letters and punctuation, each of which lowers to one character whatever stands beside it. */
export const beyondPlainLatin = /[\u0130\u0250-\u1fff\u2100-\uffff]/;

export const plainLatinCodes: readonly number[] = Array.from({ length: 0x2100 }, (_, code) => code).filter(
  (code) => !beyondPlainLatin.test(String.fromCharCode(code)),
);
