/** Values that both tables hold, at any depth and under any names. They may be the rows' ids, or those of something else. */
import { isIndexName, isKeyName } from "../columns.ts";
import { findTemplate } from "./copies.ts";
import { isCounter, isMeasure, type Key, readCandidates, type Side, type Sides, unifyNumber } from "./keys.ts";
import { flattenRow } from "./nested.ts";

function isIdName(path: string): boolean {
  const name = path.slice(path.lastIndexOf(".") + 1);
  return isKeyName(name) && !isIndexName(name);
}

/** Each column without the opening and the end that all its values have, as `request-7` and `docs/7.txt` do. */
function listBareColumns(side: Side, least: number) {
  const rows = side.rows.map(flattenRow);
  // An object's names may differ from row to row, as in counts by entity.
  const uses = new Map<string, number>();
  for (const { values } of rows) for (const name in values) uses.set(name, (uses.get(name) ?? 0) + 1);
  const columns = [...uses].flatMap(([name, count]) => (count < least || side.scored.includes(name) ? [] : name));
  return readCandidates({ ...side, rows, columns })
    .filter(({ name, values }) => isIdName(name) || !isCounter(values))
    .map(({ name, values: written }) => {
      const whole = written.map(unifyNumber);
      const [head, tail] = findTemplate(whole);
      const values = whole.map((value) => unifyNumber(value.slice(head.length, value.length - tail.length)));
      return { name, head, tail, values, distinct: new Set(values.filter(Boolean)) };
    });
}

/** A key for each two columns that share the values of nine rows in ten. */
export function listDoubtfulKeys(sides: Sides): Key[] {
  const least = Math.max(2, 0.9 * Math.min(...sides.map(({ rows }) => rows.length)));
  const [ours, theirs] = sides.map((side) => listBareColumns(side, least));
  const wraps = (outer: (typeof ours)[number], inner: typeof outer): boolean =>
    outer.head.endsWith(inner.head) && outer.tail.startsWith(inner.tail);
  return ours.flatMap((one) =>
    theirs
      .filter((other) => one.name === other.name || ![one.name, other.name].some(isMeasure))
      .filter((other) => wraps(one, other) || wraps(other, one))
      .filter((other) => one.distinct.intersection(other.distinct).size >= least)
      .map((other) => ({
        columns: [[one.name], [other.name]],
        values: [one.values, other.values],
        declared: false,
        identifies: false,
      })),
  );
}

/** A key column that numbers the rows from 0 or 1, but out of order. */
export function findShuffledNumbers(side: Side): string | undefined {
  return readCandidates(side).find(({ name, values }) => {
    const numbers = values.map((value) => unifyNumber(value.replace(/^\D+/, "")));
    return isKeyName(name) && !isCounter(numbers) && isCounter(numbers.toSorted((a, b) => Number(a) - Number(b)));
  })?.name;
}
