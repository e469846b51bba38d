/** The rounds of reading: files are cut and read side by side, ids are made unique, and each row goes to its shard. */
import { stat } from "node:fs/promises";
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import { board, type ExchangeReader, valueExchange } from "../../../artifacts/exchange.ts";
import { findShard } from "../../../artifacts/shards.ts";
import type { Encoded } from "../../../artifacts/utf8.ts";
import { listNumbers, once, type Round, type RoundContext, takeShare } from "../../../engine/graph/rounds.ts";
import { PageArchive } from "../../../engine/graph/services.ts";
import type { Counts } from "../../../engine/graph/stage.ts";
import { readForgottenRows } from "../../../formats/forgotten.ts";
import type { Format } from "../../../formats/format.ts";
import { countOverlaps, type Opening, type Overlaps, watchOverlap } from "../../../formats/overlap.ts";
import {
  type MarkedPair,
  type Portion,
  readPairs,
  refuseEmpty,
  settingsFlag,
  sharePairs,
} from "../../../formats/pairs.ts";
import { addSurvey, chooseSplitColumns, type SplitSurvey, startSurvey } from "../../../formats/split-columns.ts";
import { attempt, toProblem } from "../../../schemas/errors.ts";
import type { Rejected } from "../../../schemas/pair.ts";
import { plural } from "../../../text/plural.ts";
import { countBuckets, countRows, findBucket, fitTasks, rowFacts, visitBuckets } from "../numbered.ts";
import { createIdRegister, findStem } from "./ids.ts";
import type { ingestion, ReadSettings } from "./settings.ts";
import { rowExchange } from "./spool.ts";

type Ports = typeof ingestion;
type Settings = typeof ReadSettings.Type;
type Context = RoundContext<Ports["inputs"], Ports["outputs"], Settings>;
/** A pair with marks has its file's index too. */
type SpooledPair = Encoded<MarkedPair, "source" | "target"> & { readonly file?: number };
type Row = SpooledPair | Encoded<Rejected, "source" | "target">;

const mostShards = 1024;

/** Eight, doubled until a shard has at most 262,144 rows and 268 million characters. */
export function fitShards({ rows = 0, characters = 0 }: Counts): number {
  const needed = Math.max(8, rows / 2 ** 18, characters / 2 ** 28);
  return Math.min(2 ** Math.ceil(Math.log2(needed)), mostShards);
}

interface Tally {
  rows: number;
  unreadDateExample: string | null;
  /** By the file's index, for the files that may overlap. */
  readonly pairsByFile: Map<number, number>;
  /** By the file's index. */
  readonly surveys: Map<number, SplitSurvey>;
}

const portions = board<readonly (Portion & { readonly index: number })[]>("portions");
const tallies = board<Tally>("tallies");
/** By the file's index, from the first task alone. */
const splitColumns = valueExchange<Map<number, string | undefined>>("split-columns");
/** By the shards that the rows seem to belong to as they are read. */
const spooled = rowExchange<Row>("spool");
// What a task has read, in order, for the task of the same number in a later round.
const spooledIds = valueExchange<[id: string, kind: number]>("spooled-ids");
/** A forgotten row is not spooled, but takes its id, so that no repeat of that id is renamed. */
const kinds = { pair: 0, rejected: 1, forgotten: 2 };
const spooledOpenings = valueExchange<Opening>("spooled-openings");
const [claims, openings] = [valueExchange<[id: string, row: number]>("claims"), valueExchange<Opening>("openings")];
const [newIds, overlaps] = [rowFacts<string>("new-ids"), board<Overlaps>("overlaps")];
/** By their true shards, where an id or the number of shards has changed since. */
const routed = rowExchange<Row>("routed");

const isMisplaced = ({ counts, shards }: Context, spool: ExchangeReader<Row[]>): boolean =>
  counts.renamed > 0 || spool.buckets !== shards;

function* readRows(reader: ExchangeReader<Row[]>, bucket: number): Generator<Row> {
  for (const rows of reader.read(bucket)) yield* rows;
}

const watchFiles = ({ inputs: { data } }: Context) => watchOverlap(data.files, settingsFlag(data.dataset));

