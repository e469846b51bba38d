/** The tables that neither paper has: significance, seeds, leaks, transfer, and measures beside ROUGE. */
import type { Leak } from "../../schemas/pair.ts";
import { metrics as allMetrics, type BootstrapSettings, type Metric } from "../../text/rouge.ts";
import { comparePaired, describeSample } from "../../text/significance.ts";
import type { Section } from "./document.ts";
import { fixed, percent, signed, whole } from "./numbers.ts";
import type { Named } from "./sections.ts";
import type { System } from "./systems.ts";

export interface SystemTable {
  readonly title: string;
  readonly systems: readonly System[];
  readonly averaged?: string;
}

/** As in the table itself: Bae et al.'s ROUGE-L is the summary-level one. */
function chooseColumns(averaged?: string): { metrics: readonly Metric[]; metricNames: string[] } {
  const metricNames = ["ROUGE-1", "ROUGE-2", "ROUGE-L", ...(averaged ? [] : ["ROUGE-Lsum"])];
  return { metrics: allMetrics.filter((metric) => !averaged || metric !== "rougeL"), metricNames };
}

const listScores = ({ pairs }: System, ids: readonly string[], metric: Metric): number[] =>
  ids.map((id) => pairs.get(id)?.[metric] ?? 0);

/** Against the named system, or else the table's first. */
export function tabulateSignificance(
  { title, systems, averaged }: SystemTable,
  settings: BootstrapSettings & { against: string | null },
): Section[] {
  const { metrics, metricNames } = chooseColumns(averaged);
  const base = systems.find(({ name }) => name === settings.against) ?? systems[0];
  const [ids, others] = [[...(base?.pairs.keys() ?? [])], systems.filter((system) => system !== base)];
  if (ids.length < 2 || others.length === 0) return [];
  const compare = (system: System, metric: Metric): string => {
    const { difference, p } = comparePaired(listScores(system, ids, metric), listScores(base, ids, metric), settings);
    return `${signed(difference)}, p ${fixed(p, 3)}`;
  };
  return [
    {
      title: `Against ${base.name}: ${title}`,
      table: [
        ["System", ...metricNames],
        ...others.map((system) => [system.name, ...metrics.map((metric) => compare(system, metric))]),
      ],
      notes: [
        `Two-sided paired bootstrap, ${whole(settings.resamples)} resamples, with no correction for the number of tests.`,
      ],
      stages: others.map(({ stage }) => stage),
      folded: true,
    },
  ];
}

export function tabulateSeeds({ title, systems, averaged }: SystemTable): Section[] {
  const { metrics, metricNames } = chooseColumns(averaged);
  const families = [...Map.groupBy(systems, ({ family, name }) => family ?? name)].filter(
    ([, members]) => members.length > 1,
  );
  const spread = (members: readonly System[], metric: Metric): string => {
    const { mean, deviation } = describeSample(
      members.map((each) => describeSample(listScores(each, [...each.pairs.keys()], metric)).mean),
    );
    return `${fixed(mean)} ± ${fixed(deviation)}`;
  };
  const body = families.map(([name, members]) => [
    name,
    ...metrics.map((metric) => spread(members, metric)),
    whole(members.length),
  ]);
  const notes = ["The mean and the sample standard deviation."];
  return body.length > 0
    ? [{ title: `Over seeds: ${title}`, table: [["System", ...metricNames, "Seeds"], ...body], notes }]
    : [];
}

/** Every system is scored on the same pairs: those that none of them may have trained on. */
export function tabulateClean({ title, systems, averaged }: SystemTable, leaks: readonly Leak[]): Section[] {
  const { metrics, metricNames } = chooseColumns(averaged);
  const trainedOn = new Set(systems.map(({ trainedOn }) => trainedOn));
  const leaked = new Set(leaks.filter(({ dataset }) => trainedOn.has(dataset)).map(({ id }) => id));
  if (leaked.size === 0) return [];
  const ids = [...systems[0].pairs.keys()].filter((id) => !leaked.has(id));
  const score = (system: System, metric: Metric): string =>
    fixed(ids.length > 0 ? describeSample(listScores(system, ids, metric)).mean : null);
  return [
    {
      title: `Without ${whole(leaked.size)} leaked: ${title}, ${whole(ids.length)} test pairs`,
      table: [
        ["System", ...metricNames],
        ...systems.map((system) => [system.name, ...metrics.map((metric) => score(system, metric))]),
      ],
      notes: [],
      stages: systems.map(({ stage }) => stage),
    },
  ];
}

export function tabulateLeaks(training: readonly string[], tests: Named<Leak>): Section[] {
  if (training.length === 0) return [];
  const body = training.map((name) => [
    name,
    ...tests.map(([, leaks]) => whole(leaks.filter(({ dataset }) => dataset === name).length)),
  ]);
  const notes = ["Test articles that nearly duplicate a training article. The stage audit lists them."];
  return [
    {
      title: "Leaks from training sets into test sets",
      table: [["Training set", ...tests.map(([name]) => `Test of ${name}`)], ...body],
      notes,
    },
  ];
}

export function tabulateTransfer(systems: readonly System[]): Section[] {
  const rows = [
    ...Map.groupBy(
      systems.filter(({ trainedOn, scores }) => trainedOn && scores.length > 0),
      ({ name, trainedOn = "" }) => (name.includes(trainedOn) ? name : `${name} on ${trainedOn}`),
    ),
  ];
  const travelled = rows.filter(([, cells]) => new Set(cells.map(({ test }) => test)).size > 1);
  const tests = [...new Set(travelled.flatMap(([, cells]) => cells.map(({ test }) => test)))];
  if (tests.length === 0) return [];
  const figures = travelled.map(([, cells]) =>
    tests.map((name) => cells.find(({ test }) => test === name)?.scores[0].f ?? null),
  );
  const known = figures.flat().filter((figure) => figure !== null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  return [
    {
      title: "Across datasets: ROUGE-1 F1",
      table: [
        ["System", ...tests.map((name) => `Test of ${name}`)],
        ...travelled.map(([name], row) => [name, ...figures[row].map((figure) => fixed(figure))]),
      ],
      shades: figures.map((row) =>
        row.map((figure) => (figure === null ? null : (figure - least) / (most - least || 1))),
      ),
      notes: [],
    },
  ];
}

export function tabulateMeasures(test: string, systems: readonly System[]): Section[] {
  const signatures = new Set(systems.flatMap(({ bertScore }) => bertScore?.signature ?? []));
  const share = (lacking = 0, all = 0): string =>
    all > 0 ? `${percent(lacking / all)} of ${whole(all)}` : fixed(null);
  const body = systems.map(({ name, grounding, bertScore }) => [
    name,
    ...(signatures.size > 0
      ? [bertScore?.precision, bertScore?.recall, bertScore?.f].map((figure) => fixed(figure))
      : []),
    share(grounding?.lackingNumbers, grounding?.numbers),
    share(grounding?.lackingNames, grounding?.names),
  ]);
  const header = [
    "System",
    ...(signatures.size > 0 ? ["BERTScore P", "R", "F1"] : []),
    "Numbers not in the article",
    "Names not in the article",
  ];
  return body.length > 0
    ? [{ title: `Beside ROUGE on ${test}`, table: [header, ...body], notes: [...signatures] }]
    : [];
}
