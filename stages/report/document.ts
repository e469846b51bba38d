/** A report as data, and as Markdown, LaTeX, CSV and plain text. Every string is escaped here, so users' text stays text. */
import { alignColumns } from "../../text/columns.ts";
import { guardFormula } from "../ingest/csv-cells.ts";
import type { Html } from "./markup.ts";

export interface Section {
  readonly title: string;
  /** The first row is the header. The first column holds names, and the others figures. It may be empty. */
  readonly table: readonly (readonly string[])[];
  readonly notes: readonly string[];
  /** The stage behind each row. */
  readonly stages?: readonly string[];
  /** The rest are for the page alone. A figure stands above its table, and folds it away. */
  readonly figure?: Html;
  readonly folded?: boolean;
  /** For each row's figures, from 0 to 1. */
  readonly shades?: readonly (readonly (number | null)[])[];
}

export interface Document {
  readonly title: string;
  readonly notes: readonly string[];
  readonly sections: readonly Section[];
}

export function renderMarkdown({ title, notes, sections }: Document): string {
  const plain = (text: string): string => text.replace(/[\\`*_[\]<>|&~$]/g, "\\$&").replace(/\s+/g, " ");
  const row = (cells: readonly string[]): string => `| ${cells.map(plain).join(" | ")} |`;
  const section = ({ title, table: [header, ...body], notes }: Section): string[] => [
    `## ${plain(title)}`,
    ...(header ? [[header, header.map((_, i) => (i === 0 ? ":--" : "--:")), ...body].map(row).join("\n")] : []),
    ...notes.map(plain),
  ];
  return `${[`# ${plain(title)}`, ...notes.map(plain), ...sections.flatMap(section)].join("\n\n")}\n`;
}

// Brackets are among them because a row that begins with one would become an argument of the rule or break before it.
const texNames: Readonly<Record<string, string>> = {
  "\\": "\\textbackslash{}",
  "~": "\\textasciitilde{}",
  "^": "\\textasciicircum{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "|": "\\textbar{}",
  "[": "{[}",
  "*": "{*}",
  "–": "--",
  "±": "$\\pm$",
  "≥": "$\\geq$",
  "→": "$\\rightarrow$",
};

export function renderLatex({ sections }: Document): string {
  const plain = (text: string): string =>
    text.replace(/\s+/g, " ").replace(/[\\~^<>|[*–±≥→{}$&#_%]/g, (sign) => texNames[sign] ?? `\\${sign}`);
  const row = (cells: readonly string[]): string => `${cells.map(plain).join(" & ")} \\\\`;
  const section = ({ title, table: [header, ...body], notes }: Section): string[] => [
    "",
    ...notes.map((note) => `% ${note.replace(/\s+/g, " ")}`),
    "\\begin{table*}\n\\centering\\small",
    `\\begin{tabular}{l${"r".repeat(header.length - 1)}}`,
    ...["\\toprule", row(header), "\\midrule", ...body.map(row), "\\bottomrule"],
    `\\end{tabular}\n\\caption{${plain(title)}}\n\\end{table*}`,
  ];
  return `${["% Needs \\usepackage{booktabs}.", ...sections.filter(({ table }) => table.length > 0).flatMap(section)].join("\n")}\n`;
}

/** A row for each figure, so that any number of tables make one frame. */
export function renderCsv({ sections }: Document): string {
  const quote = (text: string): string => `"${guardFormula(text).replaceAll('"', '""')}"`;
  const rows = sections.flatMap(({ title, table: [header, ...body], stages }) =>
    body.flatMap(([name, ...cells], row) =>
      cells.map((cell, column) => {
        const [, value, low, high] = /^\+?(-?[\d,.]+)%?(?: \((-?[\d.]+)–(-?[\d.]+)\))?/.exec(cell) ?? [];
        const names = [title, name, header[column + 1]].map(quote);
        return [...names, value?.replaceAll(",", ""), low, high, quote(cell), quote(stages?.[row] ?? "")].join(",");
      }),
    ),
  );
  return `\uFEFF${["table,row,column,value,low,high,printed,stage", ...rows].join("\n")}\n`;
}

export function renderText({ notes, sections }: Omit<Document, "title">): string {
  const blocks = sections.map((section) =>
    [section.title, ...alignColumns(section.table), ...section.notes].join("\n"),
  );
  return `${[...blocks, ...notes].join("\n\n")}\n`;
}
