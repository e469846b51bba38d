/** Cleaning of scraped text. Only what is surely markup goes, and cleaning twice equals cleaning once. */
import { decodeHTMLStrict } from "entities/decode";
import { copyCodes, usualCodes } from "./codes.ts";

const blockNames = `address article aside blockquote body br caption center dd div dl dt figcaption figure footer form
  h[1-6] head header hr html li main nav ol p pre section table tbody tfoot thead title tr ul`;
const cellNames = "td th";
const inlineNames = `a abbr audio b big button cite code del em embed font i iframe img input ins label link mark meta
  noscript object picture q s script small source span strike strong style sub sup svg time u video wbr`;
const bareAttributes = "allowfullscreen async autoplay checked controls defer disabled hidden itemscope loop muted";

const anyOf = (names: string): string => `(?:${names.split(/\s+/).join("|")})`;

// An attribute needs a value or a known name, so that the prose in "a<b and c>d" is not taken for a tag.
const attribute = String.raw`(?:[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)|data-[\w-]+|${anyOf(bareAttributes)})`;
const tagsOf = (names: string): RegExp => new RegExp(String.raw`</?${anyOf(names)}(?:\s+${attribute})*\s*/?>`, "gi");

const blockTags = tagsOf(blockNames);
const cellTags = tagsOf(cellNames);
const inlineTags = tagsOf(inlineNames);
/** Where none is closed, it is no HTML but the mark between sentences in BertSum's files. */
const loneQuote = /<q>/g;
const hiddenElements =
  /<!--(?:(?!<!--)[\s\S])*?-->|<!doctype[^<>]*>|<(script|style)\b[^<>]*>(?:(?!<\1)[\s\S])*?<\/\1\s*>/gi;

// A terminal's colours and movements, its titles and links, and its short commands. The one-character forms of their
// openings also turn up in wrongly decoded text, so only that of a colour counts.
const escapes =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: removing them is the point
  /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\x9c\n]*(?:[\x07\x9c]|\x1b\\)|[#%(-+][0-~]|[78=>c])|\x9b[\d;]+m/g;

/** Removes a terminal's escape sequences whole. */
export const stripEscapes = (text: string): string =>
  text.includes("\x1b") || text.includes("\x9b") ? text.replace(escapes, "") : text;

/** For a label, which is otherwise kept as it is written. */
export const stripControls = (text: string): string => stripEscapes(text).replace(/(?!\s)\p{Cc}/gu, "");

// Controls other than white space, the soft hyphen, and zero-width and direction marks.
const invisible =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: removing them is the point
  /[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g;
// Windows-1252 that was read as Latin-1 has controls for its quotation marks and dashes. In misread UTF-8 they follow a first byte.
const misreadMarks = /(?<![ÂÃÅÐÑâ]|â[\x80-\x9f])[\x80\x91-\x97]+/g;
const windowsMarks = (run: string): string => decodeHTMLStrict(run.replace(/./g, (mark) => `&#${mark.charCodeAt(0)};`));
// Joiners spell emoji and Persian or Indic words, so they stay between two characters of such scripts.
const strayJoiners = /[\u200c\u200d](?:(?<![\u0600-\u1fff\u2190-\ufe0f].)|(?![\u0600-\u1fff\u2190-\ufe0f]))/g;
const untidySpace = /[\s\x85]{2,}|[^\S \n]|\x85/g;
const lineBreak = /[\n\v\f\r\x85\u2028\u2029]/;

/** Each layer of markup takes a pass over the text. After so many, what could open another goes. */
const mostLayers = 32;

/** Gives NFC text without markup or invisible characters, with single spaces and single line breaks. */
export function cleanText(text: string): string {
  let current = text;
  // Feeds often escape their markup once more, so one layer can uncover another.
  for (let layer = 0; ; layer++) {
    const tidy = normalizeCharacters(layer < mostLayers ? current : current.replace(/[<&]/g, " "));
    current = stripMarkup(tidy);
    if (current === tidy) return tidy;
  }
}

/** What `survey` finds: two spaces together, a no-break space, and what is no Latin letter, sign or space. */
const [spaces, noBreak, foreign] = [1, 2, 4];
const kinds = new Uint8Array(1 << 16).fill(foreign).fill(0, 0x21, 0x7f).fill(0, 0xa1, 0x250).fill(0, 0x2010, 0x2028);
[kinds[0x0a], kinds[0x20], kinds[0xa0], kinds[0xad], kinds[0x20ac]] = [spaces, spaces, spaces | noBreak, foreign, 0];

const codes = usualCodes;

function survey(text: string): number {
  if (copyCodes(text) !== codes) return foreign;
  let found = 0;
  for (let at = 0, last = 0, size = text.length; at < size; at++) {
    const kind = kinds[codes[at]];
    found |= kind & (last | ~spaces);
    last = kind;
  }
  return found;
}

const tidySpace = (text: string): string =>
  text.replace(untidySpace, (run) => (lineBreak.test(run) ? "\n" : " ")).trim();

/** Most texts need little of this, which one look at them shows. */
function normalizeCharacters(text: string): string {
  const found = survey(text);
  if (found === 0) return text.trim();
  if (found === noBreak) return text.replaceAll("\xa0", " ").trim();
  if (found < foreign) return tidySpace(text);
  return tidySpace(
    stripEscapes(text.toWellFormed())
      .replace(misreadMarks, windowsMarks)
      .replace(invisible, "")
      .replace(strayJoiners, ""),
  ).normalize("NFC");
}

function stripMarkup(text: string): string {
  const untagged = text.includes("<")
    ? text
        .replace(loneQuote, /<\/q>/i.test(text) ? "" : "\n")
        .replace(hiddenElements, " ")
        .replace(blockTags, "\n")
        .replace(cellTags, " ")
        .replace(inlineTags, "")
    : text;
  // Strict decoding wants the semicolon, which spares "AT&T" and "?a=1&copy=2".
  return untagged.includes("&") ? decodeHTMLStrict(untagged) : untagged;
}
