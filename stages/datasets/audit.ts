/** Finds the test articles that also appear, whole or in part, in a training or validation set of the run. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { valueExchange } from "../../artifacts/exchange.ts";
import { many, optional, type TableReader, table } from "../../engine/graph/ports.ts";
import { type Extent, inRounds, once, type Round, type RoundContext } from "../../engine/graph/rounds.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { PublishedTest } from "../../schemas/choices.ts";
import { Share } from "../../schemas/numbers.ts";
import { Clearance, Fingerprint, Leak, Pair } from "../../schemas/pair.ts";
import { plural } from "../../text/plural.ts";
import {
  dealKeys,
  learnBoilerplate,
  matchKeys,
  openLeaks,
  type SeenSplit,
  seenSplits,
  setNames,
} from "./leaks/search.ts";
import { countRows, countShards, fitTasks, inPart, labelJoin, visitRows } from "./numbered.ts";

const ports = {
  /**
   * `own` are the fingerprints of the test set's dataset, and `cleared` is its split's. The rest are by dataset. The unfiltered ones are of all the
   * rows with a published split, where `sample` or a filter may have dropped some: a system from elsewhere may have seen those.
   */
  inputs: {
    test: table(Pair),
    own: table(Fingerprint, "arrow"),
    ownUnfiltered: table(Fingerprint, "arrow"),
    cleared: table(Clearance),
    training: many(table(Pair)),
    validation: many(table(Pair)),
    fingerprints: many(table(Fingerprint, "arrow")),
    unfiltered: optional(table(Fingerprint, "arrow")),
  },
  /** A test pair has a row for each set that it leaks from: at most two for a dataset. `published` counts the published test pairs. */
  outputs: { leaks: table(Leak), published: table(PublishedTest) },
  /** `dataset` is the test set's. */
  settings: Schema.Struct({ threshold: Share, dataset: Schema.String }),
};
type Ports = typeof ports;
type AuditRound = Round<Ports["inputs"], Ports["outputs"], Ports["settings"]["Type"]>;
type AuditContext = RoundContext<Ports["inputs"], Ports["outputs"], Ports["settings"]["Type"]>;

/** `kept` is a row that passed the filters, and is in neither seen split. */
const [tested, seen] = [
  labelJoin<true>("tested"),
  labelJoin<SeenSplit | "kept">("seen", (first, next) => (next === "kept" ? first : next)),
];
const found = valueExchange<Leak>("leaks");

/** The one dataset that this part of the audit searches, and the tables whose rows the search numbers. */
function findSearched({ inputs }: AuditContext) {
  const [dataset] = Object.keys(inputs.training);
  const [kept, unfiltered] = [
    inputs.fingerprints[dataset],
    inputs.unfiltered[dataset] as TableReader<Fingerprint> | undefined,
  ];
  return { dataset, kept, unfiltered, tables: [inputs.own, kept, ...(unfiltered ? [unfiltered] : [])] };
}
const [ownTable, keptTable] = [0, 1];

type Known = Parameters<AuditRound["tasks"]>[0];

const hasDataset = ({ tables }: Known): boolean => Object.keys(tables).some((name) => name.startsWith("training/"));
const isSearching = (known: Known): boolean => known.tables.test.rows > 0 && hasDataset(known) && !known.counts.cleared;

const listSearched = ({ tables }: Known): Extent[] =>
  Object.entries(tables).flatMap(([name, extent]) => (/^(own$|fingerprints\/|unfiltered\/)/.test(name) ? extent : []));

const byShard = (known: Known): number => (isSearching(known) ? countShards(...listSearched(known)) : 0);
const byRows = (known: Known): number => fitTasks(byShard(known), countRows(listSearched(known)));

