/**
 * Writes the report as report.html and report.md, its tables as report.json, and the main ones as summary.txt for the
 * terminal.
 */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { files, many, type TableReader, table } from "../../engine/graph/ports.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { type Named, tabulateDatasets, tabulateTallies } from "../../formats/tables/datasets.ts";
import { renderMarkdown, renderText, type Section } from "../../formats/tables/document.ts";
import { embedJson } from "../../formats/tables/markup.ts";
import { PublishedTest } from "../../schemas/choices.ts";
import { attempt, type Problem } from "../../schemas/errors.ts";
import { Leak, Pair } from "../../schemas/pair.ts";
import { ReinforcementPoint } from "../../schemas/rewriting.ts";
import { DatasetSummary, Distribution, DropExample, Tally, TrainingPoint } from "../../schemas/statistics.ts";
import { tabulateCuts, tabulateTransfer } from "./analysis.ts";
import { listCaveats, listMetricSignatures, listSignatures } from "./caveats.ts";
import { pictureDataset } from "./datasets.ts";
import { chooseExamples, renderBrowser } from "./examples.ts";
import { Audit, readLeaks, tabulateLeaks } from "./leaks.ts";
import { ModelRow, Revision, tabulateModels } from "./models.ts";
import { renderHtml } from "./page.ts";
import { Comparison, Quote, tabulateComparison, tabulateQuote } from "./published.ts";
import { tabulateClean, tabulateScores, tabulateSeeds, tabulateSignificance } from "./scores.ts";
import { openSystems, type System, SystemRow, type SystemTable, systemInputs, systemSettings } from "./systems.ts";
import { tabulateRewards, tabulateTraining } from "./training.ts";
import { findYardstick, placeBestLead } from "./yardstick.ts";

const ScoreTable = Schema.Struct({
  title: Schema.String,
  rows: Schema.Array(SystemRow),
  published: Schema.optional(Quote),
  /** A second view of another table: it is folded, and left out of the terminal's summary. */
  reportOnly: Schema.optional(Schema.Boolean),
  /** Asks for the columns of Bae et al., in this measure. */
  averaged: Schema.optional(Schema.Literals(["f", "recall"])),
});

function readNamed<Row>(
  readers: Readonly<Record<string, TableReader<Row>>>,
  names: readonly string[] = Object.keys(readers).sort(),
): Effect.Effect<Named<Row>, Problem> {
  return Effect.forEach(names, (name) => Effect.map(readers[name].all, (rows) => [name, rows] as const));
}

const quoted = (quote: Quote | undefined): Section[] => (quote ? [{ ...tabulateQuote(quote), folded: true }] : []);

const remark = (title: string, notes: readonly string[]): Section[] =>
  notes.length > 0 ? [{ title, table: [], notes }] : [];

const qualify = (table: SystemTable): Section[] => [...tabulateSeeds(table), ...tabulateClean(table)];

