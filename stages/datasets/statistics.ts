/**
 * Computes a dataset's statistics: split sizes, vocabularies, the means and distributions of its pairs' measures, and
 * how many rows each topic has and each reason dropped.
 */
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { board } from "../../artifacts/exchange.ts";
import { many, table } from "../../engine/graph/ports.ts";
import { inRounds, once, type Round, type RoundContext } from "../../engine/graph/rounds.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { Pair, Rejected, splitNames } from "../../schemas/pair.ts";
import {
  DatasetSummary,
  Distribution,
  DropExample,
  Measures,
  PairMeasures,
  Tally,
  WordLists,
} from "../../schemas/statistics.ts";
import { fitTasks, shareShards, visitRows } from "./numbered.ts";
import { countDistinct, dealWords } from "./vocabulary.ts";

/** Gives the new count. */
function add<Name>(counts: Map<Name, number>, name: Name, amount = 1): number {
  const count = (counts.get(name) ?? 0) + amount;
  counts.set(name, count);
  return count;
}

function addAll<Name>(counts: Map<Name, number>, more: ReadonlyMap<Name, number>): void {
  for (const [name, amount] of more) add(counts, name, amount);
}

function listTallies(counts: ReadonlyMap<string, number>): Tally[] {
  return [...counts]
    .map(([name, rows]) => ({ name, rows }))
    .sort((a, b) => b.rows - a.rows || (a.name < b.name ? -1 : 1));
}

const examplesPerReason = 3;
const shorten = (text: string): string => (text.length > 400 ? `${text.slice(0, 400).toWellFormed()}…` : text);

function keepThreeDigits(value: number): number {
  const scale = 10 ** (2 - Math.floor(Math.log10(value || 1)));
  return Math.floor(value * scale + 1e-9) / scale;
}

type Totals = Record<keyof Measures, { sum: number; count: number; readonly values: Map<number, number> }>;

/** What one task has counted. */
interface Tallies {
  readonly totals: Totals;
  readonly topics: Map<string, number>;
  readonly drops: Map<string, number>;
  /** For each table of rejected rows, its first few of each reason. */
  readonly examples: DropExample[][];
}

const startTotals = (): Totals => Record.map(Measures.fields, () => ({ sum: 0, count: 0, values: new Map() }));

const tallies = board<Tallies>("tallies");

const ports = {
  /** `measures` and `words` are of the rows that went into the split, and `dropped` are those that it rejected. */
  inputs: {
    train: table(Pair),
    validation: table(Pair),
    test: table(Pair),
    measures: table(PairMeasures, "arrow"),
    words: table(WordLists, "arrow"),
    dropped: table(Rejected),
    rejected: many(table(Rejected)),
  },
  outputs: {
    summary: table(DatasetSummary),
    topics: table(Tally),
    drops: table(Tally),
    dropExamples: table(DropExample),
    distributions: table(Distribution),
  },
  settings: Schema.Struct({}),
};
type Ports = typeof ports;
type Context = RoundContext<Ports["inputs"], Ports["outputs"], object>;

const sumMeasures = Effect.fnUntraced(function* (context: Context) {
  const [dropped, sums, names] = [new Set<string>(), startTotals(), Record.keys(Measures.fields)];
  yield* visitRows(context, [context.inputs.dropped], ["id"], ({ id }) => dropped.add(id));
  yield* visitRows(context, [context.inputs.measures], ["id", ...names], (row) => {
    for (const name of dropped.has(row.id) ? [] : names) {
      const value = row[name];
      if (value === null) continue;
      const total = sums[name];
      total.sum += value;
      total.count++;
      add(total.values, keepThreeDigits(value));
    }
  });
  return sums;
});

