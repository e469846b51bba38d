/** Values that both tables hold, at any depth and under any names. They may be the rows' ids, or those of something else. */
import { isIndexName, isKeyName } from "../columns.ts";
import { findTemplate } from "./copies.ts";
import {
  type Column,
  isCounter,
  isMeasure,
  type Key,
  readCandidates,
  type Side,
  type Sides,
  unifyNumber,
} from "./keys.ts";
import { flattenRow } from "./nested.ts";

const longestId = 200;

function isIdName(path: string): boolean {
  const name = path.slice(path.lastIndexOf(".") + 1);
  return isKeyName(name) && !isIndexName(name);
}

const countFewest = (sides: Sides): number => Math.min(...sides.map(({ rows }) => rows.length));

/** Each side's columns that enough rows have, at any depth. A text of over `longest` characters on average is no id. */
export const listFlatColumns = (sides: Sides, longest = longestId): Column[][] =>
  sides.map((side) => flattenSide(side, countFewest(sides) / 20, longest));

function flattenSide(side: Side, least: number, longest: number): Column[] {
  const rows = side.rows.map(flattenRow);
  // An object's names may differ from row to row, as in counts by entity.
  const uses = new Map<string, { count: number; length: number }>();
  for (const { values } of rows) {
    for (const [name, value] of Object.entries(values)) {
      const { count, length } = uses.get(name) ?? { count: 0, length: 0 };
      uses.set(name, { count: count + 1, length: length + (typeof value === "string" ? value.length : 0) });
    }
  }
  const columns = [...uses].flatMap(([name, { count, length }]) =>
    count < least || side.scored.includes(name) || (length > longest * count && !isIdName(name)) ? [] : name,
  );
  return readCandidates({ ...side, rows, columns });
}

/** A column without the opening and the end that all its values have, as `request-7` and `docs/7.txt` do. Numbers stay whole. */
function bareColumn({ name, values: written }: Column) {
  const whole = written.map(unifyNumber);
  const template = findTemplate(whole);
  const [head, tail] = [template[0].replace(/\d+$/, ""), template[1].replace(/^\d+/, "")];
  const values = whole.map((value) => unifyNumber(value.slice(head.length, value.length - tail.length)));
  const counts = new Map<string, number>();
  for (const value of values) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  return { name, head, tail, values, counts, filled: values.filter(Boolean).length };
}
type BareColumn = ReturnType<typeof bareColumn>;

const wraps = (outer: BareColumn, inner: BareColumn): boolean =>
  outer.head.endsWith(inner.head) && outer.tail.startsWith(inner.tail);

/** Whether two columns share more values than chance would give them. */
function shareValues(one: BareColumn, other: BareColumn, fewest: number): boolean {
  const shared = [...one.counts].filter(([value]) => other.counts.has(value));
  if (shared.length >= Math.max(2, 0.9 * fewest)) return true;
  if (isMeasure(one.name) || isCounter(one.values)) return false;
  // Small numbers meet by chance, but stand equally often in both columns on little over a third of the rows at most.
  const even = shared.filter(([value, count]) => other.counts.get(value) === count);
  const isMost = 2 * even.reduce((sum, [, count]) => sum + count, 0) >= Math.min(one.filled, other.filled);
  const telling = isMost ? even : even.filter(([value]) => /\p{L}|^\d{6}/u.test(value));
  return telling.length >= Math.max(3, fewest / 20);
}

/** A key for each two columns that share their values. */
export function listDoubtfulKeys(sides: Sides, flat = listFlatColumns(sides)): Key[] {
  const fewest = countFewest(sides);
  const [ours, theirs] = flat.map((columns) =>
    columns.filter(({ name, values }) => isIdName(name) || !isCounter(values)).map(bareColumn),
  );
  return ours.flatMap((one) =>
    theirs
      .filter((other) => one.name === other.name || ![one.name, other.name].some(isMeasure))
      .filter((other) => (wraps(one, other) || wraps(other, one)) && shareValues(one, other, fewest))
      .map((other) => ({
        columns: [[one.name], [other.name]],
        values: [one.values, other.values],
        declared: false,
        identifies: false,
      })),
  );
}

/** A column that numbers the rows from 0 or 1, but out of order. In a few rows only its name tells it from a measure. */
export function findShuffledNumbers(columns: readonly Column[]): string | undefined {
  return columns.find(({ name, values }) => {
    if (!isKeyName(name) && (isMeasure(name) || values.length < 6)) return false;
    const numbers = values.map((value) => unifyNumber(value.replace(/^\D+|\D+$/g, "")));
    return !isCounter(numbers) && isCounter(numbers.toSorted((a, b) => Number(a) - Number(b)));
  })?.name;
}
