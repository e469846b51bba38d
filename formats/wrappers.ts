/** A summary as a script saved it: inside what Python printed, or as a list that may not be of its sentences. */
import { detectLanguage } from "../text/language.ts";
import { splitSentences } from "../text/sentences.ts";
import { areBlocks, joinBlocks } from "./blocks.ts";
import { usualNames } from "./columns.ts";
import { parseCell, quoted, resolveEscapes } from "./csv-cells.ts";

const textKeys = [...usualNames.prediction, ...usualNames.target, "translation_text", "text", "content", "output"];
const printedObject = /^\[*\s*\{\s*(['"])[\w -]+\1\s*:.*\}\s*\]*$/s;
const printedField = new RegExp(String.raw`^\[*\s*\{\s*['"](\w+)['"]\s*:\s*(${quoted})\s*\}\s*\]*$`, "s");
const printedBytes = new RegExp(`^b(${quoted})$`);

/** The text of `[{'summary_text': …}]`, `['…']`, `b'…'` or an API's blocks. Any other printed object becomes one, which is no text. */
export function unwrap(value: unknown): unknown {
  if (areBlocks(value)) return joinBlocks(value);
  if (Array.isArray(value)) return value.map(unwrap);
  if (typeof value === "object" && value !== null) {
    const [field, ...others] = Object.entries(value);
    return field && others.length === 0 && textKeys.includes(field[0]) ? unwrap(field[1]) : value;
  }
  if (typeof value !== "string") return value;
  const text = value.trim();
  const bytes = printedBytes.exec(text)?.[1];
  if (bytes) return Buffer.from(resolveEscapes(bytes.slice(1, -1)), "latin1").toString();
  if (!printedObject.test(text)) return text.startsWith("[") ? parseCell(text) : value;
  const [, key, literal] = printedField.exec(text) ?? [];
  return key ? unwrap({ [key]: resolveEscapes(literal.slice(1, -1)) }) : {};
}

function repeatEachOther(items: readonly string[]): boolean {
  const [one, other] = items.slice(0, 2).map((item) => new Set(item.toLowerCase().match(/\p{L}{3,}/gu)));
  return 2 * one.intersection(other).size > Math.min(one.size, other.size);
}

const holdSentences = (items: readonly string[]): boolean =>
  items.some((item) => splitSentences(item, detectLanguage(item)).length > 1);

const endsOpen = (item: string): boolean => /[\p{L}\p{N}]$/u.test(item.trim());

/**
 * Whether a column's lists are of whole summaries, as beams and several references are. Those say the same thing twice,
 * or have several sentences each, or come in one number on every row without ending as sentences do.
 */
export function areAlternatives(lists: readonly (readonly string[])[]): boolean {
  const sample = lists.slice(0, 200);
  const isFixed = lists.length > 2 && lists.every(({ length }) => length === lists[0].length);
  const telling = sample.filter(
    (items) => repeatEachOther(items) || holdSentences(items) || (isFixed && items.slice(0, -1).some(endsOpen)),
  );
  return 2 * telling.length > sample.length;
}