export const report = defineStage({
  name: "report",
  module: import.meta.url,
  inputs: {
    ...systemInputs,
    /** By the id of the audit. */
    leaks: many(table(Leak)),
    /** These by dataset. */
    summaries: many(table(DatasetSummary)),
    topics: many(table(Tally)),
    drops: many(table(Tally)),
    dropExamples: many(table(DropExample)),
    distributions: many(table(Distribution)),
    published: many(table(PublishedTest)),
    tests: many(table(Pair)),
    /** These by system. */
    histories: many(table(TrainingPoint)),
    rewards: many(table(ReinforcementPoint)),
    revisions: many(Revision),
  },
  outputs: { report: files("report") },
  settings: Schema.Struct({
    ...systemSettings.fields,
    title: Schema.String,
    notes: Schema.Array(Schema.String),
    /** Experiments that were left out, and why. */
    skipped: Schema.Array(Schema.String),
    /** The order of columns. */
    datasets: Schema.Array(Schema.String),
    tables: Schema.Array(ScoreTable),
    audits: Schema.Array(Audit),
    models: Schema.Array(ModelRow),
    comparison: Schema.optional(Comparison),
    /** A paper's own figures, to follow ours. */
    statistics: Schema.optional(Quote),
    topics: Schema.optional(Quote),
    examples: Schema.Natural,
    against: Schema.NullOr(Schema.String),
    resamples: Schema.Int,
    seed: Schema.Int,
  }),
  resources: { memory: (bytes) => 6 * Object.values(bytes).reduce((sum, size) => sum + size, 0) },
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings }) {
    const { title, notes, datasets, metrics, audits } = settings;
    const leaks = yield* readLeaks(audits, inputs.leaks);
    const firstData = new Set(settings.tables.flatMap(({ rows }) => rows.flatMap((row) => row.firstData ?? [])));
    const readSystem = yield* openSystems(inputs, settings, leaks, new Map(yield* readNamed(inputs.published)));
    const tables = yield* Effect.forEach(settings.tables, (each) =>
      Effect.map(Effect.forEach(each.rows, readSystem), (wired) => {
        const { systems, notes } = placeBestLead(wired);
        const signatures = [...listSignatures(systems), ...listMetricSignatures(systems)];
        return { ...each, systems, metrics, notes: [...notes, ...listCaveats(systems), ...signatures] };
      }),
    );
    const main = tables.filter(({ reportOnly }) => !reportOnly);
    const systems = main.flatMap(({ systems }) => systems);
    const testedOn = (name: string): System[] =>
      [
        ...Map.groupBy(
          systems.filter(({ test }) => test === name),
          ({ stage }) => stage,
        ).values(),
      ].map(([first]) => first);
    const summaries = yield* readNamed(inputs.summaries, datasets);
    const drops = yield* readNamed(inputs.drops, datasets);

    const scores = new Map(tables.flatMap(({ systems }) => systems.map(({ stage, scores }) => [stage, scores])));
    const comparison = settings.comparison ? [tabulateComparison(settings.comparison, scores, new Map(summaries))] : [];
    const statistics = summaries.length > 0 ? [tabulateDatasets(summaries)] : [];
    const pictures = [];
    const examples = [];
    for (const [at, name] of datasets.entries()) {
      const [dropped, distributions] = [yield* inputs.dropExamples[name].all, yield* inputs.distributions[name].all];
      pictures.push(pictureDataset(name, summaries[at][1][0], drops[at][1], dropped, distributions));
      if (inputs.tests[name])
        examples.push(...chooseExamples(name, yield* inputs.tests[name].all, testedOn(name), settings.examples));
    }

    const yardsticks = new Map(main.map((each) => [each, findYardstick(each, systems, settings.against)]));
    const untested = main.filter((each) => !yardsticks.get(each)).map(({ title }) => title);
    const skipped = remark("Not done", [
      ...settings.skipped,
      ...untested.map((title) => `No significance test for ${title}: it lacks ${settings.against} (report.against).`),
    ]);
    const scoreSections = tables.flatMap((each) => {
      const yardstick = yardsticks.get(each);
      return [
        ...[tabulateScores(each, settings), ...qualify(each)].map((section) => ({
          ...section,
          folded: each.reportOnly,
        })),
        ...(yardstick ? tabulateSignificance(each, yardstick, settings) : []),
        ...quoted(each.published),
      ];
    });
    const datasetSections = [
      ...statistics,
      ...quoted(settings.statistics),
      ...tabulateTallies("Pairs by topic", "Topic", yield* readNamed(inputs.topics, datasets)),
      ...quoted(settings.topics),
      ...tabulateTallies("Dropped rows", "Reason", drops),
      ...tabulateLeaks(
        [...summaries.filter(([, [{ train }]]) => train > 0).map(([name]) => name), ...firstData],
        audits,
        leaks,
      ),
      ...pictures,
    ];
    const trainingSections = [
      ...tabulateModels(settings.models, inputs.revisions),
      ...(yield* readNamed(inputs.histories)).map(([name, history]) => tabulateTraining(name, history)),
      ...(yield* readNamed(inputs.rewards)).map(([name, history]) => tabulateRewards(name, history)),
    ];
    const chapters = [
      {
        title: "Scores",
        sections: [
          ...tabulateTransfer(systems),
          ...scoreSections,
          ...comparison,
          ...datasets.flatMap((name) => tabulateCuts(name, testedOn(name))),
          ...skipped,
        ],
      },
      { title: "Examples", sections: [], content: renderBrowser(examples) },
      { title: "Data", sections: datasetSections },
      { title: "Training", sections: trainingSections },
    ];

    const sections = chapters
      .flatMap(({ sections }) => sections)
      .filter(({ table, notes }) => table.length + notes.length > 0);
    const brief = main.flatMap((each) => [tabulateScores(each), ...qualify(each)]);
    const compared = comparison.filter(({ table }) => table.length > 0);
    const pages = {
      "report.html": renderHtml(settings, chapters),
      "report.md": renderMarkdown({ title, notes, sections }),
      "report.json": embedJson({
        title,
        notes,
        sections: sections.map(({ figure: _figure, folded: _folded, shades: _shades, ...stored }) => stored),
      }),
      "summary.txt": renderText({
        notes,
        sections: [...(tables.length > 0 ? [...brief, ...compared] : statistics), ...skipped],
      }),
    };
    for (const [name, text] of Object.entries(pages)) yield* attempt(() => writeFile(join(outputs.report, name), text));
  }),
});
