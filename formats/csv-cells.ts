/** What a CSV cell stands for beyond its text: a null, a list, or a text that is kept from being a formula. */

// What pandas, R, Excel and databases write for a missing value.
const nulls = new Set(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", "\\N"]);
const formula = /^'*\s*[=+\-@]|^'*[\t\r]/;
export const quoted = String.raw`'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"`;
const list = new RegExp(String.raw`^\[\s*(?:(?:${quoted})(?:,\s*|\s*))*\]$`);

/** Keeps a spreadsheet from running a text as a formula, by an apostrophe that `parseCell` takes off again. */
export const guardFormula = (text: string): string => (formula.test(text) ? `'${text}` : text);

/** In a table that quotes nothing a text keeps its quotation marks. Excel and pandas wrap such a text and double them. */
export const unquote = (cell: string): string =>
  cell.includes('""') && /^".*"$/s.test(cell) && !cell.slice(1, -1).replaceAll('""', "").includes('"')
    ? cell.slice(1, -1).replaceAll('""', '"')
    : cell;

export function parseCell(text: string): string | string[] | null {
  if (nulls.has(text)) return null;
  if (text.startsWith("'") && formula.test(text)) return text.slice(1);
  // pandas writes a list of sentences as Python would print it.
  if (!text.startsWith("[") || !list.test(text)) return text;
  return Array.from(text.matchAll(new RegExp(quoted, "g")), ([item]) => resolveEscapes(item.slice(1, -1)));
}

export function resolveEscapes(text: string): string {
  return text.replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U000[\da-fA-F]{5}|.)/g, (_, code: string) =>
    code.length > 1
      ? String.fromCodePoint(Number.parseInt(code.slice(1), 16))
      : ({ n: "\n", r: "\r", t: "\t" }[code] ?? code),
  );
}
