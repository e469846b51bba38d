/** A column such as `set` is the published split only if its values say so, and that is for the whole file to show. */
import type { SplitName } from "../schemas/pair.ts";
import type { FileRecord } from "./cells.ts";
import { refuse } from "./decoding.ts";
import { type DataFile, parseLooseSplit } from "./files.ts";

/** The likeliest first. */
export const splitColumns =
  "set subset partition fold splits split_name data_split dataset_split set_name set_type train_test dataset type".split(
    " ",
  );

/** The split that a row names in each such column. */
export type Marks = Record<string, SplitName>;

/** What some of a file's rows hold in those columns. */
export interface SplitSurvey {
  hasSplitColumn: boolean;
  /** The first place where two columns name different splits, by their names with a space between. */
  readonly conflicts: Map<string, string>;
  readonly columns: Map<string, { splits: number; others: number; firstOther?: { place: string; word: string } }>;
}

export const startSurvey = (): SplitSurvey => ({ hasSplitColumn: false, conflicts: new Map(), columns: new Map() });

function findCounts({ columns }: SplitSurvey, name: string) {
  const counts = columns.get(name) ?? { splits: 0, others: 0 };
  columns.set(name, counts);
  return counts;
}

/** Counts a row's values in the columns `names`. */
export function readMarks(survey: SplitSurvey, names: readonly string[], { place, values }: FileRecord) {
  let marks: Marks | undefined;
  for (const name of names) {
    const value = values[name] ?? "";
    const word = typeof value === "object" ? "an object" : Number.isNaN(value) ? "" : String(value).trim();
    if (word === "") continue;
    const [split, counts] = [parseLooseSplit(word), findCounts(survey, name)];
    counts[split ? "splits" : "others"]++;
    for (const [other, said] of Object.entries(split && marks ? marks : {}))
      if (said !== split && !survey.conflicts.has(`${other} ${name}`)) survey.conflicts.set(`${other} ${name}`, place);
    if (split) marks = { ...marks, [name]: split };
    else counts.firstOther ??= { place, word: word.slice(0, 40) };
  }
  return marks;
}

/** Adds a survey of later rows. */
export function addSurvey(survey: SplitSurvey, later: SplitSurvey): SplitSurvey {
  survey.hasSplitColumn ||= later.hasSplitColumn;
  for (const [names, place] of later.conflicts) survey.conflicts.set(names, survey.conflicts.get(names) ?? place);
  for (const [name, { splits, others, firstOther }] of later.columns) {
    const counts = findCounts(survey, name);
    counts.splits += splits;
    counts.others += others;
    counts.firstOther ??= firstOther;
  }
  return survey;
}

export const refuseSplit = (file: DataFile, place: string, subject: string, word: string): Error =>
  refuse(
    file,
    place,
    `${subject} is "${word.slice(0, 40)}". Write train, validation or test, or rename the column if it means something else.`,
  );

/** To pass over a column that mostly names splits would put test rows into training, so it is refused. */
function chooseSplitColumn(file: DataFile, { hasSplitColumn, conflicts, columns }: SplitSurvey): string | undefined {
  if (hasSplitColumn) return undefined;
  const chosen = splitColumns.find((name) => columns.get(name)?.others === 0);
  const named = chosen === undefined ? 0 : (columns.get(chosen)?.splits as number);
  for (const [name, { splits, others, firstOther }] of columns) {
    if (firstOther && splits > Math.max(others, named))
      throw refuseSplit(file, firstOther.place, `"${name}" mostly names a split, but here`, firstOther.word);
    const place = others === 0 && conflicts.get(`${chosen} ${name}`);
    if (place)
      throw refuse(file, place, `"${chosen}" and "${name}" name different splits. Rename the right one to "split".`);
  }
  return chosen;
}

/** By the file's index. A column that is one file's split is refused where it means nothing in another, such as a file of `holdout` rows. */
export function chooseSplitColumns(files: readonly DataFile[], surveys: ReadonlyMap<number, SplitSurvey>) {
  const chosen = new Map(Array.from(surveys, ([at, survey]) => [at, chooseSplitColumn(files[at], survey)]));
  const used = new Set(chosen.values());
  for (const [at, { hasSplitColumn, columns }] of surveys) {
    if (hasSplitColumn || chosen.get(at) !== undefined) continue;
    for (const [name, { firstOther }] of columns) {
      if (firstOther && used.has(name))
        throw refuseSplit(
          files[at],
          firstOther.place,
          `"${name}" names the split in other files, but here`,
          firstOther.word,
        );
    }
  }
  return chosen;
}
