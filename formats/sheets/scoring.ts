/** Reads filled sheets. A ranked summary earns a point for each one below it, and half for each that it ties with. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hashFile } from "../../artifacts/hashes.ts";
import { InputError } from "../../schemas/errors.ts";
import { stripSpecialTokens } from "../../text/special-tokens.ts";
import { type FileRecord, readCell } from "../cells.ts";
import { type Decoding, refuse } from "../decoding.ts";
import type { DataFile } from "../files.ts";
import { readRecords } from "../records.ts";
import { parseRating } from "../summaries/ratings.ts";
import type { NamedKey } from "./keys.ts";
import { letters, listCriteria, toRow, writeSheet } from "./ranking.ts";
import type { Rating } from "./ratings.ts";

interface Sheet {
  readonly file: DataFile;
  readonly records: readonly FileRecord[];
  readonly ranked: readonly FileRecord[];
}

export interface SheetOptions extends Decoding {
  /** Takes sheets without a stamp for their key's, unchecked. */
  readonly trust?: boolean;
}

/** For each criterion, a column for each summary. */
const listColumns = (key: NamedKey): string[][] =>
  listCriteria(key).map((criterion) => key.systems.map((_, at) => `${criterion}_${letters[at]}`));

const readItem = (file: DataFile, record: FileRecord): string => readCell(file, record, "item").toLowerCase();

export async function scoreSheets(
  files: readonly DataFile[],
  keys: readonly NamedKey[],
  options: SheetOptions,
): Promise<{ ratings: Rating[]; ranked: number; blank: number; key: NamedKey }> {
  const sheets = (await Array.fromAsync(files, (file) => readSheet(file, keys, options))).filter(
    ({ ranked }) => ranked.length > 0,
  );
  if (sheets.length === 0) {
    const [marks, criteria] = [keys[0].scale ? "ratings" : "ranks", listCriteria(keys[0]).join(" and ")];
    throw new InputError({ message: `No sheet has any ${marks} yet. Fill in the ${criteria} columns.` });
  }
  const [key, ...others] = await Array.fromAsync(sheets, (sheet) => findKey(sheet, keys, options));
  const foreign = others.findIndex((other) => other !== key);
  if (foreign >= 0) {
    const cause = `this sheet is from another export than ${sheets[0].file.name}`;
    throw refuse(sheets[foreign + 1].file, null, `${cause}. Keep one export's sheets in the folder at a time.`);
  }

  const { systems, items } = key;
  const [columns, seen, ratings] = [listColumns(key), new Map<string, string>(), [] as Rating[]];
  const requireOwnTexts = watchTexts(key);
  for (const { file, ranked } of sheets) {
    for (const record of ranked) {
      requireColumns(file, record, columns.flat());
      const item = readItem(file, record);
      if (!Object.hasOwn(items, item))
        throw refuse(file, record.place, `the key has no item "${item}". Put back the name that it had.`);
      if (seen.has(item))
        throw refuse(file, record.place, `${item} is ranked in ${seen.get(item)} too. Keep one copy of each sheet.`);
      seen.set(item, file.name);
      requireOwnTexts(file, record, item);
      const { pair, order } = items[item];
      for (const [at, criterion] of listCriteria(key).entries()) {
        const values = key.scale
          ? readMarks(file, record, columns[at], key.scale)
          : readRanks(file, record, columns[at], key);
        for (const [place, value] of values.entries())
          if (value !== null) ratings.push({ pair, system: systems[order[place]], criterion, value });
      }
    }
  }
  return { ratings, ranked: seen.size, blank: Object.keys(items).length - seen.size, key };
}

/** Its first letters and digits, which outlast a spreadsheet's quotes, line breaks and limit on a cell. */
const foldText = (text: string): string =>
  stripSpecialTokens(text)
    .replace(/[^\p{L}\p{N}]+/gu, "")
    .slice(0, 10_000);

/** Refuses a cell that holds another item's text, as after sorting one column alone. A text that was edited or removed passes. */
function watchTexts({ pairs = [], items }: NamedKey): (file: DataFile, record: FileRecord, item: string) => void {
  const texts = new Map(pairs.map(({ id, source, summaries }) => [id, [source, ...summaries].map(foldText)]));
  const known = new Set([...texts.values()].flat().filter(Boolean));
  return (file, record, item) => {
    const { pair, order } = items[item];
    const [article, ...summaries] = texts.get(pair) ?? [];
    const cells = [["article", article], ...order.map((system, at) => [`summary_${letters[at]}`, summaries[system]])];
    for (const [column, own] of cells) {
      const found = foldText(readCell(file, record, column));
      if (found === own || !known.has(found)) continue;
      const cause = `${column} is not the one that ${item} was written with, so some columns were sorted or moved alone`;
      throw refuse(file, record.place, `${cause}. Put each item back beside its texts and its marks.`);
    }
  };
}

