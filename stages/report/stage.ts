/** Writes report.html and report.md, and summary.txt with the main tables for the terminal. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { files, many, type TableReader, table } from "../../engine/ports.ts";
import { defineStage } from "../../engine/stage.ts";
import { attempt, type Problem } from "../../schemas/errors.ts";
import { Score } from "../../schemas/prediction.ts";
import { ReinforcementPoint } from "../../schemas/rewriting.ts";
import { DatasetSummary, Tally, TrainingPoint } from "../../schemas/statistics.ts";
import { renderHtml, renderMarkdown, renderText, type Section } from "./document.ts";
import { Comparison, Quote, tabulateComparison, tabulateQuote } from "./published.ts";
import { type Named, tabulateDatasets, tabulateScores, tabulateTallies } from "./sections.ts";
import { tabulateRewards, tabulateTraining } from "./training.ts";

const ScoreTable = Schema.Struct({
  title: Schema.String,
  /** `scores` is a member of the input of that name. */
  rows: Schema.Array(Schema.Struct({ name: Schema.String, scores: Schema.String })),
  published: Schema.optional(Quote),
  /** Left out of the terminal's summary. */
  reportOnly: Schema.optional(Schema.Boolean),
  /** Asks for the columns of Bae et al., in this measure. */
  averaged: Schema.optional(Schema.Literals(["f", "recall"])),
});

function readNamed<Row>(
  readers: Readonly<Record<string, TableReader<Row>>>,
  names = Object.keys(readers).sort(),
): Effect.Effect<Named<Row>, Problem> {
  return Effect.forEach(names, (name) => Effect.map(readers[name].all, (rows) => [name, rows] as const));
}

const quoted = (quote: Quote | undefined): Section[] => (quote ? [tabulateQuote(quote)] : []);

export const report = defineStage({
  name: "report",
  module: import.meta.url,
  inputs: {
    /** These three by dataset. */
    summaries: many(table(DatasetSummary)),
    topics: many(table(Tally)),
    drops: many(table(Tally)),
    scores: many(table(Score)),
    /** By system. */
    histories: many(table(TrainingPoint)),
    rewards: many(table(ReinforcementPoint)),
  },
  outputs: { report: files("report") },
  settings: Schema.Struct({
    title: Schema.String,
    notes: Schema.Array(Schema.String),
    /** The order of columns. */
    datasets: Schema.Array(Schema.String),
    tables: Schema.Array(ScoreTable),
    comparison: Schema.optional(Comparison),
    /** A paper's own figures, to follow ours. */
    statistics: Schema.optional(Quote),
    topics: Schema.optional(Quote),
  }),
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings }) {
    const { title, notes, tables } = settings;
    const datasets = [...settings.datasets];
    const scores = new Map(yield* readNamed(inputs.scores));
    const summaries = yield* readNamed(inputs.summaries, datasets);
    const tabulate = ({ title, rows, averaged }: typeof ScoreTable.Type, intervals: boolean): Section =>
      tabulateScores(
        title,
        rows.map((row) => [row.name, scores.get(row.scores) ?? []]),
        intervals,
        averaged,
      );

    const comparison = settings.comparison ? [tabulateComparison(settings.comparison, scores, new Map(summaries))] : [];
    const statistics = summaries.length > 0 ? [tabulateDatasets(summaries)] : [];
    const sections = [
      ...tables.flatMap((each) => [tabulate(each, true), ...quoted(each.published)]),
      ...comparison,
      ...statistics,
      ...quoted(settings.statistics),
      ...tabulateTallies("Pairs by topic", "Topic", yield* readNamed(inputs.topics, datasets)),
      ...quoted(settings.topics),
      ...tabulateTallies("Dropped rows", "Reason", yield* readNamed(inputs.drops, datasets)),
      ...(yield* readNamed(inputs.histories)).map(([name, history]) => tabulateTraining(name, history)),
      ...(yield* readNamed(inputs.rewards)).map(([name, history]) => tabulateRewards(name, history)),
    ];
    const main = tables.filter(({ reportOnly }) => !reportOnly).map((each) => tabulate(each, false));
    const compared = comparison.filter(({ table }) => table.length > 0);
    const pages = {
      "report.html": renderHtml({ title, notes, sections }),
      "report.md": renderMarkdown({ title, notes, sections }),
      "summary.txt": renderText({ notes, sections: tables.length > 0 ? [...main, ...compared] : statistics }),
    };
    for (const [name, text] of Object.entries(pages)) yield* attempt(() => writeFile(join(outputs.report, name), text));
  }),
});
