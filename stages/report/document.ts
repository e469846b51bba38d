/** A report as data, and as HTML, Markdown and plain text. Every string is escaped here, so users' text stays text. */
import { alignColumns } from "../../text/columns.ts";

export interface Section {
  readonly title: string;
  /** The first row is the header. The first column holds names, and the others figures. It may be empty. */
  readonly table: readonly (readonly string[])[];
  readonly notes: readonly string[];
}

export interface Document {
  readonly title: string;
  readonly notes: readonly string[];
  readonly sections: readonly Section[];
}

const style = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; font-size: 1.2rem; }
div { overflow-x: auto; }
table { border-collapse: collapse; border-block: 2px solid; font-variant-numeric: tabular-nums; }
thead { border-bottom: 1px solid; }
th, td { padding: 0.3rem 0.8rem; text-align: right; white-space: nowrap; }
th:first-child, td:first-child { text-align: left; }
tbody tr:nth-child(even) { background: #8881; }
section p { font-size: 0.85rem; opacity: 0.8; overflow-wrap: anywhere; }`;

export function renderHtml({ title, notes, sections }: Document): string {
  const tag = (name: string) => (text: string) =>
    `<${name}>${text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)}</${name}>`;
  const row = (name: string) => (cells: readonly string[]) => `<tr>${cells.map(tag(name)).join("")}</tr>`;
  const section = ({ title, table: [header, ...body], notes }: Section): string[] => [
    `<section>${tag("h2")(title)}`,
    ...(header
      ? [`<div><table><thead>${row("th")(header)}</thead><tbody>`, ...body.map(row("td")), "</tbody></table></div>"]
      : []),
    ...notes.map(tag("p")),
    "</section>",
  ];
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `${tag("title")(title)}<style>${style}</style>`,
    tag("h1")(title),
    ...notes.map(tag("p")),
    ...sections.flatMap(section),
    "</html>\n",
  ].join("\n");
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

export function renderText({ notes, sections }: Omit<Document, "title">): string {
  const blocks = sections.map((section) =>
    [section.title, ...alignColumns(section.table), ...section.notes].join("\n"),
  );
  return `${[...blocks, ...notes].join("\n\n")}\n`;
}
