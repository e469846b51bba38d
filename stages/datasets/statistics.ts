/**
 * Computes a dataset's statistics: split sizes, vocabularies, the means and distributions of its pairs' measures, and
 * how many rows each topic has and each reason dropped.
 */
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { board, numberExchange } from "../../artifacts/exchange.ts";
import { many, table } from "../../engine/graph/ports.ts";
import { inRounds, once, type Round, type RoundContext } from "../../engine/graph/rounds.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { Pair, Rejected, splitNames } from "../../schemas/pair.ts";
import { DatasetSummary, Distribution, DropExample, Measures, PairMeasures, Tally } from "../../schemas/statistics.ts";
import { wordWidth } from "../../text/rouge/tokens.ts";
import { WordSet } from "../../text/statistics.ts";
import {
  countBuckets,
  countShards,
  fitTasks,
  inPart,
  labelJoin,
  shareShards,
  visitBuckets,
  visitRows,
} from "./numbered.ts";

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

/** What one task has counted. */
interface Tallies {
  readonly topics: Map<string, number>;
  readonly drops: Map<string, number>;
  /** For each table of rejected rows, its first few of each reason. */
  readonly examples: DropExample[][];
}
type Totals = Record<keyof Measures, { sum: number; count: number; readonly values: Map<number, number> }>;

const startTotals = (): Totals => Record.map(Measures.fields, () => ({ sum: 0, count: 0, values: new Map() }));

const [tallies, totals] = [board<Tallies>("tallies"), board<Totals>("totals")];
const kept = labelJoin<true>("kept");
const vocabularies = ["source", "target"].map((field) => ({
  field,
  words: numberExchange(`${field}-words`, wordWidth),
}));
/** A task passes its distinct words on when it has so many. */
const mostWordsHeld = 2 ** 18;

const ports = {
  inputs: {
    train: table(Pair),
    validation: table(Pair),
    test: table(Pair),
    measures: table(PairMeasures, "arrow"),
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

function collectWords(context: Context, exchange: (typeof vocabularies)[number]["words"]) {
  // No corpus has more than a few new words a row.
  const writer = exchange.write(context, countBuckets(context, context.inputs.measures.rows));
  let words = new WordSet();
  const flush = (): void => {
    const hashes = words.listHashes();
    for (let from = 0; from < hashes.length; from += wordWidth) {
      const to = writer.reserve((hashes[from + 1] >>> 1) % writer.buckets);
      for (let at = 0; at < wordWidth; at++) writer.numbers[to + at] = hashes[from + at];
    }
    words = new WordSet();
  };
  return {
    add(text: string): void {
      words.add(text);
      if (words.size >= mostWordsHeld) flush();
    },
    close(): void {
      flush();
      writer.close();
    },
  };
}

const readTexts = Effect.fnUntraced(function* (context: Context) {
  const { inputs } = context;
  const tally: Tallies = { topics: new Map(), drops: new Map(), examples: [] };
  const [sources, targets] = vocabularies.map(({ words }) => collectWords(context, words));
  const [ids, splits] = [kept.deal(context, inputs.measures.rows), splitNames.map((name) => inputs[name])];
  yield* visitRows(context, splits, ["id", "source", "target", "topic"], ({ id, source, target, topic }) => {
    ids.label(id, true);
    sources.add(source);
    targets.add(target);
    if (topic !== null) add(tally.topics, topic);
  });
  const quietly = { ...context, progress() {} };
  yield* visitRows(quietly, [inputs.measures], ["id"], ({ id }, number) => ids.ask(id, number));
  for (const writer of [ids, sources, targets]) writer.close();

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
  kept.match(inPart(context, 0, 3), context.inputs.measures.rows);
  for (const [at, { field, words }] of vocabularies.entries()) {
    using reader = words.open(context);
    visitBuckets(inPart(context, at + 1, 3), reader.buckets, (bucket) => {
      const distinct = new WordSet();
      for (const hashes of reader.read(bucket)) distinct.addHashes(hashes);
      context.count(`${field} words`, distinct.size);
    });
  }
}

const sumMeasures = Effect.fnUntraced(function* (context: Context) {
  using isKept = kept.open(context);
  const [sums, names] = [startTotals(), Record.keys(Measures.fields)];
  yield* visitRows(context, [context.inputs.measures], names, (row, number) => {
    for (const name of isKept.get(number) ? names : []) {
      const [value, total] = [row[name], sums[name]];
      if (value === null) continue;
      total.sum += value;
      total.count++;
      add(total.values, keepThreeDigits(value));
    }
  });
  totals.post(context, sums);
});

const writeStatistics = Effect.fnUntraced(function* (context: Context) {
  const { inputs, outputs, counts } = context;
  const [topics, drops, sums] = [new Map<string, number>(), new Map<string, number>(), startTotals()];
  const examples = Object.keys(inputs.rejected).map((): DropExample[] => []);
  for (const tally of tallies.read(context)) {
    addAll(topics, tally.topics);
    addAll(drops, tally.drops);
    for (const [at, rows] of tally.examples.entries()) examples[at].push(...rows);
  }
  for (const part of totals.read(context)) {
    for (const name of Record.keys(sums)) {
      sums[name].sum += part[name].sum;
      sums[name].count += part[name].count;
      addAll(sums[name].values, part[name].values);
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

const byShard: Round["tasks"] = ({ tables }) => countShards(tables.train, tables.measures);
const byRows: Round["tasks"] = (known) => fitTasks(byShard(known), known.tables.measures.rows);

export const statistics = defineStage({
  name: "statistics",
  module: import.meta.url,
  ...ports,
  resources: { memory: ({ measures }) => Math.min(100 * measures, 200e6) },
  ...inRounds<Ports["inputs"], Ports["outputs"], object>([
    { name: "reading", tasks: byShard, run: readTexts },
    { name: "counting words", tasks: byRows, run: (context) => Effect.sync(() => countWords(context)) },
    { name: "summing measures", tasks: byShard, run: sumMeasures },
    { name: "writing", tasks: once, writes: Record.keys(ports.outputs), run: writeStatistics },
  ]),
});