/** `formatsOf` gives the user's own. A file of over `pieceBytes` is cut, where its format allows. */
export function listReadingRounds<S extends Settings>(
  formatsOf: (settings: S) => readonly Format[],
  pieceBytes = 2 ** 24,
): Round<Ports["inputs"], Ports["outputs"], S>[] {
  const describeReading = ({ inputs, settings }: Context & { readonly settings: S }) => ({
    ...settings,
    name: inputs.data.dataset,
    formats: formatsOf(settings),
  });
  const byReader = ({ counts }: { readonly counts: Counts }): number => counts.readers;
  const byRows = ({ counts }: { readonly counts: Counts }): number => fitTasks(counts.readers, counts.rows);
  return [
    {
      name: "cutting the files",
      tasks: once,
      readsSources: true,
      run: Effect.fnUntraced(function* (context) {
        const { files } = context.inputs.data;
        watchFiles(context);
        const [listed, settings] = [[] as (Portion & { index: number })[], describeReading(context)];
        let bytes = 0;
        for (const [index, file] of files.entries()) {
          bytes += (yield* attempt(() => stat(file.path))).size;
          for (const portion of yield* attempt(() => sharePairs(file, settings, pieceBytes)))
            listed.push({ ...portion, index });
        }
        portions.post(context, listed);
        context.count("readers", Math.max(1, Math.min(listed.length, Math.ceil(bytes / pieceBytes), mostShards)));
      }),
    },
    {
      name: "reading",
      tasks: byReader,
      readsSources: true,
      run: Effect.fnUntraced(function* (context) {
        const { count, progress } = context;
        const [[listed], { files }, overlap] = [[...portions.read(context)], context.inputs.data, watchFiles(context)];
        const [share, settings] = [takeShare(listed, context), describeReading(context)];
        const spool = spooled.write(context, context.shards);
        const [ids, seen] = [spooledIds.write(context), spooledOpenings.write(context)];
        const tally: Tally = { rows: 0, unreadDateExample: null, pairsByFile: new Map(), surveys: new Map() };
        // No key needs to cover these: `forget` has each result made again that held such a row.
        const isForgotten = yield* readForgottenRows((yield* PageArchive).folder);
        for (const [at, { index, ...portion }] of share.entries()) {
          const batches = readPairs(files[index], { ...settings, namesFiles: files.length > 1 }, portion);
          yield* Stream.runForEach(Stream.fromAsyncIterable(batches, toProblem), (batch) =>
            Effect.sync(() => {
              for (const row of batch.rows) {
                const kind = isForgotten(row) ? kinds.forgotten : "reason" in row ? kinds.rejected : kinds.pair;
                ids.put(0, [row.id, kind], row.id.length);
                if (kind === kinds.forgotten) {
                  count("forgotten");
                  continue;
                }
                if ("marks" in row) count("marked");
                spool.put(findShard(row.id, spool.buckets), "marks" in row ? { ...row, file: index } : row);
                count("characters", row.id.length + row.source.length + row.target.length);
                if ("reason" in row) count("rejected");
                else if (overlap.watches(index)) {
                  seen.put(0, overlap.describe(index, row), 64);
                  tally.pairsByFile.set(index, (tally.pairsByFile.get(index) ?? 0) + 1);
                }
              }
              tally.rows += batch.rows.length;
              tally.surveys.set(index, addSurvey(tally.surveys.get(index) ?? startSurvey(), batch.survey));
              tally.unreadDateExample ??= batch.unreadDateExample;
              count("unread dates", batch.unreadDates);
              progress(at / share.length, context.tasks === 1 ? plural(tally.rows, "row") : undefined);
            }),
          );
        }
        for (const writer of [spool, ids, seen]) writer.close();
        tallies.post(context, tally);
        count("rows", tally.rows);
      }),
    },
    {
      name: "sorting ids",
      tasks: byRows,
      run: (context) =>
        Effect.sync(() => {
          if (context.counts.rows === 0) throw refuseEmpty(context.inputs.data.files);
          const buckets = countBuckets(context, context.counts.rows);
          const [claiming, opening] = [claims.write(context, buckets), openings.write(context, buckets)];
          const all = [...tallies.read(context)];
          const readers = takeShare([...all.keys()], context);
          let row = countRows(all.slice(0, readers[0]));
          for (const reader of readers) {
            using ids = spooledIds.open(context, reader);
            using seen = spooledOpenings.open(context, reader);
            for (const block of ids.read(0))
              for (const [id] of block) claiming.put(findBucket(findStem(id), buckets), [id, row++], id.length);
            for (const block of seen.read(0))
              for (const each of block) opening.put(findBucket(each.key, buckets), each, 64);
          }
          claiming.close();
          opening.close();
        }),
    },
    {
      name: "finding repeated ids",
      tasks: byRows,
      run: (context) =>
        Effect.sync(() => {
          using claimed = claims.open(context);
          using opened = openings.open(context);
          const [renamed, found] = [newIds.write(context, context.counts.rows), new Map() as Overlaps];
          visitBuckets(context, claimed.buckets, (bucket) => {
            const claim = createIdRegister();
            for (const block of claimed.read(bucket)) {
              for (const [id, row] of block) {
                const unique = claim(id);
                if (unique === id) continue;
                renamed.put(row, unique, unique.length);
                context.count("renamed");
              }
            }
            countOverlaps(opened.read(bucket), found);
          });
          renamed.close();
          overlaps.post(context, found);
        }),
    },
    {
      name: "sorting rows",
      tasks: byReader,
      writes: ["order"],
      run: Effect.fnUntraced(function* (context) {
        const all = [...tallies.read(context)];
        if (context.task === 0) concludeReading(context, all);
        using spool = spooled.open(context, context.task);
        using ids = spooledIds.open(context, context.task);
        using renamed = newIds.open(context);
        const writer = isMisplaced(context, spool) ? routed.write(context, context.shards) : undefined;
        const [shards, first] = [
          listNumbers(spool.buckets).map((shard) => readRows(spool, shard)),
          countRows(all.slice(0, context.task)),
        ];
        let number = first;
        for (const block of ids.read(0)) {
          const order: { pair: string }[] = [];
          for (const [written, kind] of block) {
            const id = renamed.get(number++) ?? written;
            if (kind === kinds.pair) order.push({ pair: id });
            if (!writer || kind === kinds.forgotten) continue;
            const row = shards[findShard(written, spool.buckets)].next().value as Row;
            writer.put(findShard(id, context.shards), id === written ? row : { ...row, id });
          }
          yield* context.outputs.order.write(order);
          context.progress((number - first) / all[context.task].rows);
        }
        writer?.close();
      }),
    },
    {
      name: "writing",
      tasks: ({ shards }) => shards,
      writes: ["pairs", "rejected"],
      run: Effect.fnUntraced(function* (context) {
        const { outputs, counts, tasks } = context;
        using spool = spooled.open(context, 0);
        using reader = (isMisplaced(context, spool) ? routed : spooled).open(context);
        using choice = splitColumns.open(context, 0);
        const [[chosen]] = choice.read(0);
        const markSplit = (pair: SpooledPair): SpooledPair => {
          const column = pair.file === undefined ? undefined : chosen.get(pair.file);
          return column === undefined ? pair : { ...pair, split: pair.marks?.[column] ?? null };
        };
        let done = 0;
        for (const shard of takeShare(listNumbers(reader.buckets), context)) {
          for (const rows of reader.read(shard)) {
            yield* outputs.pairs.write(rows.filter((row): row is SpooledPair => !("reason" in row)).map(markSplit));
            yield* outputs.rejected.write(rows.filter((row) => "reason" in row));
            done += rows.length;
            context.progress(Math.min(1, (done * tasks) / counts.rows));
          }
        }
      }),
    },
  ];
}

