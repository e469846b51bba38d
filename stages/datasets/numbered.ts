/** Rounds refer to a row by its number. These read a task's share of the rows with their numbers, and look up facts by them. */
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import { type Turn, valueExchange } from "../../artifacts/exchange.ts";
import type { TableReader } from "../../engine/graph/ports.ts";
import { type Extent, listNumbers, takeShare } from "../../engine/graph/rounds.ts";
import type { Problem } from "../../schemas/errors.ts";

export type Worker = Turn & { progress(share: number): void };

/** How many tasks can share these tables. */
export const countShards = (...tables: (Extent | undefined)[]): number =>
  Math.max(...tables.map((table) => table?.shards ?? 1));

/** For a round that does little with each row, where a task would cost more to start than to do. */
export const fitTasks = (most: number, rows: number): number => Math.min(most, Math.max(2, Math.ceil(rows / 2 ** 16)));

export const countRows = (tables: readonly { readonly rows: number }[]): number =>
  tables.reduce((sum, { rows }) => sum + rows, 0);

/** Several tables are numbered as one: the first shard of each, then the second of each, and so on. */
export function shareShards<Row>(turn: Turn, tables: readonly TableReader<Row>[]) {
  const shards = tables.map((table) => table.shards);
  const tasks = Math.max(1, ...shards.map(({ length }) => length));
  let rows = 0;
  const slots = listNumbers(tasks).map((task) =>
    shards.flatMap((all, table) =>
      takeShare(all, { ...turn, task, tasks }).map((shard) => {
        rows += shard.rows;
        return { shard, table, first: rows - shard.rows };
      }),
    ),
  );
  return takeShare(slots, turn).flat();
}

/** Shows each row of this task's shards, with its number and the index of its table. */
export const visitRows = Effect.fnUntraced(function* <Row, Name extends keyof Row & string>(
  worker: Worker,
  tables: readonly TableReader<Row>[],
  columns: readonly Name[],
  visit: (row: Pick<Row, Name>, number: number, table: number) => void,
): Effect.fn.Return<void, Problem> {
  const share = shareShards(worker, tables);
  let done = 0;
  const total = countRows(share.map(({ shard }) => shard));
  for (const { shard, table, first } of share) {
    let number = first;
    if (shard.rows === 0) continue;
    yield* Stream.runForEach(shard.select(...columns), (rows) =>
      Effect.sync(() => {
        for (const row of rows) visit(row, number++, table);
        done += rows.length;
        worker.progress(done / total);
      }),
    );
  }
});

/** A progress for the part `at` of `parts` of a task. */
export const inPart = (worker: Worker, at: number, parts: number): Worker => ({
  ...worker,
  progress: (share) => worker.progress((at + share) / parts),
});

/** Does `work` for each of an exchange's buckets that falls to this task. */
export function visitBuckets(worker: Worker, buckets: number, work: (bucket: number) => void): void {
  const share = takeShare(listNumbers(buckets), worker);
  for (const [at, bucket] of share.entries()) {
    work(bucket);
    worker.progress((at + 1) / share.length);
  }
}

/** So many buckets that one of them fits in memory, and that each task has one. */
export const countBuckets = ({ tasks }: Turn, records: number, recordsPerBucket = 2 ** 16): number =>
  tasks * Math.max(1, Math.ceil(records / recordsPerBucket / tasks));

/** FNV-1a. */
export function hashString(text: string, seed = 0x811c9dc5): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

/** It must not follow a row's shard, which another hash gives. */
export const findBucket = (key: string, buckets: number): number => (hashString(key) >>> 4) % buckets;

const blockBits = 14;

/** What one round finds out about some rows, for a later round that comes to the rows in order. */
export function rowFacts<Fact>(name: string) {
  const exchange = valueExchange<[row: number, fact: Fact]>(name);
  return {
    write(turn: Turn, rows: number) {
      const writer = exchange.write(turn, (rows >> blockBits) + 1);
      return {
        put: (row: number, fact: Fact, characters = 0) => writer.put(row >> blockBits, [row, fact], characters),
        close: () => writer.close(),
      };
    },
    open(turn: Turn) {
      const reader = exchange.open(turn);
      let [block, facts] = [-1, new Map<number, Fact>()];
      return {
        get(row: number): Fact | undefined {
          if (row >> blockBits !== block) {
            [block, facts] = [row >> blockBits, new Map()];
            for (const entries of reader.read(block)) for (const [each, fact] of entries) facts.set(each, fact);
          }
          return facts.get(row);
        },
        [Symbol.dispose]: () => reader[Symbol.dispose](),
      };
    },
  };
}

/**
 * Joins rows with labels by an id, in two rounds: `deal` and `match`. Later rounds `open` the label of each row. Where
 * an id has several labels, `choose` decides: by default for the last.
 */
export function labelJoin<Label>(name: string, choose = (_first: Label, next: Label): Label => next) {
  const labels = valueExchange<[id: string, label: Label]>(`${name}-labels`);
  const asked = valueExchange<[id: string, row: number]>(`${name}-asked`);
  const facts = rowFacts<Label>(name);
  return {
    deal(turn: Turn, labelCount: number) {
      const buckets = countBuckets(turn, labelCount);
      const [labelled, asking] = [labels.write(turn, buckets), asked.write(turn, buckets)];
      return {
        label: (id: string, label: Label) => labelled.put(findBucket(id, buckets), [id, label], id.length),
        ask: (id: string, row: number) => asking.put(findBucket(id, buckets), [id, row], id.length),
        close() {
          labelled.close();
          asking.close();
        },
      };
    },
    match(worker: Worker, rows: number): void {
      using labelled = labels.open(worker);
      using asking = asked.open(worker);
      const found = facts.write(worker, rows);
      visitBuckets(worker, labelled.buckets, (bucket) => {
        const labelOf = new Map<string, Label>();
        for (const entries of labelled.read(bucket)) {
          for (const [id, label] of entries) labelOf.set(id, choose(labelOf.get(id) ?? label, label));
        }
        for (const entries of asking.read(bucket)) {
          for (const [id, row] of entries) if (labelOf.has(id)) found.put(row, labelOf.get(id) as Label);
        }
      });
      found.close();
    },
    open: facts.open,
  };
}
