/** What the Parquet and Arrow files have in common. */
import type { FileHandle } from "node:fs/promises";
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

/** The bytes have a buffer of their own, so any typed array can view them. */
export async function readRange(file: FileHandle, position: number, length: number): Promise<ArrayBuffer> {
  const bytes = Buffer.allocUnsafeSlow(length);
  for (let at = 0; at < length; ) {
    const { bytesRead } = await file.read(bytes, at, length - at, position + at);
    if (bytesRead === 0) throw new Error("the file ends too soon");
    at += bytesRead;
  }
  return bytes.buffer;
}