const readTables = Effect.fnUntraced(function* (context: Context) {
  const [{ inputs }, quietly] = [context, { ...context, progress() {} }];
  const tally: Tallies = { totals: yield* sumMeasures(quietly), topics: new Map(), drops: new Map(), examples: [] };
  yield* dealWords(context, inputs, inputs.measures.rows);
  const splits = splitNames.map((name) => inputs[name]);
  yield* visitRows(quietly, splits, ["topic"], ({ topic }) => topic !== null && add(tally.topics, topic));

  for (const rejected of Object.values(inputs.rejected)) {
    const [wanted, examples] = [new Map<string, number>(), [] as DropExample[]];
    yield* visitRows(quietly, [rejected], ["reason"], ({ reason }) => {
      add(tally.drops, reason);
      if ((wanted.get(reason) ?? 0) < examplesPerReason) add(wanted, reason);
    });
    const count = wanted.values().reduce((sum, each) => sum + each, 0);
    const batches = Stream.fromIterable(shareShards(context, [rejected])).pipe(
      Stream.flatMap(({ shard }) => shard.batches),
    );
    yield* Stream.runForEachWhile(count > 0 ? batches : Stream.empty, (rows) =>
      Effect.sync(() => {
        for (const row of rows) {
          if (wanted.get(row.reason) === 0) continue;
          add(wanted, row.reason, -1);
          examples.push({
            ...row,
            detail: shorten(row.detail),
            source: shorten(row.source),
            target: shorten(row.target),
          });
        }
        return examples.length < count;
      }),
    );
    tally.examples.push(examples);
  }
  tallies.post(context, tally);
});

function countWords(context: Context): void {
  for (const [field, words] of Object.entries(countDistinct(context))) context.count(`${field} words`, words);
}

const writeStatistics = Effect.fnUntraced(function* (context: Context) {
  const { inputs, outputs, counts } = context;
  const [topics, drops, sums] = [new Map<string, number>(), new Map<string, number>(), startTotals()];
  const examples = Object.keys(inputs.rejected).map((): DropExample[] => []);
  for (const tally of tallies.read(context)) {
    addAll(topics, tally.topics);
    addAll(drops, tally.drops);
    for (const [at, rows] of tally.examples.entries()) examples[at].push(...rows);
    for (const [name, { sum, count, values }] of Record.toEntries(tally.totals)) {
      sums[name].sum += sum;
      sums[name].count += count;
      addAll(sums[name].values, values);
    }
  }
  yield* outputs.summary.write([
    {
      train: inputs.train.rows,
      validation: inputs.validation.rows,
      test: inputs.test.rows,
      sourceVocabulary: counts["source words"],
      targetVocabulary: counts["target words"],
      ...Record.map(sums, ({ sum, count }) => (count > 0 ? sum / count : null)),
    },
  ]);
  yield* outputs.topics.write(listTallies(topics));
  yield* outputs.drops.write(listTallies(drops));
  const shown = new Map<string, number>();
  yield* outputs.dropExamples.write(examples.flat().filter(({ reason }) => add(shown, reason) <= examplesPerReason));
  for (const [measure, { values }] of Object.entries(sums)) {
    yield* outputs.distributions.write(
      [...values].sort(([a], [b]) => a - b).map(([value, rows]) => ({ measure, value, rows })),
    );
  }
});

/** Where the two tables have as many shards, a task has each of its dropped rows in both. */
const byShard: Round["tasks"] = ({ tables: { measures, dropped } }) =>
  measures.shards === dropped.shards ? measures.shards : once();
const byRows: Round["tasks"] = (known) => fitTasks(byShard(known), known.tables.measures.rows);

export const statistics = defineStage({
  name: "statistics",
  module: import.meta.url,
  ...ports,
  resources: { memory: ({ measures }) => Math.min(100 * measures, 200e6) },
  ...inRounds<Ports["inputs"], Ports["outputs"], object>([
    { name: "reading", tasks: byShard, run: readTables },
    { name: "counting words", tasks: byRows, run: (context) => Effect.sync(() => countWords(context)) },
    { name: "writing", tasks: once, writes: Record.keys(ports.outputs), run: writeStatistics },
  ]),
});