const rounds: readonly AuditRound[] = [
  {
    name: "counting published rows",
    tasks: (known) =>
      hasDataset(known)
        ? 0
        : fitTasks(countShards(known.tables.own, known.tables.ownUnfiltered), known.tables.own.rows),
    run: (context) =>
      visitRows(context, [context.inputs.own, context.inputs.ownUnfiltered], ["split"], ({ split }, _, table) => {
        if (split === "test") context.count(table === 0 ? "published and kept" : "published");
      }),
  },
  {
    // The split did not see the published rows that a filter dropped.
    name: "asking the split",
    tasks: ({ tables, settings: { dataset } }) =>
      `training/${dataset}` in tables && !tables[`unfiltered/${dataset}`]?.rows ? once() : 0,
    run: ({ inputs, settings, count }) =>
      Effect.map(inputs.cleared.all, (rows) =>
        count("cleared", rows.filter(({ similarity }) => similarity <= settings.threshold).length),
      ),
  },
  {
    name: "sorting ids",
    tasks: byRows,
    run: Effect.fnUntraced(function* (context) {
      const [{ inputs }, { dataset, kept, unfiltered, tables }] = [context, findSearched(context)];
      const [testing, seeing] = [tested.deal(context, inputs.test.rows), seen.deal(context, kept.rows)];
      const sets = [inputs.test, inputs.training[dataset], inputs.validation[dataset]];
      yield* visitRows(inPart(context, 0, 2), sets, ["id"], ({ id }, _, set) =>
        set === 0 ? testing.label(id, true) : seeing.label(id, seenSplits[set - 1]),
      );
      yield* visitRows(inPart(context, 1, 2), tables, ["id", "split"], ({ id, split }, number, table) => {
        if (table === ownTable) testing.ask(id, number);
        else if (table === keptTable && unfiltered && split !== null) seeing.label(id, "kept");
        else seeing.ask(id, number);
      });
      testing.close();
      seeing.close();
    }),
  },
  {
    name: "matching ids",
    tasks: byRows,
    run: (context) =>
      Effect.sync(() => {
        const rows = countRows(findSearched(context).tables);
        tested.match(inPart(context, 0, 2), rows);
        seen.match(inPart(context, 1, 2), rows);
      }),
  },
  {
    name: "learning boilerplate",
    tasks: (known) => (isSearching(known) ? once() : 0),
    run(context) {
      const [{ own }, { dataset, kept, unfiltered }] = [context.inputs, findSearched(context)];
      // Rows that it has read teach nothing a second time.
      const others = [...(unfiltered ? [unfiltered] : []), ...(dataset === context.settings.dataset ? [] : [kept])];
      return learnBoilerplate(context, [own, ...others], own.rows + Math.max(0, ...others.map(({ rows }) => rows)));
    },
  },
  {
    name: "sorting passages",
    tasks: byShard,
    run: Effect.fnUntraced(function* (context) {
      using isTested = tested.open(context);
      using seenAs = seen.open(context);
      yield* dealKeys(context, findSearched(context).tables, ({ split }, number, table) => {
        if (table === ownTable) return isTested.get(number) && "test";
        const set = seenAs.get(number) ?? (table === keptTable ? null : split);
        return set === "train" || set === "validation" ? set : undefined;
      });
    }),
  },
  {
    name: "matching passages",
    tasks: byShard,
    run: (context) =>
      Effect.sync(() => {
        const rows = countRows(findSearched(context).tables);
        matchKeys(context, rows, { train: ["test"], validation: ["test"] }, context.settings.threshold);
      }),
  },
  {
    name: "comparing articles",
    tasks: byShard,
    run: Effect.fnUntraced(function* (context) {
      const { dataset, tables } = findSearched(context);
      using leaks = openLeaks(context, context.settings.threshold);
      const writer = found.write(context, seenSplits.length);
      yield* visitRows(context, tables, ["id"], ({ id }, number, table) => {
        if (table !== ownTable) return;
        for (const [side, split] of seenSplits.entries()) {
          const match = leaks.find(number, split);
          if (match)
            writer.put(side, { id, dataset, split, trainingId: match.id, similarity: match.similarity }, 2 * id.length);
        }
      });
      writer.close();
    }),
  },
  {
    name: "writing",
    tasks: once,
    writes: ["leaks", "published"],
    run: Effect.fnUntraced(function* (context) {
      const { inputs, outputs, counts, count } = context;
      const [dataset] = Object.keys(inputs.training);
      if (dataset === undefined)
        return yield* outputs.published.write([
          { kept: counts["published and kept"] ?? 0, rows: counts.published ?? 0 },
        ]);
      if (inputs.test.rows === 0 || counts.cleared > 0) return;
      using reader = found.open(context);
      for (const [side, split] of seenSplits.entries()) {
        for (const leaks of reader.read(side)) {
          count(`the ${setNames[split]} set of ${dataset}`, leaks.length);
          yield* outputs.leaks.write(leaks);
        }
      }
    }),
  },
];

export const audit = defineStage({
  name: "audit",
  module: import.meta.url,
  ...ports,
  partBy: ["training", "validation", "fingerprints", "unfiltered"],
  resources: { memory: ({ own }) => Math.min(16 * own, 300e6) },
  ...inRounds(rounds),
  describe(counts) {
    const sets = Object.entries(counts).filter(([name]) => name.startsWith("the "));
    const found = sets.map(([set, rows]) => `${plural(rows, "test pair")} from ${set}`);
    return found.length > 0 ? `Leaked: ${found.join("; ")}.` : undefined;
  },
});
