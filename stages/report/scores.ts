/** The tables of scores: over the whole test set, over seeds, over its clean part, and against one system. */
import type { Section } from "../../formats/tables/document.ts";
import {
  dropNoise,
  fixed,
  type Print,
  printP,
  signed,
  significant,
  whole,
  withInterval,
} from "../../formats/tables/numbers.ts";
import type { Direction, MetricColumn, Values } from "../../schemas/metric.ts";
import { plural } from "../../text/plural.ts";
import type { BootstrapSettings } from "../../text/rouge.ts";
import { comparePaired, compareSeeds, correctHolm, describeSample, estimateMean } from "../../text/significance.ts";
import { findLeaked, listSignatures } from "./caveats.ts";
import { familyOf, findRow, findValues, type System, type SystemTable } from "./systems.ts";

/** One value of one metric, as a table shows it. */
interface Measure extends MetricColumn {
  readonly metric: string;
  readonly print: Print;
}

/** A line of a table: one system, or its runs with several seeds. */
interface Row {
  readonly name: string;
  readonly systems: readonly System[];
}

interface Column {
  readonly metric?: string;
  readonly heading: string;
  readonly better?: Direction;
  readonly print: Print;
  figure(row: Row): number | null;
  /** Adds an interval or a spread to the printed figure. */
  qualify?(printed: string, row: Row): string;
}

const mean = (values: readonly number[]): number | null => (values.length > 0 ? describeSample(values).mean : null);
const isRouge = ({ metric }: Measure): boolean => metric === "rouge";

function listMeasures({ metrics, systems, averaged }: SystemTable): Measure[] {
  const all = metrics.flatMap(({ name, columns }) =>
    columns
      .filter(({ key }) => systems.some((system) => findValues(system, name, key)))
      .map((column): Measure => {
        const { decimals } = column;
        return { ...column, metric: name, print: decimals === undefined ? significant : (at) => fixed(at, decimals) };
      }),
  );
  if (!averaged) return all;
  // Bae et al.'s ROUGE-L is the summary-level one.
  return all
    .filter((each) => !(isRouge(each) && each.key === "rougeL"))
    .map((each) => (isRouge(each) && each.key === "rougeLsum" ? { ...each, heading: "ROUGE-L" } : each));
}

const valuesOf = (system: System, { metric, key }: Measure): Values | undefined => findValues(system, metric, key);

/** Only a metric whose values may be missing leaves pairs out. */
function listValues(system: System, measure: Measure, ids: readonly string[]): number[] {
  const values = valuesOf(system, measure);
  return values ? ids.filter((id) => !measure.partial || values.has(id)).map((id) => findRow(system, values, id)) : [];
}

/** ROUGE's stage has given its means and intervals. Those of other metrics are found here. */
const findStored = (system: System, measure: Measure, of: "scores" | "unicode" = "scores") =>
  isRouge(measure) ? system[of].find(({ metric }) => metric === measure.key) : undefined;

function listMeans({ systems }: Row, measure: Measure, { averaged = "f" }: SystemTable): number[] {
  return systems.flatMap(
    (system) => findStored(system, measure)?.[averaged] ?? mean([...(valuesOf(system, measure)?.values() ?? [])]) ?? [],
  );
}

function printInterval(printed: string, system: System, measure: Measure, settings: BootstrapSettings): string {
  const stored = findStored(system, measure);
  if (stored) return withInterval(printed, fixed(stored.low, 1), fixed(stored.high, 1));
  const { low, high } = estimateMean([...(valuesOf(system, measure)?.values() ?? [])], settings);
  return withInterval(printed, measure.print(low), measure.print(high));
}

const listRows = ({ systems }: SystemTable): Row[] =>
  systems.filter(({ scores }) => scores.length > 0).map((system) => ({ name: system.name, systems: [system] }));

const groupSeeds = (all: readonly System[]): Row[] =>
  Array.from(Map.groupBy(all, familyOf), ([name, systems]) => ({ name, systems }));

/** For each figure, the step that `trace` explains it by. */
const listStages = (rows: readonly Row[], columns: readonly { metric?: string }[]): string[][] =>
  rows.map(({ systems: [{ metrics, stage }] }) =>
    columns.map(({ metric = "rouge" }) => (metric === "rouge" ? stage : (metrics.get(metric)?.stage ?? ""))),
  );

