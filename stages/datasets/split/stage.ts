/**
 * Splits a dataset into training, validation and test sets, by hash or by date. It drops repeated pairs, and held-out
 * pairs whose article is also in an earlier split. A pair listed in `assigned` goes to that split. Published splits
 * and test-only datasets keep every row.
 */

import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import { valueExchange } from "../../../artifacts/exchange.ts";
import { inRounds, once } from "../../../engine/graph/rounds.ts";
import { defineStage } from "../../../engine/graph/stage.ts";
import { InputError } from "../../../schemas/errors.ts";
import { type Clearance, type Pair, type Rejected, type SplitName, splitNames } from "../../../schemas/pair.ts";
import { plural } from "../../../text/plural.ts";
import {
  dealKeys,
  learnBoilerplate,
  matchKeys,
  openLeaks,
  type Searches,
  seenSplits,
  setNames,
  skipExcerpts,
} from "../leaks/search.ts";
import {
  countBuckets,
  countRows,
  findBucket,
  hashString,
  rowFacts,
  shareShards,
  visitBuckets,
  visitRows,
} from "../numbered.ts";
import { byRows, byShard, keepsPublished, openPlaces, placingRounds } from "./placing.ts";
import { type SplitContext, type SplitRound, splitPorts } from "./ports.ts";

type Drop = Pick<Rejected, "reason" | "detail">;

/** `rank` is the index of the row's split, and then its id. */
const contents = valueExchange<[content: string, rank: string, row: number]>("contents");
/** The id of the row that stays. */
const repeats = rowFacts<string>("repeats");

/** Summed over the rows, it is the same for two tables with the same ids in the same order. */
const markRow = (id: string, number: number): number => hashString(id, number) >>> 12;

const repeatRounds: readonly SplitRound[] = [
  {
    name: "sorting contents",
    tasks: byRows,
    run: Effect.fnUntraced(function* (context) {
      const { fingerprints } = context.inputs;
      using places = openPlaces(context);
      const writer = contents.write(context, countBuckets(context, fingerprints.rows));
      let marks = 0;
      yield* visitRows(context, [fingerprints], ["id", "date", "split", "content"], (row, number) => {
        const [{ split, by }, { id, content }] = [places.find(row, number), row];
        marks += markRow(id, number);
        if (!split || by === "given") return;
        writer.put(findBucket(content, writer.buckets), [content, splitNames.indexOf(split) + id, number], id.length);
      });
      writer.close();
      context.count("marks", marks);
    }),
  },
  {
    // Of rows with the same content the training one stays, so that nothing once trained on reaches a test set.
    name: "finding repeats",
    tasks: byRows,
    run: (context) =>
      Effect.sync(() => {
        using reader = contents.open(context);
        const found = repeats.write(context, context.inputs.fingerprints.rows);
        visitBuckets(context, reader.buckets, (bucket) => {
          const keepers = new Map<string, string>();
          let hasRepeats = false;
          for (const rows of reader.read(bucket)) {
            for (const [content, rank] of rows) {
              const keeper = keepers.get(content);
              hasRepeats ||= keeper !== undefined;
              if (keeper === undefined || rank < keeper) keepers.set(content, rank);
            }
          }
          for (const rows of hasRepeats ? reader.read(bucket) : []) {
            for (const [content, rank, row] of rows) {
              const keeper = keepers.get(content) as string;
              if (keeper !== rank) found.put(row, keeper.slice(1), keeper.length);
            }
          }
        });
        found.close();
      }),
  },
];

/** A test-only dataset has no earlier split. */
const findThreshold = ({ nearDuplicate, testOnly }: SplitContext["settings"]): number | null =>
  testOnly ? null : nearDuplicate;

const ifSearching =
  (tasks: SplitRound["tasks"]): SplitRound["tasks"] =>
  (known) =>
    findThreshold(known.settings) === null ? 0 : tasks(known);

/** It comes first, while other stages still have work for the cores that it leaves idle. */
const learningRound: SplitRound = {
  name: "learning boilerplate",
  tasks: ifSearching(once),
  run: (context) =>
    context.settings.strict === false
      ? Effect.sync(() => skipExcerpts(context))
      : learnBoilerplate(context, [context.inputs.fingerprints]),
};

const leakRounds: readonly SplitRound[] = [
  {
    name: "sorting passages",
    tasks: ifSearching(byShard),
    run: Effect.fnUntraced(function* (context) {
      using places = openPlaces(context);
      using repeated = repeats.open(context);
      yield* dealKeys(context, [context.inputs.fingerprints], (row, number) =>
        repeated.get(number) === undefined ? places.find(row, number).split : undefined,
      );
    }),
  },
  {
    name: "matching passages",
    tasks: ifSearching(byShard),
    run: (context) => {
      const { inputs, settings } = context;
      const searches: Searches = {
        train: ["validation", "test"],
        validation: settings.strict === false ? [] : ["test"],
      };
      return Effect.sync(() =>
        context.count(
          "crowded keys",
          matchKeys(context, inputs.fingerprints.rows, searches, settings.nearDuplicate as number),
        ),
      );
    },
  },
];