function postSplitColumns(context: Context, all: readonly Tally[]): void {
  const surveys = new Map<number, SplitSurvey>();
  for (const tally of all)
    for (const [file, survey] of tally.surveys)
      surveys.set(file, addSurvey(surveys.get(file) ?? startSurvey(), survey));
  const writer = splitColumns.write(context);
  writer.put(0, chooseSplitColumns(context.inputs.data.files, surveys));
  writer.close();
}

function concludeReading(context: Context, all: readonly Tally[]): void {
  const pairsByFile = new Map<number, number>();
  for (const [file, pairs] of all.flatMap((tally) => [...tally.pairsByFile]))
    pairsByFile.set(file, (pairsByFile.get(file) ?? 0) + pairs);
  watchFiles(context).check(pairsByFile, overlaps.read(context));
  postSplitColumns(context, all);
  if (context.counts.forgotten > 0) context.note(`Left out ${plural(context.counts.forgotten, "forgotten row")}.`);
  const example = all.find(({ unreadDateExample }) => unreadDateExample !== null)?.unreadDateExample;
  if (!example) return;
  const remedy = "If day and month can be confused, set the dataset's dateOrder to dmy or mdy.";
  const dates = plural(context.counts["unread dates"], "date was", "dates were");
  context.note(`${dates} left empty, such as ${example}. ${remedy}`);
}
