/** Languages, and a guess at whether a text is in Italian, Spanish or English. */
import { beyondPlainLatin, copyCodes, plainLatinCodes } from "./codes.ts";
import { isNonLatin } from "./scripts.ts";

/** An ISO 639 code. Only it, es and en have a stemmer and abbreviations of their own. */
export type Language = string;

// Frequent words that are rare in the other two languages. Italian comes first, so it wins ties.
const markers = {
  it: `il di che è per della delle dei degli nel nella nei alla gli sono non più anche ha hanno dal dalla sul sulla
       questo questa stato stata essere dopo ed tra dell nell perché e da`,
  es: `el los las y que por para es en más como pero sus fue está este esta han muy sobre también desde hasta
       según años cuando hay ya de`,
  en: `the of and to is that for with was were has have from by it this are his her said been will at on
       be as an who they`,
};
const languages = Object.keys(markers) as (keyof typeof markers)[];

/** The markers as a tree of their letters. A node is a row: its child for each letter, and at 0 its language, from 1. */
const [rowWidth, noMarker, root] = [64, 0, 64];
const tree = new Uint16Array(rowWidth * 512);
/** From 1, for a to z and à to ÿ. Any other character has 0. */
const numberLetter = (code: number): number =>
  code >= 97 && code <= 122 ? code - 96 : code >= 0xe0 && code <= 0xff ? code - 0xc5 : 0;
const letterOf = new Uint8Array(1 << 16);
for (const code of plainLatinCodes)
  letterOf[code] = numberLetter(String.fromCharCode(code).toLowerCase().charCodeAt(0));
let lastNode = root;
for (const [index, name] of languages.entries()) {
  for (const word of markers[name].split(/\s+/)) {
    let node = root;
    for (const letter of word) {
      const branch = node + numberLetter(letter.charCodeAt(0));
      if (tree[branch] === noMarker) tree[branch] = lastNode += rowWidth;
      node = tree[branch];
    }
    tree[node] = index + 1;
  }
}

/** Counts each language's commonest words in the opening of the text. In another script it is "und", undetermined. */
export function detectLanguage(text: string): Language {
  let opening = text.slice(0, 1000);
  if (beyondPlainLatin.test(opening)) {
    opening = opening.toLowerCase();
    if (isNonLatin(opening)) return "und";
  }
  const codes = copyCodes(opening);
  // Ten bits for each language's votes.
  let tally = 0;
  for (let at = 0, node = root, size = opening.length; at <= size; at++) {
    const letter = letterOf[codes[at]];
    const next = tree[node + letter];
    // All ones at a word's end, or 0. A branch would be mispredicted there.
    const isEnd = (letter - 1) >> 31;
    tally += ((1 << (10 * next)) >> 10) & isEnd;
    node = (next & ~isEnd) | (root & isEnd);
  }
  const votes = [0, tally & 1023, (tally >> 10) & 1023, tally >> 20];
  return languages[votes.indexOf(Math.max(...votes.slice(1)), 1) - 1];
}
