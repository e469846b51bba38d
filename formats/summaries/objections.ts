/** The reasons for which a pairing is refused, each with its remedy. */
import type { InputError } from "../../schemas/errors.ts";
import { isIndexName } from "../columns.ts";
import { refuse } from "../decoding.ts";
import {
  type Attempt,
  type CopyAttempt,
  findContradiction,
  isWhole,
  listConflicts,
  type Pairing,
  type Repeat,
  tryKey,
} from "./attempts.ts";
import { findShuffledNumbers, listDoubtfulKeys, listFlatColumns } from "./doubtful-keys.ts";
import { describeKey, isCounter, type Key, nameKey, type Sides } from "./keys.ts";
import { findStray } from "./strays.ts";
import type { Crowding, TextKey } from "./text-keys.ts";

/** Even a true id or URL may have been attached to the wrong prediction. */
export function checkStrays({ key, partners }: Pairing, sides: Sides, byFlag: string): void {
  const stray = findStray(sides, partners);
  if (!stray) return;
  const [ours, theirs] = stray.link.map((at, side) => sides[side].rows[at]);
  const cause = `paired by ${key ? nameKey(key, 0) : "position"}, many predictions sum up another row than their own: this one belongs with ${theirs.file.name}, ${theirs.place}`;
  throw refuse(ours.file, ours.place, `${cause}. ${adviseOnStrays(key, stray.isSlip, byFlag)}.`);
}

function adviseOnStrays(key: Key | null, isSlip: boolean, byFlag: string): string {
  const isTrueId = key?.declared && key.identifies && !isCounter(key.values[0]);
  const mend = isSlip
    ? "Others after it are as far from their rows, so a line may have been lost or added before it. Mend that"
    : isTrueId
      ? `Each may have got another's ${nameKey(key, 0)}, as when outputs that were sorted by length are zipped with the rows in their first order. Mend that`
      : `Give both files an id or name the key with ${byFlag}COLUMN`;
  if (key && key.columns[0].length > 1)
    return `${mend}, or if this is meant join those columns into one and name it with ${byFlag}COLUMN`;
  // A run takes only the test set's name for an id, whatever the predictions call it.
  const name = key ? key.columns[isTrueId ? 1 : 0][0] || "index" : "position";
  return `${mend}, or if this is meant add ${byFlag}${name}`;
}

/** Prompts of several articles stand in the way where they leave the key short, or a twentieth of the rows to position alone. */
export function checkCrowding(
  all: readonly Crowding[],
  best: Attempt | undefined,
  isSettled: boolean,
  sides: Sides,
  byFlag: string,
): void {
  const crowded = all.find(({ key, rows }) =>
    best ? best.key === key && !isWhole(best, sides) : !isSettled && 20 * rows.length >= sides[0].rows.length,
  );
  if (!crowded) return;
  const { file, place } = sides[0].rows[crowded.rows[0]];
  const cause = `its ${nameKey(crowded.key, 0)} holds several articles, and nothing shows which is the row's own`;
  throw refuse(file, place, `${cause}. Give both files an id, or if they are in the same order add ${byFlag}position.`);
}

/** A new data frame numbers its rows from 0, whatever the order of those that it was made from. */
export function checkCounter(key: Key, [predictions, references]: Sides, byFlag: string): void {
  const [[name], [other]] = key.columns;
  if (!isIndexName(name) || !isCounter(key.values[0]) || predictions.rows.length !== references.rows.length) return;
  const cause = `its index only counts its rows, while that of ${references.file.name} is in another order`;
  const remedy = `If the index pairs the rows, add ${byFlag}${other || "index"}, and if their order does, ${byFlag}position.`;
  throw refuse(predictions.file, null, `${cause}. ${remedy}`);
}

/** Only the user knows whether `payload.id` is the row's id, and `retrieved.id` that of another article. */
export function checkDoubtfulKeys(pairing: Pairing, agreeing: readonly Attempt[], sides: Sides, byFlag: string): void {
  const flat = listFlatColumns(sides);
  const attempts = listDoubtfulKeys(sides, flat).map((key) => tryKey(key, sides));
  for (const strict of attempts) {
    // A value that repeats may be a label, which a few rows have swapped.
    const attempt =
      strict.repeat && listConflicts(pairing, strict).length === 0 ? tryKey(strict.key, sides, true) : strict;
    const conflicts = listConflicts(pairing, attempt);
    if (conflicts.length <= (attempt === strict ? 0 : attempt.paired / 2)) continue;
    const [name] = attempt.key.columns[0];
    const remedy = `If that pairs the rows, add ${byFlag}${name}, and if their order does, ${byFlag}position.`;
    throw refuseMisplaced(
      attempt,
      conflicts[0],
      sides,
      `is the ${nameKey(attempt.key, 1)} of another row`,
      `. ${remedy}`,
    );
  }
  if ([...agreeing, ...attempts].some(bearsOutOrder)) return;
  const shuffled = findShuffledNumbers(flat[0]);
  if (shuffled === undefined) return;
  const cause = `its ${shuffled || "index"} numbers the rows in another order than theirs, and ${sides[1].file.name} has no such column`;
  const remedy = `Sort the rows by it, or if the files are in the same order add ${byFlag}position.`;
  throw refuse(sides[0].file, null, `${cause}. ${remedy}`);
}