const writeSplits = Effect.fnUntraced(function* (context: SplitContext) {
  const { inputs, outputs, count, progress } = context;
  const threshold = findThreshold(context.settings);
  using places = openPlaces(context);
  using repeated = repeats.open(context);
  using leaks = threshold === null ? undefined : openLeaks(context, threshold);

  function findLeak(number: number, isGiven: boolean): Drop | undefined {
    for (const seen of seenSplits) {
      const match = leaks?.find(number, seen);
      if (!match) continue;
      const detail = `of the ${setNames[seen]} row ${match.id}, similarity ${match.similarity.toFixed(2)}`;
      if (!isGiven) return { reason: "near duplicate", detail };
      count(`kept leaks from ${seen}`);
      return undefined;
    }
  }

  function judge(pair: Pair, number: number): SplitName | Drop {
    const { split, by } = places.find(pair, number);
    if (by === "rule") count("by rule");
    count(split ?? "undated");
    if (!split) return { reason: "no date", detail: "the split is by date" };
    const keeper = repeated.get(number);
    const repeat = keeper === undefined ? undefined : { reason: "repeat", detail: `of ${keeper}` };
    const drop = repeat ?? (split === "train" ? undefined : findLeak(number, by === "given"));
    if (drop) count(`dropped from ${split}`);
    return drop ?? split;
  }

  const share = shareShards(context, [inputs.pairs]);
  const [{ first }, total] = [share[0], countRows(share.map(({ shard }) => shard))];
  let [number, marks] = [first, 0];
  for (const { shard } of share) {
    yield* Stream.runForEach(shard.batches, (pairs) => {
      const [kept, rejected] = [{ train: [], validation: [], test: [] } as Record<SplitName, Pair[]>, [] as Rejected[]];
      for (const pair of pairs) {
        marks += markRow(pair.id, number);
        const verdict = judge(pair, number++);
        if (typeof verdict === "string") kept[verdict].push(pair);
        else rejected.push({ ...pair, ...verdict });
      }
      progress((number - first) / total);
      return Effect.all([
        outputs.rejected.write(rejected),
        ...splitNames.map((name) => outputs[name].write(kept[name])),
      ]);
    });
  }
  count("marks", -marks);
});

function describeKeptLeaks({ counts }: SplitContext): string {
  const counted = seenSplits.toReversed().flatMap((seen) => {
    const rows = counts[`kept leaks from ${seen}`] ?? 0;
    const subject = plural(rows, "held-out row nearly duplicates", "held-out rows nearly duplicate");
    return rows > 0 ? ` ${subject} a ${setNames[seen]} row, whole or in part.` : [];
  });
  return `Kept the published splits as they are.${counted.join("")}`;
}

/** A held-out set that lost rows is smaller than its share, and may be less typical. */
function describeLosses({ counts }: SplitContext): string | undefined {
  const losses = (["validation", "test"] as const).flatMap((name) => {
    const lost = counts[`dropped from ${name}`];
    return lost > 0 ? `${lost} of ${plural(counts[name], `${name} row`)}` : [];
  });
  if (losses.length === 0) return undefined;
  return `Dropped ${losses.join(" and ")} that repeat another row, whole or in part; the output "rejected" says which.`;
}

const refuseFingerprints = (): InputError =>
  new InputError({
    message: "Its fingerprints are not those of its pairs. Give the fingerprint stage the same table.",
  });

function conclude(context: SplitContext): void {
  const { settings, counts, note } = context;
  if (counts.marks !== 0) throw refuseFingerprints();
  const published = keepsPublished(context);
  if (published && !settings.testOnly) note(describeKeptLeaks(context));
  if (published && counts["by rule"] > 0) {
    const rows = plural(counts["by rule"], "row has", "rows have");
    note(`${rows} no published split, and joined those splits by ${settings.by}.`);
  }
  const losses = describeLosses(context);
  if (losses) note(losses);
  if (counts.undated > 0) note(`Dropped ${plural(counts.undated, "row")} with no date.`);
}

/** Where a key was crowded, validation rows that were then dropped may have hidden one that stays. */
function clear({ settings, counts }: SplitContext): Clearance[] {
  const similarity = findThreshold(settings);
  const doubts = ["crowded keys", ...seenSplits.map((seen) => `kept leaks from ${seen}`)];
  return similarity === null || settings.strict === false || doubts.some((name) => counts[name] > 0)
    ? []
    : [{ similarity }];
}

export const split = defineStage({
  name: "split",
  module: import.meta.url,
  ...splitPorts,
  resources: { memory: ({ fingerprints }) => Math.min(8 * fingerprints, 300e6) },
  ...inRounds([
    learningRound,
    ...placingRounds,
    ...repeatRounds,
    ...leakRounds,
    {
      name: "writing",
      tasks: ({ tables, shards }) => (tables.pairs.shards === shards ? shards : once()),
      writes: [...splitNames, "rejected"],
      run: (context) =>
        context.inputs.pairs.rows === context.inputs.fingerprints.rows
          ? writeSplits(context)
          : Effect.fail(refuseFingerprints()),
    },
    {
      name: "counting",
      tasks: once,
      writes: ["cleared"],
      run: (context) =>
        Effect.andThen(
          Effect.sync(() => conclude(context)),
          context.outputs.cleared.write(clear(context)),
        ),
    },
  ]),
});
