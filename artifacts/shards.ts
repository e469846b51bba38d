/** A table as a folder of shards. A row's shard follows a stable hash of its id, so a new row changes one file. */
import { hash } from "node:crypto";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import type { Column, Row } from "../schemas/columns.ts";
import { attempt, type Problem, toProblem } from "../schemas/errors.ts";
import type { Codec } from "./parquet/codecs.ts";
import { openTableWriter, readTableFile, type TableFormat } from "./tables.ts";

export interface ShardWriter {
  write(rows: readonly Row[]): Effect.Effect<void, Problem>;
  /** Gives each file's row count. */
  readonly close: Effect.Effect<{ columns: readonly Column[]; rows: Record<string, number> }, Problem>;
}

export const nameShard = (shard: number, format: string): string => `part-${String(shard).padStart(5, "0")}.${format}`;

export const findShard = (id: string, shards: number): number =>
  shards === 1 ? 0 : Number.parseInt(hash("sha256", id).slice(0, 8), 16) % shards;

/** Writes the shards with the given numbers. When there are several, they are all of the table's. */
export const openShards = Effect.fnUntraced(function* (
  folder: string,
  layout: { readonly columns: readonly Column[]; readonly format: TableFormat; readonly codec?: Codec },
  shards: readonly number[],
): Effect.fn.Return<ShardWriter, Problem> {
  const names = shards.map((shard) => nameShard(shard, layout.format));
  const writers = yield* Effect.forEach(names, (name) =>
    attempt(() => openTableWriter(join(folder, name), layout.columns, layout.format, layout.codec)),
  );
  const writerOf = (row: Row): number => findShard(String(row.id), writers.length);
  return {
    write: (rows) =>
      attempt(async () => {
        if (writers.length === 1) return writers[0].append(rows);
        for (const [index, group] of Map.groupBy(rows, writerOf)) await writers[index].append(group);
      }),
    close: attempt(async () => {
      const counts = await Promise.all(writers.map(async (writer, i) => [names[i], await writer.close()]));
      return { columns: layout.columns, rows: Object.fromEntries(counts) };
    }),
  };
});

/** The rows of the given shard files, in order, a batch at a time. */
export function readShards<Row>(
  files: readonly string[],
  columns?: readonly string[],
): Stream.Stream<readonly Row[], Problem> {
  return Stream.fromIterable(files).pipe(
    Stream.flatMap((file) =>
      Stream.fromAsyncIterable(readTableFile(file, { columns }) as AsyncIterable<Row[]>, toProblem),
    ),
  );
}

export function collectRows<Row>(batches: Stream.Stream<readonly Row[], Problem>): Effect.Effect<Row[], Problem> {
  return Effect.map(Stream.runCollect(batches), (all) => all.flat());
}