/** Figures that print alike are equally good. */
function tabulate(rows: readonly Row[], columns: readonly Column[]): Pick<Section, "table" | "best"> {
  const figures = rows.map((row) => columns.map((column) => column.figure(row)));
  const rivals = [...rows.keys()].filter((at) => rows[at].systems[0].role !== "oracle");
  const best = columns.flatMap(({ better, print }, column) => {
    const known = rivals.filter((row) => figures[row][column] !== null);
    if (!better || known.length < 2) return [];
    const shown = known.map((row) => Number(print(figures[row][column])));
    const top = better === "higher" ? Math.max(...shown) : Math.min(...shown);
    return known.filter((_, at) => shown[at] === top).map((row) => [row + 1, column + 1] as const);
  });
  const body = rows.map((row, at) => [
    row.name,
    ...columns.map(({ print, qualify }, column) => {
      const figure = figures[at][column];
      return figure !== null && qualify ? qualify(print(figure), row) : print(figure);
    }),
  ]);
  return { table: [["System", ...columns.map(({ heading }) => heading)], ...body], best };
}

/** The mean of a row's systems in ROUGE, in its dialect `unicode` where they have that, and in the other metrics. */
function listColumns(table: SystemTable, qualify?: (printed: string, row: Row, measure: Measure) => string) {
  const measures = listMeasures(table);
  const toColumn = (measure: Measure): Column => ({
    ...measure,
    figure: (row) => mean(listMeans(row, measure, table)),
    qualify: qualify && ((printed, row) => qualify(printed, row, measure)),
  });
  const inUnicode = (measure: Measure): Column => ({
    ...measure,
    heading: measure.heading.replace("ROUGE", "Uni"),
    figure: ({ systems }) =>
      mean(systems.flatMap((system) => findStored(system, measure, "unicode")?.[table.averaged ?? "f"] ?? [])),
  });
  const signatures = listSignatures(table.systems, "unicode");
  return {
    rouge: measures.filter(isRouge).map(toColumn),
    others: [
      ...(signatures.length > 0 ? measures.filter(isRouge).map(inUnicode) : []),
      ...measures.filter((each) => !isRouge(each)).map(toColumn),
    ],
    notes: [...table.notes, ...signatures.map((each) => `Uni is ROUGE that reads every letter: ${each}`)],
  };
}

/** Without `intervals` it is the short form for the terminal. */
export function tabulateScores(table: SystemTable, intervals?: BootstrapSettings): Section {
  const [rows, { title, averaged, systems }] = [listRows(table), table];
  const { rouge, others, notes } = listColumns(
    table,
    intervals && ((printed, row, measure) => printInterval(printed, row.systems[0], measure, intervals)),
  );
  const average: Column = {
    heading: "R-AVG",
    better: "higher",
    print: fixed,
    figure: (row) => mean(rouge.flatMap(({ figure }) => figure(row) ?? [])),
  };
  const length = (heading: string, of: "words" | "tokens"): Column => ({
    heading,
    print: (figure) => fixed(figure, 1),
    figure: ({ systems }) => systems[0].scores[0][of],
  });
  const [words, tokens] = [length("Words", "words"), length("Tokens", "tokens")];
  const legend = [
    "In brackets: 95% bootstrap intervals.",
    ...(systems.some(({ role }) => role === "oracle") ? ["Oracles see the reference, and never count as best."] : []),
    ...(averaged ? ["ROUGE-L is the summary-level one, which rouge-score calls ROUGE-Lsum."] : []),
  ];
  const columns = averaged ? [...rouge, average, ...others, words] : [...rouge, ...others, words, tokens];
  return {
    title: `${title}: ${whole(systems[0].predictions.size)} test pairs`,
    ...tabulate(rows, columns),
    stages: listStages(rows, columns),
    notes: [...(intervals ? [legend.join(" ")] : []), ...notes],
  };
}

