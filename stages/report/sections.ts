/** The report's tables. */
import type { Score } from "../../schemas/prediction.ts";
import type { DatasetSummary, Tally } from "../../schemas/statistics.ts";
import type { Section } from "./document.ts";
import { fixed, percent, whole } from "./numbers.ts";
import type { System } from "./systems.ts";

/** Rows under the name that the report shows for them. */
export type Named<Row> = readonly (readonly [name: string, rows: readonly Row[]])[];

/** With `averaged`, ROUGE-L is the summary-level one alone, and the three metrics' mean follows. */
export function tabulateScores(
  title: string,
  systems: readonly System[],
  intervals: boolean,
  averaged?: "f" | "recall",
): Section {
  const scored = systems.filter(({ scores }) => scores.length > 0);
  const cell = (score: Score): string =>
    fixed(score[averaged ?? "f"]) + (intervals ? ` (${fixed(score.low, 1)}–${fixed(score.high, 1)})` : "");
  const listCells = (scores: readonly Score[]): string[] => {
    const [{ words, tokens }, three] = [scores[0], scores.filter(({ metric }) => metric !== "rougeL")];
    if (!averaged) return [...scores.map(cell), fixed(words, 1), fixed(tokens, 1)];
    return [...three.map(cell), fixed(three.reduce((sum, score) => sum + score[averaged] / 3, 0)), fixed(words, 1)];
  };
  const signatures = new Set(scored.map(({ scores }) => scores[0].signature));
  return {
    title: `${title}: ${whole(scored[0]?.scores[0].pairs ?? 0)} test pairs`,
    table: [
      [
        "System",
        "ROUGE-1",
        "ROUGE-2",
        "ROUGE-L",
        ...(averaged ? ["R-AVG", "Words"] : ["ROUGE-Lsum", "Words", "Tokens"]),
      ],
      ...scored.map(({ name, scores }) => [name, ...listCells(scores)]),
    ],
    stages: scored.map(({ stage }) => stage),
    notes: [
      ...(intervals ? ["In brackets: 95% bootstrap intervals. Oracles see the reference."] : []),
      ...(intervals && averaged ? ["ROUGE-L is the summary-level one, which rouge-score calls ROUGE-Lsum."] : []),
      ...signatures,
    ],
  };
}

export function tabulateDatasets(datasets: Named<DatasetSummary>): Section {
  const row = (name: string, cell: (summary: DatasetSummary) => string): string[] => [
    name,
    ...datasets.map(([, [summary]]) => cell(summary)),
  ];
  return {
    title: "Datasets",
    table: [
      ["", ...datasets.map(([name]) => name)],
      row("Training pairs", (d) => whole(d.train)),
      row("Validation pairs", (d) => whole(d.validation)),
      row("Test pairs", (d) => whole(d.test)),
      row("Words per article", (d) => fixed(d.sourceWords)),
      row("Words per summary", (d) => fixed(d.targetWords)),
      row("Sentences per article", (d) => fixed(d.sourceSentences)),
      row("Sentences per summary", (d) => fixed(d.targetSentences)),
      row("Vocabulary of articles", (d) => whole(d.sourceVocabulary)),
      row("Vocabulary of summaries", (d) => whole(d.targetVocabulary)),
      row("Novel words", (d) => percent(d.novel1)),
      row("Novel bigrams", (d) => percent(d.novel2)),
      row("Novel trigrams", (d) => percent(d.novel3)),
      row("Coverage", (d) => fixed(d.coverage)),
      row("Density", (d) => fixed(d.density)),
      row("Compression", (d) => fixed(d.compression)),
    ],
    notes: [],
  };
}

const longestTally = 40;

/** No section if no dataset has any row to count. */
export function tabulateTallies(title: string, heading: string, datasets: Named<Tally>): Section[] {
  const names = [...new Set(datasets.flatMap(([, tallies]) => tallies.slice(0, longestTally).map(({ name }) => name)))];
  if (names.length === 0) return [];
  const row = (name: string, count: (tallies: readonly Tally[]) => number | undefined): string[] => [
    name,
    ...datasets.map(([, tallies]) => whole(count(tallies))),
  ];
  const cut = datasets.some(([, tallies]) => tallies.length > longestTally);
  const table = [
    [heading, ...datasets.map(([name]) => name)],
    ...names.map((name) => row(name, (tallies) => tallies.find((tally) => tally.name === name)?.rows)),
    row("Total", (tallies) => tallies.reduce((sum, { rows }) => sum + rows, 0)),
  ];
  return [{ title, table, notes: cut ? [`Only each dataset's ${longestTally} largest are listed.`] : [] }];
}
