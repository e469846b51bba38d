/** A report as data, and as Markdown, CSV and plain text. Every string is escaped here, so users' text stays text. */
import { alignColumns, printable } from "../../text/columns.ts";
import { guardFormula } from "../csv-cells.ts";
import type { Html } from "./markup.ts";

/** Stored reports are read back in this shape, so a new field must be optional. */
export interface Section {
  readonly title: string;
  /** The first row is the header. The first column holds names, and the others figures. It may be empty. */
  readonly table: readonly (readonly string[])[];
  readonly notes: readonly string[];
  /** The stage behind each row, or behind each of its figures. */
  readonly stages?: readonly (string | readonly string[])[];
  /** Where each column's best scores are in `table`. */
  readonly best?: readonly (readonly [row: number, column: number])[];
  /** Its cells hold words, and not figures. */
  readonly prose?: boolean;
  /** The rest are for the page alone. A figure stands above its table, and folds it away. */
  readonly figure?: Html;
  readonly folded?: boolean;
  /** For each row's figures, from 0 to 1. */
  readonly shades?: readonly (readonly (number | null)[])[];
}

export interface Document {
  readonly title: string;
  /** They hold for every table. */
  readonly notes: readonly string[];
  readonly sections: readonly Section[];
}

export const isBest = ({ best = [] }: Section, row: number, column: number): boolean =>
  best.some((place) => place[0] === row && place[1] === column);

const number = String.raw`-?\d[\d,.]*(?:e[+-]\d+)?`;
const beforeInterval = new RegExp(String.raw`(?<=^${number}) (?=\(${number}–${number}\)$)`);

export const splitInterval = (cell: string): [figure: string, interval?: string] =>
  cell.split(beforeInterval) as [string, string?];

/** The tables whose title starts so, each with its versions over seeds and without leaks. */
export function selectSections({ sections }: Document, start: string): Section[] {
  const matches = (title: string): boolean => title.toLowerCase().startsWith(start.toLowerCase());
  return sections.filter(
    ({ title }) => matches(title) || matches(title.replace(/^(Over seeds|Without [\d,]+ leaked): /, "")),
  );
}

const oneLine = (text: string): string => printable(text.replace(/\s+/g, " "));

export function renderMarkdown({ title, notes, sections }: Document): string {
  const plain = (text: string): string => oneLine(text).replace(/[\\`*_[\]<>|&~$]/g, "\\$&");
  const tabulate = (section: Section): string => {
    const [header, ...body] = section.table.map((cells, row) =>
      cells.map((cell, column) => (isBest(section, row, column) ? `**${plain(cell)}**` : plain(cell))),
    );
    const rule = header.map((_, column) => (column === 0 || section.prose ? ":--" : "--:"));
    return [header, rule, ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  };
  const blocks = sections.flatMap((section) => [
    `## ${plain(section.title)}`,
    ...(section.table.length > 0 ? [tabulate(section)] : []),
    ...section.notes.map(plain),
  ]);
  return `${[`# ${plain(title)}`, ...notes.map(plain), ...blocks].join("\n\n")}\n`;
}

/** A row for each figure, with its table's notes, so that any number of tables make one frame. */
export function renderCsv({ notes, sections }: Document): string {
  const quote = (text: string): string => `"${guardFormula(oneLine(text)).replaceAll('"', '""')}"`;
  const figure = new RegExp(String.raw`^\+?(${number})%?(?: \((${number})–(${number})\))?`);
  const rows = sections.flatMap(({ title, table: [header, ...body], stages, prose, notes: own }) => {
    const noted = quote([...own, ...notes].join(" "));
    return body.flatMap(([name, ...cells], row) =>
      cells.map((cell, column) => {
        const [, value, low, high] = (!prose && figure.exec(cell)) || [];
        const stage = stages?.[row] ?? "";
        const names = [title, name, header[column + 1]].map(quote);
        return [
          ...names,
          value?.replaceAll(",", ""),
          low,
          high,
          quote(cell),
          quote(typeof stage === "string" ? stage : stage[column]),
          noted,
        ].join(",");
      }),
    );
  });
  return `\uFEFF${["table,row,column,value,low,high,printed,stage,notes", ...rows].join("\n")}\n`;
}

export function renderText({ notes, sections }: Omit<Document, "title">): string {
  const blocks = sections.map((section) =>
    [oneLine(section.title), ...alignColumns(section.table), ...section.notes.map(oneLine)].join("\n"),
  );
  return `${[...blocks, ...notes.map(oneLine)].join("\n\n")}\n`;
}
