/** A dataset card: the YAML by which `datasets` and the Hub open the folder, then figures, settings and provenance. */
import * as Predicate from "effect/Predicate";
import * as Struct from "effect/Struct";
import { stringify } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import type { Column } from "../../schemas/columns.ts";
import type { SplitName } from "../../schemas/pair.ts";
import type { DatasetSummary, Tally } from "../../schemas/statistics.ts";
import { tabulateDatasets, tabulateTallies } from "../tables/datasets.ts";
import { renderMarkdown, type Section } from "../tables/document.ts";
import type { Crawl } from "./crawl.ts";
import type { Provenance } from "./provenance.ts";
import type { ExportFormat } from "./writer.ts";

export interface Card {
  readonly name: string;
  readonly isRecipe: boolean;
  readonly format: ExportFormat;
  readonly columns: readonly Column[];
  /** Of the rows written. */
  readonly rows: Readonly<Partial<Record<SplitName, number>>>;
  readonly languages: readonly string[];
  readonly topics: readonly Tally[];
  readonly extractors: readonly Tally[];
  /** Rows that the dataset has in the store, and that were forgotten since. */
  readonly forgotten: number;
  readonly figures?: { readonly summary: DatasetSummary; readonly drops: readonly Tally[] };
  readonly provenance: Provenance;
  readonly crawl?: Crawl;
}

function renderHeader({ name, format, columns, rows, languages }: Card): string {
  const files = Object.keys(rows).map((split) => ({ split, path: `${split}.${format}` }));

  // Arrow's JSON reader parses a day, and as a string it would come back with a time.
  const typeOf = (column: string): string => (format === "jsonl" && column === "date" ? "date32" : "string");
  const features = columns.map(({ name }) => ({ name, dtype: typeOf(name) }));
  // pandas would take the title "NA" for a missing one, and the id "007" for 7.
  const reading = format === "csv" ? { keep_default_na: false, na_values: [""], features } : {};
  const header = {
    pretty_name: name,
    language: languages,
    task_categories: ["summarization"],
    configs: [{ config_name: "default", data_files: files, ...reading }],
    // Left to guess, `datasets` makes numbers of ids, and fails on a column that one split leaves empty.
    dataset_info: { features },
  };
  // Python reads YAML 1.1, where an unquoted "no" is false.
  return `---\n${stringify(header, { version: "1.1", directives: false, aliasDuplicateObjects: false })}---\n\n`;
}

function flatten(value: unknown, path: string): string[][] {
  if (!Predicate.isObject(value)) return [[path, typeof value === "string" ? value : JSON.stringify(value)]];
  return Object.entries(value).flatMap(([name, inner]) => flatten(inner, `${path}.${name}`));
}

/** A Hub dataset's input is its name and commit, and that of files their hash. No path is among them. */
function describeSource(input: string): string {
  return input.includes("@") ? `the Hub dataset ${input.replace(":@", "@")}` : `files with the content hash ${input}`;
}

const legalBases = {
  permission: "that they have the publisher's permission",
  research: "that the exception for scientific research applies to them (Article 3 of Directive (EU) 2019/790)",
};

function describeOrigin({ crawl, provenance }: Card): string[] {
  const files = provenance.ingest?.ingredients.inputs.data ?? provenance.import?.ingredients.inputs.files;
  const when = crawl?.days.length
    ? `, fetched ${crawl.days.length > 1 ? "from" : "on"} ${crawl.days.join(" to ")}`
    : "";
  const inherited = provenance.published?.ingredients.inputs.data;
  return [
    ...(crawl ? [`Its articles are from ${crawl.method.site.origin}${when}.`] : []),
    ...(crawl?.legalBasis
      ? [`Reservations of text and data mining were not applied: its makers state ${legalBases[crawl.legalBasis]}.`]
      : []),
    ...(files ? [`Its articles are from ${describeSource(files)}.`] : []),
    ...(inherited ? [`It inherits the splits of ${describeSource(inherited)}.`] : []),
    ...["compare", "inherit", "split"].flatMap((stage) => provenance[stage]?.said ?? []),
  ];
}

function tabulateMethod(card: Card): Section[] {
  const stages = Object.entries(card.provenance).flatMap(([name, made]) => (made ? [{ name, ...made }] : []));
  const settings = stages.flatMap(({ name, ingredients, pinned }) => {
    const days = Struct.pick({ ...ingredients.pins, ...pinned } as Record<string, unknown>, [
      "validationFrom",
      "testFrom",
    ]);
    return flatten(
      Struct.omit({ ...ingredients.settings, ...days } as Record<string, unknown>, ["site", "sites", "codec"]),
      name,
    );
  });
  const site = card.crawl ? flatten(card.crawl.method.site, `sites.${card.crawl.method.siteName}`) : [];
  const hashes = stages.flatMap(({ name, outputs }) =>
    Object.entries(outputs).map(([output, { hash, rows }]) => [`${name}: ${output}`, String(rows), hash]),
  );
  const trusted = stages.filter((stage) => stage.trusted !== undefined).map(({ name }) => name);
  const notes = [
    `Exported by Sunto ${manifest.version}.`,
    ...describeOrigin(card),
    ...(trusted.length > 0 ? [`Made by earlier code, and kept with --trust: ${trusted.join(", ")}.`] : []),
  ];
  return [
    { title: "Settings", table: [["Setting", "Value"], ...settings, ...site], notes: [] },
    { title: "Provenance", table: [["Stage and output", "Rows", "Content hash"], ...hashes], notes },
  ];
}

function introduce({ name, isRecipe, crawl, format }: Card): string[] {
  if (isRecipe) {
    return [
      "This is the recipe of a summarization dataset, and holds no news text. Each row has an article's URL, and the " +
        "SHA-256 of its source and its target. The site's terms of use and copyright apply to what you fetch.",
      `To rebuild it with Sunto, download this folder and run: pipeline run datasets --data ${name}=FOLDER`,
      `To list the articles that have changed or vanished, then run: pipeline show compare:${name}`,
    ];
  }
  return [
    "A summarization dataset: in each row, source is an article and target is its summary.",
    crawl
      ? "The text is under its publisher's copyright. Do not redistribute it without their permission."
      : "The text is under the terms of the data that it was made from.",
    ...(format === "csv" ? ["A text that a spreadsheet would run as a formula has an apostrophe in front."] : []),
  ];
}

export function renderCard(card: Card): string {
  const { name, figures, forgotten } = card;
  const rows = { train: 0, validation: 0, test: 0, ...card.rows };
  const drops = [...(figures?.drops ?? []), ...(forgotten > 0 ? [{ name: "forgotten", rows: forgotten }] : [])];
  const statistics: Section = figures
    ? {
        ...tabulateDatasets([[name, [{ ...figures.summary, ...rows }]]]),
        notes: forgotten > 0 ? ["The means and vocabularies still count the forgotten rows."] : [],
      }
    : { title: "", table: [["Split", "Pairs"], ...Object.entries(rows).map((row) => row.map(String))], notes: [] };
  const sections = [
    { ...statistics, title: "Statistics" },
    ...tabulateTallies("Topics", "Topic", [["Pairs", card.topics]]),
    ...tabulateTallies("Extractors", "Extractor", [["Pairs", card.extractors]]),
    ...tabulateTallies("Dropped rows", "Reason", [["Rows", drops]]),
    ...tabulateMethod(card),
  ];
  return renderHeader(card) + renderMarkdown({ title: name, notes: introduce(card), sections });
}
