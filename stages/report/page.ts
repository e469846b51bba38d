/** The report as one page, whose own policy forbids any request and any script but its own. */
import { hash } from "node:crypto";
import { type Document, isBest, type Section, splitInterval } from "../../formats/tables/document.ts";
import { Html, html } from "../../formats/tables/markup.ts";
import { script } from "./script.ts";
import { style } from "./style.ts";

export interface Chapter {
  readonly title: string;
  readonly sections: readonly Section[];
  readonly content?: Html;
}

/** A cached page has these in place of what belongs to one run. */
export const [runLink, runChapter] = ["<!--link-->", "<!--run-->"];

function renderTable(section: Section): Html | undefined {
  const {
    table: [header, ...body],
    stages,
    shades,
    prose,
  } = section;
  const cell = (text: string, row: number, column: number): Html => {
    const [[figure, interval], shade] = [splitInterval(text), shades?.[row][column]];
    const colour = typeof shade === "number" && html` style="background:rgb(var(--heat)/${0.08 + 0.5 * shade})"`;
    const shown = isBest(section, row + 1, column + 1) ? html`<b title="The best score">${figure}</b>` : figure;
    return html`<td${colour}>${shown}${interval && html` <small>${interval}</small>`}</td>`;
  };
  const rows = body.map(
    ([name, ...cells], row) =>
      html`<tr><th scope="row" title="${[...new Set([stages?.[row] ?? []].flat())].join(" ")}">${name}</th>${cells.map((text, at) => cell(text, row, at))}</tr>`,
  );
  return (
    header &&
    html`<div class="wide"><table class="${prose && "prose"}"><thead><tr>${header.map((name) => html`<th>${name}</th>`)}</tr></thead><tbody>${rows}</tbody></table></div>`
  );
}

function renderSection(section: Section): Html {
  const { title, figure, folded } = section;
  const [table, notes] = [renderTable(section), section.notes.map((note) => html`<p class="note">${note}</p>`)];
  if (folded) return html`<details><summary>${title}</summary>${table}${notes}</details>\n`;
  const body = figure
    ? [figure, table && html`<details><summary>As a table</summary>${table}${notes}</details>`]
    : [table, notes];
  return html`<section><h3>${title}</h3>${body}</section>\n`;
}

export function renderHtml({ title, notes }: Omit<Document, "sections">, all: readonly Chapter[]): string {
  const chapters = all.filter(({ sections, content }) => content || sections.length > 0);
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash("sha256", script, "base64")}'`;
  return html`<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title><style>${new Html(style)}</style>
<nav>${chapters.map(({ title }) => html`<a href="#${title}">${title}</a>`)}${new Html(runLink)}</nav>
<h1>${title}</h1>${notes.map((note) => html`<p class="note">${note}</p>`)}
${chapters.map(({ title, sections, content }) => html`<h2 id="${title}">${title}</h2>${sections.map(renderSection)}${content}`)}
${new Html(runChapter)}<script>${new Html(script)}</script></html>\n`.text;
}