/** Each summary's points. With ties only the order counts, so 1, 1, 2 is the same as 1, 1, 3. */
function readRanks(file: DataFile, record: FileRecord, columns: readonly string[], { ties }: NamedKey): number[] {
  const cells = columns.map((name) => readCell(file, record, name));
  const ranks = cells.map(parseRating);
  const isValid = ties
    ? ranks.every((rank) => rank >= 1 && rank <= ranks.length)
    : ranks.every((_, rank) => ranks.includes(rank + 1));
  if (isValid)
    return ranks.map((rank) => ranks.reduce((points, other) => points + (1 + Math.sign(other - rank)) / 2, -0.5));
  const rule = ties
    ? `Give each summary one of 1 (the best) to ${ranks.length}`
    : `Use each of 1 (the best) to ${ranks.length} once`;
  throw refuse(file, record.place, `the ranks for ${columns[0].slice(0, -2)} are "${cells.join('", "')}". ${rule}.`);
}

/** Null for a cell that was left empty. */
function readMarks(file: DataFile, record: FileRecord, columns: readonly string[], [low, high]: readonly number[]) {
  return columns.map((name) => {
    const cell = readCell(file, record, name);
    const mark = cell === "" ? null : parseRating(cell);
    if (mark === null || (mark >= low && mark <= high)) return mark;
    throw refuse(
      file,
      record.place,
      `${name} is "${cell.slice(0, 40)}". Give a number from ${low} to ${high} (the best).`,
    );
  });
}

/** Which key it belongs to is not known yet, so it may have any key's columns. */
async function readSheet(file: DataFile, keys: readonly NamedKey[], decoding: Decoding): Promise<Sheet> {
  const marks = [...new Set(keys.flatMap(listColumns).flat())];
  const records = (await Array.fromAsync(readRecords(file, { ...decoding, wanted: ["item", ...marks] }))).flat();
  for (const record of records) {
    const key = keys.find((each) => listColumns(each)[0][0] in record.values) ?? keys[0];
    requireColumns(file, record, ["item", ...listColumns(key)[0].slice(0, 2)]);
  }
  return { file, records, ranked: records.filter((record) => marks.some((name) => readCell(file, record, name))) };
}

/** Each system's points in each criterion, as the paper adds them up. */
export function addPoints(ratings: readonly Rating[], key: NamedKey): Record<string, string | number>[] {
  const add = (some: readonly Rating[]): number => some.reduce((sum, { value }) => sum + value, 0);
  return key.systems.map((system) => {
    const own = ratings.filter((each) => each.system === system);
    const sums = listCriteria(key).map((name) => [name, add(own.filter(({ criterion }) => criterion === name))]);
    return { system, ...Object.fromEntries(sums), total: add(own) };
  });
}

function requireColumns(file: DataFile, { place, values }: FileRecord, names: readonly string[]): void {
  const missing = names.find((name) => !(name in values));
  if (missing)
    throw refuse(file, place, `there is no column ${missing}. Keep a sheet's header, and only sheets in its folder.`);
}

/** The key that was written with the sheet. */
async function findKey(sheet: Sheet, keys: readonly NamedKey[], { trust }: SheetOptions): Promise<NamedKey> {
  const { file, ranked } = sheet;
  const candidates = keys.filter(({ items }) => ranked.some((record) => Object.hasOwn(items, readItem(file, record))));
  if (candidates.length === 0) {
    const cause = `no key here has the item "${readItem(file, ranked[0])}", so the sheet is from another export`;
    throw refuse(file, ranked[0].place, `${cause}. Score it in that export's folder, or put back the items' names.`);
  }
  for (const key of candidates) {
    if (key.stamp !== undefined || trust || key.blanks?.includes(await hashBlank(sheet, key.systems.length)))
      return key;
  }
  const cause = `its items have no stamp, and the folder's .sunto-export does not list its texts among those written with ${candidates[0].name}`;
  throw refuse(file, null, `${cause}. It may be from another export. If you are sure of the key, add --trust.`);
}

/** The hash that the sheet's file had before it was filled in, sorted and saved by another program. */
async function hashBlank({ file, records }: Sheet, systems: number): Promise<string> {
  const rows = records
    .map((record) => {
      const read = (column: string): string => readCell(file, record, column);
      const summaries = letters.slice(0, systems).map((letter) => read(`summary_${letter}`));
      return toRow(readItem(file, record), { source: read("article"), target: read("reference") }, summaries);
    })
    .sort((a, b) => a.item.localeCompare(b.item, "en", { numeric: true }));
  const folder = await mkdtemp(join(tmpdir(), "sunto-sheet-"));
  try {
    await writeSheet(join(folder, "blank.csv"), rows);
    return await hashFile(join(folder, "blank.csv"));
  } finally {
    await rm(folder, { recursive: true });
  }
}
