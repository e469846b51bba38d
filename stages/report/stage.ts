/** Writes report.html and report.md, and summary.txt with the main tables for the terminal. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { files, many, type TableReader, table } from "../../engine/ports.ts";
import { defineStage } from "../../engine/stage.ts";
import { attempt, type Problem } from "../../schemas/errors.ts";
import { Score } from "../../schemas/prediction.ts";
import { DatasetSummary, Tally, TrainingPoint } from "../../schemas/statistics.ts";
import { renderHtml, renderMarkdown, renderText } from "./document.ts";
import { type Named, tabulateDatasets, tabulateScores, tabulateTallies, tabulateTraining } from "./sections.ts";

function readNamed<Row>(
  readers: Readonly<Record<string, TableReader<Row>>>,
  names: readonly string[],
  prefix = "",
): Effect.Effect<Named<Row>, Problem> {
  const present = names.filter((name) => Object.hasOwn(readers, prefix + name));
  return Effect.forEach(present, (name) => Effect.map(readers[prefix + name].all, (rows) => [name, rows] as const));
}

export const report = defineStage({
  name: "report",
  module: import.meta.url,
  inputs: {
    /** These three by dataset. */
    summaries: many(table(DatasetSummary)),
    topics: many(table(Tally)),
    drops: many(table(Tally)),
    /** By `dataset/system`. */
    scores: many(table(Score)),
    /** By system. */
    histories: many(table(TrainingPoint)),
  },
  outputs: { report: files("report") },
  settings: Schema.Struct({
    title: Schema.String,
    notes: Schema.Array(Schema.String),
    /** The order of columns and rows. */
    datasets: Schema.Array(Schema.String),
    systems: Schema.Array(Schema.String),
  }),
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings: { title, notes, datasets, systems } }) {
    const scored = yield* Effect.forEach(datasets, (dataset) =>
      Effect.map(readNamed(inputs.scores, systems, `${dataset}/`), (scores) => ({ dataset, scores })),
    );
    const scoreTables = (intervals: boolean) =>
      scored.flatMap(({ dataset, scores }) => (scores.length > 0 ? tabulateScores(dataset, scores, intervals) : []));
    const summaries = yield* readNamed(inputs.summaries, datasets);
    const statistics = summaries.length > 0 ? [tabulateDatasets(summaries)] : [];
    const sections = [
      ...scoreTables(true),
      ...(yield* readNamed(inputs.histories, systems)).map(([name, history]) => tabulateTraining(name, history)),
      ...statistics,
      ...tabulateTallies("Pairs by topic", "Topic", yield* readNamed(inputs.topics, datasets)),
      ...tabulateTallies("Dropped rows", "Reason", yield* readNamed(inputs.drops, datasets)),
    ];
    const pages = {
      "report.html": renderHtml({ title, notes, sections }),
      "report.md": renderMarkdown({ title, notes, sections }),
      "summary.txt": renderText({ notes, sections: systems.length > 0 ? scoreTables(false) : statistics }),
    };
    for (const [name, text] of Object.entries(pages)) yield* attempt(() => writeFile(join(outputs.report, name), text));
  }),
});
