/** A text as an array of its UTF-16 codes, for inner loops. */

/** Room for all but very long texts. A loop is half as fast again over a constant array, so each module takes it as its own. */
export const usualCodes = new Uint16Array(2 ** 16);
const usualBytes = Buffer.from(usualCodes.buffer);
let longBytes = Buffer.alloc(0);

/**
 * The text and a closing line break, valid until the next call: in `usualCodes`, if they fit. V8 reads an array faster than its many
 * kinds of string.
 */
export function copyCodes(text: string): Uint16Array {
  const isUsual = text.length < usualCodes.length;
  if (!isUsual && 2 * text.length >= longBytes.length) longBytes = Buffer.allocUnsafeSlow(4 * text.length);
  (isUsual ? usualBytes : longBytes).write(text, "utf16le");
  const codes = isUsual ? usualCodes : new Uint16Array(longBytes.buffer);
  codes[text.length] = 10;
  return codes;
}

/** Outside it lie Latin letters and punctuation, each of which lowers to one character whatever stands beside it. */
export const beyondPlainLatin = /[\u0130\u0250-\u1fff\u2100-\uffff]/;

export const plainLatinCodes: readonly number[] = Array.from({ length: 0x2100 }, (_, code) => code).filter(
  (code) => !beyondPlainLatin.test(String.fromCharCode(code)),
);
