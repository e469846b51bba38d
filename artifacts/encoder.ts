/** What the Parquet and Arrow files have in common. */
import * as DateTime from "effect/DateTime";
import type { Column, Row } from "../schemas/columns.ts";

/** Turns groups of rows into a file's bytes, which it hands to a sink. */
export type Encoder = { write(group: readonly Row[]): void; finish(): void };
export type Sink = (chunk: Uint8Array) => void;

/** Given a file's column names, picks those to read. */
export type ColumnChoice = (names: readonly string[]) => readonly string[];

/** Neither format tells a typed array from a list of numbers, so a file's metadata names those columns. */
export const typedArraysKey = "sunto.typed_arrays";

export function nameTypedArrays(columns: readonly Column[]): string {
  return JSON.stringify(columns.filter((column) => column.type.endsWith("Array")).map((column) => column.name));
}

/**
 * The time as the zone's clocks showed it, as in 2021-04-25T00:30:00.000+02:00. Both formats store a zoned timestamp as
 * an instant, and its zone apart, and the day depends on both.
 */
export const formatInZone = (instant: Date, timeZone: string): string =>
  DateTime.formatIsoOffset(DateTime.makeZonedUnsafe(instant, { timeZone }));