/** Two counts of the rows agree in any order, and so show nothing. */
function bearsOutOrder({ key, paired }: Attempt): boolean {
  const numbers = key.values[0].map((value) => Number(/\d+/.exec(value)?.[0]));
  return 2 * paired > numbers.length && numbers.some((each, at) => each !== numbers[0] + at);
}

/** A column that pairs too few rows to be a key may still show that their order or their numbers are wrong. */
export function checkOrder(keys: readonly TextKey[], pairing: Pairing, sides: Sides, byFlag: string): void {
  for (const attempt of keys.map((key) => tryKey(key, sides))) {
    const conflicts = listConflicts(pairing, attempt);
    if (2 * conflicts.length <= attempt.paired) continue;
    const remedy = `Give both files an id, or if the rows do correspond add ${byFlag}${pairing.key?.columns[1][0] || "position"}.`;
    throw refuseMisplaced(
      attempt,
      conflicts[0],
      sides,
      "is that of another row",
      `, and no column pairs all rows. ${remedy}`,
    );
  }
}

function refuseMisplaced(
  { key, partners }: Attempt,
  at: number,
  sides: Sides,
  claim: string,
  rest: string,
): InputError {
  const [ours, theirs] = [sides[0].rows[partners[at] as number], sides[1].rows[at]];
  return refuse(
    ours.file,
    ours.place,
    `${describeKey(key, 0, ours)} ${claim} (${theirs.file.name}, ${theirs.place})${rest}`,
  );
}

export function checkOtherKeys(
  best: Attempt,
  singles: readonly Attempt[],
  copies: readonly CopyAttempt[],
  sides: Sides,
  choose: string,
): void {
  const conflicts = [
    ...singles.filter(({ key }) => key.identifies).map((other) => [other.key, listConflicts(best, other)[0]] as const),
    ...copies.map((copy) => [copy.key, findContradiction(best, copy)] as const),
  ];
  for (const [key, at] of conflicts) {
    if (at === undefined) continue;
    const row = sides[1].rows[at];
    const [one, other] = [best.key, key].map((each) => describeKey(each, 1, row));
    const both =
      one === other ? `${one} as ${nameKey(best.key, 0)} and as ${nameKey(key, 0)} is` : `${one} and ${other} are`;
    const cause = `${both} on different rows of ${sides[0].file.name}`;
    throw refuse(row.file, row.place, `${cause}. Mend the wrong column, ${choose}.`);
  }
}

export function refuseRepeat(key: Key, { side, rows }: Repeat, sides: Sides, choose: string): InputError {
  const all = rows.map((at) => sides[side].rows[at]);
  const [first, again] = all;
  const isOneFile = first.file.name === again.file.name;
  const earlier = isOneFile ? first.place : `${first.file.name}, ${first.place}`;
  const cause = `${describeKey(key, side, again)} is repeated from ${earlier}, so the rows cannot be paired`;
  const { file } = all.find(({ file }) => file.split === "test") ?? first;
  const remedy = isOneFile
    ? "Give each row an id of its own"
    : `Name one file in place of the folder, such as ${file.path}`;
  return refuse(again.file, again.place, `${cause}. ${remedy}, ${choose}.`);
}

/** Two test sets may both number their rows from 0, and then only their articles show that they differ. */
export function checkArticles(
  keys: readonly TextKey[],
  { key, partners }: Pairing,
  sides: Sides,
  byFlag: string,
): void {
  const paired = partners.flatMap((row, at) => (row === undefined ? [] : [[row, at] as const])).slice(0, 200);
  const unlike = keys.map(({ values, agrees }) =>
    paired.filter(([row, at]) => values[0][row] && values[1][at] && !agrees(row, at)),
  );
  if (keys.length === 0 || unlike.some(({ length }) => 2 * length <= paired.length)) return;
  const [ours, theirs] = unlike[0][0].map((at, side) => sides[side].rows[at]);
  const cause = `${describeKey(keys[0], 0, ours)} is not the article of its reference (${theirs.file.name}, ${theirs.place}), nor are most others`;
  const remedy = `Give the references of these articles, or if they are the same add ${byFlag}${key?.columns[1][0] || "position"}.`;
  throw refuse(ours.file, ours.place, `${cause}. ${remedy}`);
}
