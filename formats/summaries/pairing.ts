/** Which prediction belongs to which reference: by a key that both tables have, and by position only if they have none. */
import { InputError } from "../../schemas/errors.ts";
import { plural } from "../../text/plural.ts";
import { foldName } from "../cells.ts";
import { isIndexName } from "../columns.ts";
import { refuse } from "../decoding.ts";
import type { TableRow } from "../texts.ts";
import { findShuffledNumbers, listDoubtfulKeys } from "./doubtful-keys.ts";
import { combineKeys, describeKey, isCounter, type Key, listKeys, nameKey, type Side, type Sides } from "./keys.ts";
import { liftAllKeys } from "./nested.ts";
import { findStray } from "./strays.ts";
import { type Crowding, listTextKeys, type TextKey } from "./text-keys.ts";

export interface Pairing {
  /** Null where the tables share none, and position is all there is. */
  readonly key: Key | null;
  /** For each reference, the row of its prediction. */
  readonly partners: readonly (number | undefined)[];
}

export interface PairingOptions {
  /** The user's choice: a column, or "position". */
  readonly by?: string;
  /** The flag that messages suggest for that choice, without its value. */
  readonly byFlag: string;
}

interface Attempt extends Pairing {
  readonly key: Key;
  readonly paired: number;
  /** How many references have a value that as many predictions have. */
  readonly shared: number;
  /** Whether such a value stands on other rows in one table than in the other. */
  readonly moved: boolean;
  readonly repeat?: Repeat;
}
/** Rows of one side that a key cannot tell apart. */
type Repeat = { readonly side: number; readonly rows: readonly number[] };
type CopyAttempt = Attempt & { readonly key: TextKey };

/** Rows without a partner are left to the caller. A key that repeats, or that another contradicts, is refused. */
export function pairRows([predictions, references]: Sides, { by, byFlag }: PairingOptions): Pairing {
  const sides = [keepIndex(liftAllKeys(predictions), by), keepIndex(liftAllKeys(references), by)] as const;
  const partners = sides[1].rows.map((_, at) => (at < sides[0].rows.length ? at : undefined));
  const byPosition = { key: null, partners };
  if (by === "position") return byPosition;
  const tryNamed = (keys: Key[]): Attempt[] => chooseNamed(keys, by).map((key) => tryKey(key, sides));
  const usual = tryNamed(listKeys(sides));
  const doubtful =
    by === undefined || usual.some(({ shared }) => shared > 0) ? [] : tryNamed(listDoubtfulKeys(sides, Infinity));
  const singles = doubtful.length > 0 ? doubtful : usual;
  const settled = singles.filter((each) => each.key.identifies && isWhole(each, sides));
  const texts = listTextKeys(
    sides,
    settled.flatMap(({ key }) => key.columns[0]),
  );
  const copies = chooseNamed(texts.copies, by).map((key) => ({ ...tryKey(key, sides), key }));
  if (by !== undefined && singles.length + copies.length === 0) {
    const files = sides.map(({ file }) => file.name).join(" and ");
    throw new InputError({
      message: `${files} do not both have a column "${by}" to pair rows by. Name one that they share.`,
    });
  }
  const best = weighCopies(chooseAttempt(singles, sides), copies, byPosition, sides);

  const choose = `or say what pairs the rows with ${byFlag}COLUMN`;
  if (best?.repeat) throw refuseRepeat(best.key, best.repeat, sides, choose);
  checkCrowding(texts.crowded, best, copies.length > 0 || by !== undefined, sides, byFlag);
  if (best) checkOtherKeys(best, singles, copies, sides, choose);
  const mayBeScored = best !== undefined || sides[0].rows.length === sides[1].rows.length;
  if (by === undefined && mayBeScored) checkArticles(texts.articles, best ?? byPosition, sides, byFlag);
  if (by === undefined && mayBeScored && !best?.key.identifies) {
    checkOrder(texts.partial, best ?? byPosition, sides, byFlag);
    if (!best?.moved) checkDoubtfulKeys(best ?? byPosition, best ? [best, ...copies] : copies, sides, byFlag);
    else if (copies.length === 0) checkCounter(best.key, sides, byFlag);
  }
  if (by === undefined && mayBeScored) checkStrays(best ?? byPosition, sides, byFlag);
  return best ?? byPosition;
}

/** pandas' `reset_index` keeps the old index in a named column, beside a new one. */
function keepIndex(side: Side, by: string | undefined): Side {
  const chosen = side.columns.find((name) => by !== undefined && name === foldName(by) && isIndexName(name));
  if (chosen === undefined) return side;
  return { ...side, columns: side.columns.filter((name) => name === chosen || !isIndexName(name)) };
}