/** Systems that no seed changes stand beside the others, with no spread. */
export function tabulateSeeds(table: SystemTable): Section[] {
  const rows = groupSeeds(listRows(table).flatMap(({ systems }) => systems));
  if (rows.every(({ systems }) => systems.length === 1)) return [];
  const { rouge, others, notes } = listColumns(table, (printed, row, measure) => {
    const means = listMeans(row, measure, table);
    const { mean, deviation } = describeSample(means);
    const count = means.length > 0 && means.length < row.systems.length ? ` (${plural(means.length, "seed")})` : "";
    return `${printed}${means.length > 1 ? ` ± ${measure.print(dropNoise(deviation, mean))}` : ""}${count}`;
  });
  const seeds: Column = { heading: "Seeds", print: whole, figure: ({ systems }) => systems.length };
  return [
    {
      title: `Over seeds: ${table.title}`,
      ...tabulate(rows, [...rouge, ...others, seeds]),
      notes: ["The mean and the sample standard deviation.", ...notes],
    },
  ];
}

/** Every system is scored on the same pairs: those that none of them may have learnt from. */
export function tabulateClean(table: SystemTable): Section[] {
  const [rows, leaked] = [listRows(table), findLeaked(table.systems)];
  if (leaked.size === 0) return [];
  const ids = [...table.systems[0].predictions.keys()].filter((id) => !leaked.has(id));
  const columns = listMeasures(table).map(
    (measure): Column => ({ ...measure, figure: ({ systems }) => mean(listValues(systems[0], measure, ids)) }),
  );
  return [
    {
      title: `Without ${whole(leaked.size)} leaked: ${table.title}, ${whole(ids.length)} test pairs`,
      ...tabulate(rows, columns),
      notes: ["The clean part: these scores leave the leaked pairs out.", ...table.notes],
      stages: listStages(rows, columns),
    },
  ];
}

/** `base` and each row are one system, with all its seeds. A leaked pair is no evidence, so none is counted. */
export function tabulateSignificance(
  table: SystemTable,
  base: readonly System[],
  settings: BootstrapSettings,
): Section[] {
  const leaked = findLeaked([...table.systems, ...base]);
  const ids = [...base[0].predictions.keys()].filter((id) => !leaked.has(id));
  const rows = groupSeeds(table.systems.filter(({ stage }) => base.every((each) => each.stage !== stage)));
  if (ids.length < 2 || rows.length === 0) return [];
  const compare = ({ systems }: Row, measure: Measure) => {
    const all = [...systems, ...base].map((system) => valuesOf(system, measure));
    const shared = measure.partial ? ids.filter((id) => all.every((values) => values?.has(id))) : ids;
    if (all.includes(undefined) || shared.length < 2) return undefined;
    const [ours, theirs] = [systems, base].map((runs) => runs.map((run) => listValues(run, measure, shared)));
    const { difference, p } = all.length > 2 ? compareSeeds(ours, theirs) : comparePaired(ours[0], theirs[0], settings);
    const count = shared.length < ids.length ? ` (${plural(shared.length, "pair")})` : "";
    return { difference: signed(dropNoise(difference, describeSample(ours[0]).mean), measure.print), p, count };
  };
  const measures = listMeasures(table);
  const tests = rows.map((row) => measures.map((measure) => compare(row, measure)));
  const made = tests.flat().filter((test) => test !== undefined);
  const corrected = correctHolm(made.map(({ p }) => p));
  const print = (test: (typeof tests)[0][0]): string =>
    test ? `${test.difference}, p ${printP(corrected[made.indexOf(test)])}${test.count}` : fixed(null);
  const name = ({ name, systems }: Row): string =>
    systems.length > 1 ? `${name}, ${systems.length} seeds` : systems[0].name;
  const hasSeeds = base.length > 1 || rows.some(({ systems }) => systems.length > 1);
  const methods = [
    ...(leaked.size > 0 ? [`On the clean part alone: ${plural(ids.length, "test pair")}.`] : []),
    `Two-sided paired bootstrap, ${whole(settings.resamples)} resamples.`,
    ...(hasSeeds ? ["Where a system has several seeds, a t test over seeds and pairs together."] : []),
    `Each p is corrected for the table's ${plural(made.length, "test")} (Holm), and 0.001 stands for that or less.`,
  ];
  return [
    {
      title: `Against ${name(groupSeeds(base)[0])}: ${table.title}`,
      table: [
        ["System", ...measures.map(({ heading }) => heading)],
        ...rows.map((row, at) => [name(row), ...tests[at].map(print)]),
      ],
      notes: [methods.join(" "), ...table.notes],
      stages: listStages(rows, measures),
      folded: true,
    },
  ];
}
