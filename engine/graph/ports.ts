/** The typed ends of a stage: what it reads and writes, and what its body sees of each. */
import type * as Effect from "effect/Effect";
import type * as Schema from "effect/Schema";
import type * as Stream from "effect/Stream";
import type { TableFormat } from "../../artifacts/tables.ts";
import type { Encoded } from "../../artifacts/utf8.ts";
import { type Column, columnsOf } from "../../schemas/columns.ts";
import type { Problem } from "../../schemas/errors.ts";

export interface TablePort<Row = unknown> {
  readonly kind: "table";
  readonly columns: readonly Column[];
  readonly format: TableFormat;
  /** Never set: it carries the row type, so that wrong wiring does not compile. */
  readonly row?: Row;
}

/** Files of a named kind. The stage sees a `Place`: a folder's path, unless a source says more. */
export interface FilesPort<Label extends string = string, Place = unknown> {
  readonly kind: "files";
  readonly label: Label;
  readonly place?: Place;
}

export type Port = TablePort | FilesPort;

/** Any number of inputs of one type, each under a name. */
export interface ManyPort<P extends Port = Port> {
  readonly kind: "many";
  readonly port: P;
}

/** A table whose rows have an `id` is sharded by it. Parquet suits text, Arrow suits numeric columns. */
export function table<S extends Schema.Struct<Schema.Struct.Fields>>(
  row: S,
  format: TableFormat = "parquet",
): TablePort<S["Type"]> {
  return { kind: "table", columns: columnsOf(row), format };
}

export function files<Label extends string, Place = string>(label: Label): FilesPort<Label, Place> {
  return { kind: "files", label };
}

export function many<P extends Port>(port: P): ManyPort<P> {
  return { kind: "many", port };
}

/** The same, for a step that may leave the input out. */
export function optional<P extends Port>(port: P): ManyPort<P> & { readonly optional: true } {
  return { ...many(port), optional: true };
}

export interface TableReader<Row> {
  readonly rows: number;
  readonly batches: Stream.Stream<readonly Row[], Problem>;
  /** Reads only some columns. */
  select<Name extends keyof Row & string>(...names: Name[]): Stream.Stream<readonly Pick<Row, Name>[], Problem>;
  /** Every row at once, for tables that are known to be small. */
  readonly all: Effect.Effect<Row[], Problem>;
  /** The same rows, shard by shard. */
  readonly shards: readonly TableReader<Row>[];
}

export interface TableWriter<Row> {
  write(rows: readonly (Row | Encoded<Row>)[]): Effect.Effect<void, Problem>;
}

export type Reader<P> =
  P extends ManyPort<infer Each>
    ? Readonly<Record<string, Reader<Each>>>
    : P extends TablePort<infer Row>
      ? TableReader<Row>
      : P extends FilesPort<string, infer Place>
        ? Place
        : never;

/** An output that is not a table is the path of an empty folder to fill. */
export type Writer<P> = P extends TablePort<infer Row> ? TableWriter<Row> : string;
