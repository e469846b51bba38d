/** Tables for a terminal. */

/** Text on one line, without the control characters that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/\r?\n/g, " ↵ ").replace(/\p{Cc}/gu, " ");
}

/** Pads each column to its widest cell. The first `left` columns are aligned left, and the others right. */
export function alignColumns(table: readonly (readonly string[])[], left = 1): string[] {
  const rows = table.map((cells) => cells.map(printable));
  const widths = (rows[0] ?? []).map((_, i) => Math.max(...rows.map((cells) => cells[i].length)));
  const pad = (cell: string, i: number): string => (i < left ? cell.padEnd(widths[i]) : cell.padStart(widths[i]));
  return rows.map((cells) => cells.map(pad).join("  ").trimEnd());
}