/** An id or a URL is taken at its word, unless it only counts the rows. */
function checkStrays({ key, partners }: Pairing, sides: Sides, byFlag: string): void {
  if (key?.declared && key.identifies && !isCounter(key.values[0])) return;
  const stray = findStray(sides, partners);
  if (!stray) return;
  const [ours, theirs] = stray.map((at, side) => sides[side].rows[at]);
  const cause = `paired by ${key ? nameKey(key, 0) : "position"}, many predictions sum up another row than their own, as this one does ${theirs.file.name}, ${theirs.place}`;
  const remedy = `Give both files an id or name the key with ${byFlag}COLUMN, or if this is meant add ${byFlag}${key ? key.columns[0][0] || "index" : "position"}.`;
  throw refuse(ours.file, ours.place, `${cause}. ${remedy}`);
}

/** Prompts of several articles stand in the way where they leave the key short, or a twentieth of the rows to position alone. */
function checkCrowding(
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
function checkCounter(key: Key, [predictions, references]: Sides, byFlag: string): void {
  const [[name], [other]] = key.columns;
  if (!isIndexName(name) || !isCounter(key.values[0]) || predictions.rows.length !== references.rows.length) return;
  const cause = `its index only counts its rows, while that of ${references.file.name} is in another order`;
  const remedy = `If the index pairs the rows, add ${byFlag}${other || "index"}, and if their order does, ${byFlag}position.`;
  throw refuse(predictions.file, null, `${cause}. ${remedy}`);
}

/** Only the user knows whether `payload.id` is the row's id, and `retrieved.id` that of another article. */
function checkDoubtfulKeys(pairing: Pairing, agreeing: readonly Attempt[], sides: Sides, byFlag: string): void {
  const attempts = listDoubtfulKeys(sides).map((key) => tryKey(key, sides));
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
  const shuffled = findShuffledNumbers(sides[0]);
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
function checkOrder(keys: readonly TextKey[], pairing: Pairing, sides: Sides, byFlag: string): void {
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

function checkOtherKeys(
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

function refuseRepeat(key: Key, { side, rows }: Repeat, sides: Sides, choose: string): InputError {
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

/** The references to which two pairings give different predictions. Rows that a key leaves interchangeable may be paired either way. */
const listConflicts = (one: Pairing, other: Attempt): number[] =>
  [...one.partners.keys()].filter((at) =>
    [one.key, other.key].every((key) => !key || areDifferent(key.values[0], one.partners[at], other.partners[at])),
  );

/** A few texts may lie closer to a near duplicate than to their own row, which contradicts nothing. */
function findContradiction(pairing: Pairing, copy: CopyAttempt): number | undefined {
  const conflicts = listConflicts(pairing, copy);
  if (2 * conflicts.length > copy.paired) return conflicts[0];
  return conflicts.find((at) => !copy.key.agrees(pairing.partners[at] as number, at));
}

/** A changed copy of a text yields to an id or an exact text. It overrules row numbers and position where it contradicts them. */
function weighCopies(
  exact: Attempt | undefined,
  copies: readonly CopyAttempt[],
  byPosition: Pairing,
  sides: Sides,
): Attempt | undefined {
  const [copy] = copies.toSorted((a, b) => b.paired - a.paired);
  if (!copy) return exact;
  if (exact && isWhole(exact, sides)) {
    const isOverruled = !exact.key.identifies && isWhole(copy, sides) && findContradiction(exact, copy) !== undefined;
    return isOverruled ? copy : exact;
  }
  if (exact) return isWhole(copy, sides) || (!exact.key.declared && copy.paired > exact.paired) ? copy : exact;
  if (sides[0].rows.length !== sides[1].rows.length || findContradiction(byPosition, copy) !== undefined) return copy;
  return isWhole(copy, sides) ? { ...copy, partners: byPosition.partners } : undefined;
}

/** Two test sets may both number their rows from 0, and then only their articles show that they differ. */
function checkArticles(keys: readonly TextKey[], { key, partners }: Pairing, sides: Sides, byFlag: string): void {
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

const isWhole = ({ paired, repeat }: Attempt, sides: Sides): boolean =>
  paired === Math.min(...sides.map(({ rows }) => rows.length)) && !repeat;

const areDifferent = (values: readonly string[], one?: number, other?: number): boolean =>
  one !== undefined && other !== undefined && values[one] !== values[other];

/** A key that pairs all of the shorter table; else the one that comes nearest, if it rules out position. */
function chooseAttempt(singles: readonly Attempt[], sides: Sides): Attempt | undefined {
  const sizes = sides.map(({ rows }) => rows.length);
  const fewest = Math.min(...sizes);
  // Row numbers and other columns may agree by chance, so they never stand in for ids that disagree.
  const hasIds = singles.some(({ key }) => key.declared && key.identifies);
  const usable = singles.filter(({ key }) => key.identifies || !hasIds);
  // Columns that repeat may tell rows apart together, as a document's id and a date do.
  const combinations = usable
    .values()
    .filter(({ repeat }) => repeat)
    .flatMap(({ key: first }) => singles.filter(({ key }) => key !== first).map(({ key }) => combineKeys(first, key)))
    .map((key) => tryKey(key, sides));
  const rulesOutPosition = ({ key, paired, shared, moved }: Attempt): boolean => {
    const isNoChance = key.identifies ? shared > 0 : 2 * paired > fewest || shared === fewest;
    return key.declared || (isNoChance && (moved || sizes[0] !== sizes[1]));
  };
  return (
    usable.find((each) => isWhole(each, sides)) ??
    combinations.find((each) => isWhole(each, sides)) ??
    usable.filter(rulesOutPosition).sort((a, b) => b.shared - a.shared)[0]
  );
}

/** The user's choice may go by another name in one of the tables, as "text" does for "source". */
function chooseNamed<Each extends Key>(keys: readonly Each[], by: string | undefined): readonly Each[] {
  if (by === undefined) return keys;
  const isNamed = ([name]: readonly string[]): boolean =>
    name === foldName(by) || (name === "" && isIndexName(foldName(by)));
  const inBoth = keys.filter(({ columns }) => columns.every(isNamed));
  const named = inBoth.length > 0 ? inBoth : keys.filter(({ columns }) => columns.some(isNamed));
  return named.map((key) => ({ ...key, declared: true }));
}

/** With `pairsRepeats`, rows of one value are paired in their order. */
function tryKey(key: Key, sides: Sides, pairsRepeats = false): Attempt {
  const groups = key.values.map((values) => Map.groupBy(values.keys(), (at) => values[at]));
  const partners = new Array<number | undefined>(sides[1].rows.length).fill(undefined);
  let [paired, shared, moved] = [0, 0, false];
  let repeat: Repeat | undefined;
  for (const [value, references] of groups[1]) {
    const predictions = groups[0].get(value);
    if (value === "" || !predictions) continue;
    const both = [predictions, references];
    const isEven = predictions.length === references.length;
    if (isEven) shared += references.length;
    moved ||= isEven && references.some((at, place) => at !== predictions[place]);
    // Among equal texts it does not matter which row is which.
    if (
      isEven &&
      (references.length === 1 ||
        pairsRepeats ||
        (key.identifies && both.some((rows, side) => areAlike(sides[side], rows))))
    ) {
      for (const [place, at] of references.entries()) partners[at] = predictions[place];
      paired += references.length;
    } else {
      const side = predictions.length > 1 ? 0 : 1;
      repeat ??= { side, rows: both[side] };
    }
  }
  return { key, partners, paired, shared, moved, repeat };
}

const areAlike = ({ texts }: Side, rows: readonly number[]): boolean =>
  new Set(rows.map((at) => JSON.stringify(texts[at]))).size === 1;

/** Refuses unless every row of either table has its partner. */
export function requireAllPaired(sides: Sides, { key, partners }: Pairing, byFlag: string): void {
  const [predictions, references] = sides;
  const taken = new Set(partners);
  const lone: (TableRow | undefined)[] = [
    predictions.rows.find((_, at) => !taken.has(at)),
    references.rows.find((_, at) => partners[at] === undefined),
  ];
  const side = lone.findIndex(Boolean);
  const row = lone[side];
  if (!row) return;
  const stray = key && `${describeKey(key, side, row)} has no ${side === 0 ? "reference" : "prediction"}`;
  if (stray && predictions.rows.length === references.rows.length) {
    const other = listDoubtfulKeys(sides).find((each) => isWhole(tryKey(each, sides), sides))?.columns[0][0];
    const byOrder = findStray(sides, [...references.rows.keys()])
      ? "the same ids: their orders differ"
      : `if they are in the same order add ${byFlag}position`;
    const remedy = `Give both files the same rows, or ${other ? `if ${other} pairs them add ${byFlag}${other}` : byOrder}.`;
    throw refuse(row.file, row.place, `${stray} in ${sides[1 - side].file.name}. ${remedy}`);
  }
  const counts = `${plural(predictions.rows.length, "prediction")} but ${plural(references.rows.length, "reference")}`;
  throw new InputError({
    message: `${predictions.file.name} and ${references.file.name}: ${counts}${stray ? `; ${stray}` : ""}. Give one for each.`,
  });
}
