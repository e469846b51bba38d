/** Cuts JSON text into values as it streams: the items of one array, or objects that follow one another. */
import { isObjectKeyword } from "effect/Predicate";
import { countLineBreaks, type Decoding, readText, refuse } from "../decoding.ts";
import type { DataFile } from "../files.ts";
import { limits } from "../limits.ts";

/** `plain` is its object, where that is known already. */
export type JsonValue = {
  readonly text: string;
  readonly line: number;
  readonly inArray: boolean;
  readonly plain?: object;
};

const stringOrNaN = /"[^"\\]*(?:\\.[^"\\]*)*"|\bNaN\b/g;

/** The line's object, if it is just one, whose values are neither nested nor rounded. Most lines are, and need no other reading. */
function parsePlainLine(line: string): object | undefined {
  try {
    const row: object = JSON.parse(line);
    return Object.values(row).some((value) => isObjectKeyword(value) || isLongInteger(value)) ? undefined : row;
  } catch {
    return undefined;
  }
}

export async function* splitJson(file: DataFile, decoding: Decoding): AsyncGenerator<JsonValue[]> {
  const structure = /["{}[\],\n]/g;
  const stringEnd = /["\\\n]/g;
  let line = file.piece?.first ?? 1;
  let startLine = 1;
  let depth = 0;
  let inString = false;
  let escaped = false;
  let inArray = false;
  let seen = false;
  /** The current value's text from earlier chunks; null between values. */
  let held: string | null = null;
  const refuseLine = (at: number, cause: string): Error =>
    refuse(file, `line ${at}`, `${cause}. Fix or remove that row.`);

  for await (const text of readText(file, decoding)) {
    const values: JsonValue[] = [];
    let start = 0;
    let hasPlainLines = true;
    for (let at = 0; at < text.length; at++) {
      if (escaped) {
        escaped = false;
        continue;
      }
      if (held === null) {
        const char = text[at];
        if (char === "\n") line++;
        if (char === "," || /\s/.test(char)) continue;
        if (char === (inArray ? "]" : "[") && depth === Number(inArray) && (inArray || !seen)) {
          [inArray, seen, depth] = [true, true, 1 - depth];
          continue;
        }
        if (depth === 0 && (inArray || char !== "{")) throw refuseLine(line, "this is not a JSON object, {…}");
        seen = true;
        if (depth === 0 && hasPlainLines) {
          const rest = text.slice(at, Math.max(at, text.indexOf("\n", at)));
          const plain = parsePlainLine(rest);
          hasPlainLines = plain !== undefined;
          if (plain) {
            values.push({ text: rest, line, inArray, plain });
            at += rest.length - 1;
            continue;
          }
        }
        [held, start, startLine] = ["", at, line];
      }
      const pattern = inString ? stringEnd : structure;
      pattern.lastIndex = at;
      if (!pattern.test(text)) break;
      at = pattern.lastIndex - 1;
      const char = text[at];
      if (char === '"') inString = !inString;
      else if (char === "\\") escaped = true;
      else if (inString) throw refuseLine(line, "a JSON string is not closed (write a line break in one as \\n)");
      else if (char === "\n") line++;
      else if (inArray && depth === 1 && (char === "," || char === "]")) {
        values.push({ text: held + text.slice(start, at--), line: startLine, inArray });
        held = null;
      } else if (char === "{" || char === "[") {
        if (++depth > limits.nesting) throw refuseLine(line, `the JSON is nested over ${limits.nesting} deep`);
      } else if (char !== "," && --depth === 0) {
        values.push({ text: held + text.slice(start, at + 1), line: startLine, inArray });
        held = null;
      }
    }
    if (held !== null) {
      held += text.slice(start);
      const longest = inArray || /\.(jsonl|ndjson)(\.gz)?$/i.test(file.name) ? limits.row : limits.whole;
      if (held.length > longest) {
        throw refuse(
          file,
          `line ${startLine}`,
          `one JSON value is over ${longest / 1e6} MB. Close it, or save the rows as JSON Lines.`,
        );
      }
    }
    yield values;
  }
  if (depth > 0)
    throw refuseLine(held === null ? line : startLine, "the JSON is cut short, or lacks a closing bracket");
}

/** Parses a value as Python writes it, too: NaN for null, and integers too long for a double. */
export function parseJson(file: DataFile, { text, line }: JsonValue): unknown {
  try {
    const json = text.includes("NaN") ? text.replace(stringOrNaN, (token) => (token === "NaN" ? "null" : token)) : text;
    const value = JSON.parse(json);
    return isRounded(value) ? JSON.parse(json, keepDigits) : value;
  } catch (error) {
    const [, cause, position = 0] =
      /^(.*?)(?: in JSON at position (\d+).*|, .* is not valid JSON)?$/s.exec((error as Error).message) ?? [];
    const place = `line ${line + countLineBreaks(text.slice(0, Number(position)))}`;
    throw refuse(file, place, `the JSON is broken (${cause}). Fix or remove that row.`);
  }
}

const isRounded = (value: unknown): boolean =>
  typeof value === "object" && value !== null ? Object.values(value).some(isRounded) : isLongInteger(value);

const isLongInteger = (value: unknown): boolean => Number.isInteger(value) && !Number.isSafeInteger(value);

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  return isLongInteger(value) && /^-?\d{16}/.test(context?.source ?? "") ? context?.source : value;
}
