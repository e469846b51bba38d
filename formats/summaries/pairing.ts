/** Which prediction belongs to which reference: by a key that both tables have, and by position only if they have none. */
import { InputError } from "../../schemas/errors.ts";
import { plural } from "../../text/plural.ts";
import { foldName } from "../cells.ts";
import { isIndexName } from "../columns.ts";
import { refuse } from "../decoding.ts";
import type { TableRow } from "../texts.ts";
import { type Attempt, type CopyAttempt, findContradiction, isWhole, type Pairing, tryKey } from "./attempts.ts";
import { listDoubtfulKeys, listFlatColumns } from "./doubtful-keys.ts";
import { combineKeys, describeKey, type Key, listKeys, type Side, type Sides } from "./keys.ts";
import { liftAllKeys } from "./nested.ts";
import {
  checkArticles,
  checkCounter,
  checkCrowding,
  checkDoubtfulKeys,
  checkOrder,
  checkOtherKeys,
  checkStrays,
  refuseRepeat,
} from "./objections.ts";
import { findStray } from "./strays.ts";
import { listTextKeys } from "./text-keys.ts";

export interface PairingOptions {
  /** The user's choice: a column, or "position". */
  readonly by?: string;
  /** The flag that messages suggest for that choice, without its value. */
  readonly byFlag: string;
}

/** Rows without a partner are left to the caller. A key that repeats, or that another contradicts, is refused. */
export function pairRows([predictions, references]: Sides, { by, byFlag }: PairingOptions): Pairing {
  const sides = [keepIndex(liftAllKeys(predictions), by), keepIndex(liftAllKeys(references), by)] as const;
  const partners = sides[1].rows.map((_, at) => (at < sides[0].rows.length ? at : undefined));
  const byPosition = { key: null, partners };
  if (by === "position") return byPosition;
  const tryNamed = (keys: Key[]): Attempt[] => chooseNamed(keys, by).map((key) => tryKey(key, sides));
  const usual = tryNamed(listKeys(sides));
  const doubtful =
    by === undefined || usual.some(({ shared }) => shared > 0)
      ? []
      : tryNamed(listDoubtfulKeys(sides, listFlatColumns(sides, Infinity)));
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
  const pairing = best ?? byPosition;
  if (by !== undefined || !mayBeScored) return pairing;
  checkArticles(texts.articles, pairing, sides, byFlag);
  if (!best?.key.identifies) {
    checkOrder(texts.partial, pairing, sides, byFlag);
    if (!best?.moved) checkDoubtfulKeys(pairing, best ? [best, ...copies] : copies, sides, byFlag);
    else if (copies.length === 0) checkCounter(best.key, sides, byFlag);
  }
  checkStrays(pairing, sides, byFlag);
  return pairing;
}

/** pandas' `reset_index` keeps the old index in a named column, beside a new one. */
function keepIndex(side: Side, by: string | undefined): Side {
  const chosen = side.columns.find((name) => by !== undefined && name === foldName(by) && isIndexName(name));
  if (chosen === undefined) return side;
  return { ...side, columns: side.columns.filter((name) => name === chosen || !isIndexName(name)) };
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
    const remedy = `Give both files the same rows, or ${suggestPairing(sides, byFlag)}.`;
    throw refuse(row.file, row.place, `${stray} in ${sides[1 - side].file.name}. ${remedy}`);
  }
  const counts = `${plural(predictions.rows.length, "prediction")} but ${plural(references.rows.length, "reference")}`;
  throw new InputError({
    message: `${predictions.file.name} and ${references.file.name}: ${counts}${stray ? `; ${stray}` : ""}. Give one for each.`,
  });
}

/** For two tables of one length whose ids differ. */
function suggestPairing(sides: Sides, byFlag: string): string {
  const other = listDoubtfulKeys(sides).find((each) => isWhole(tryKey(each, sides), sides))?.columns[0][0];
  if (other) return `if ${other} pairs them add ${byFlag}${other}`;
  if (findStray(sides, [...sides[1].rows.keys()])) return "the same ids: their orders differ";
  return `if they are in the same order add ${byFlag}position`;
}
