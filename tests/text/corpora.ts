/** Readers of the reference data that the text tests share. */
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { dataFile } from "../support/data.ts";

export function readLines(name) {
  const bytes = readFileSync(dataFile(name));
  return (name.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString().trim().split(/\r?\n/);
}

export const readRows = (name, count = undefined) =>
  readLines(name)
    .slice(0, count)
    .map((line) => JSON.parse(line));
