/** Reads filled ranking sheets. A summary earns a point for each one below it: 2, 1 and 0 among three. */
import { InputError } from "../../schemas/errors.ts";
import { readCell } from "../ingest/cells.ts";
import { type Decoding, refuse } from "../ingest/decoding.ts";
import type { DataFile } from "../ingest/files.ts";
import { readRecords } from "../ingest/records.ts";
import { criteria, type Key, letters } from "./ranking.ts";

interface Points {
  readonly system: string;
  relevance: number;
  readability: number;
}

export async function scoreSheets(
  files: readonly DataFile[],
  { systems, items }: Key,
  decoding: Decoding,
): Promise<{ points: Points[]; ranked: number; blank: number }> {
  const points = systems.map((system) => ({ system, relevance: 0, readability: 0 }));
  const columns = criteria.map((criterion) => systems.map((_, at) => `${criterion}_${letters[at]}`));
  const [wanted, seen] = [["item", ...columns.flat()], new Map<string, string>()];
  for (const file of files) {
    for (const record of (await Array.fromAsync(readRecords(file, { ...decoding, wanted }))).flat()) {
      const missing = wanted.find((name) => !(name in record.values));
      if (missing)
        throw refuse(
          file,
          record.place,
          `there is no column ${missing}. Keep a sheet's header, and only sheets in its folder.`,
        );
      const item = readCell(file, record, "item").toLowerCase();
      const cells = columns.map((names) => names.map((name) => readCell(file, record, name)));
      if (cells.flat().every((cell) => cell === "")) continue;
      if (!Object.hasOwn(items, item))
        throw refuse(file, record.place, `the key has no item "${item}". Put back the name that it had.`);
      if (seen.has(item))
        throw refuse(file, record.place, `${item} is ranked in ${seen.get(item)} too. Keep one copy of each sheet.`);
      seen.set(item, file.name);
      for (const [at, criterion] of criteria.entries()) {
        const ranks = cells[at].map((cell) => Number(cell.replace(",", ".")));
        if (!systems.every((_, rank) => ranks.includes(rank + 1))) {
          throw refuse(
            file,
            record.place,
            `the ranks for ${criterion} are "${cells[at].join('", "')}". Use each of 1 (the best) to ${systems.length} once.`,
          );
        }
        for (const [place, system] of items[item].order.entries())
          points[system][criterion] += systems.length - ranks[place];
      }
    }
  }
  if (seen.size === 0)
    throw new InputError({ message: "No sheet has any ranks yet. Fill in the relevance and readability columns." });
  return { points, ranked: seen.size, blank: Object.keys(items).length - seen.size };
}
