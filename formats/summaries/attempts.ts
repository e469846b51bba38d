/** The pairing that one key gives, and where two pairings disagree. */
import type { Key, Side, Sides } from "./keys.ts";
import type { TextKey } from "./text-keys.ts";

export interface Pairing {
  /** Null where the tables share none, and position is all there is. */
  readonly key: Key | null;
  /** For each reference, the row of its prediction. */
  readonly partners: readonly (number | undefined)[];
}

export interface Attempt extends Pairing {
  readonly key: Key;
  readonly paired: number;
  /** How many references have a value that as many predictions have. */
  readonly shared: number;
  /** Whether such a value stands on other rows in one table than in the other. */
  readonly moved: boolean;
  readonly repeat?: Repeat;
}
/** Rows of one side that a key cannot tell apart. */
export type Repeat = { readonly side: number; readonly rows: readonly number[] };
export type CopyAttempt = Attempt & { readonly key: TextKey };

/** With `pairsRepeats`, rows of one value are paired in their order. */
export function tryKey(key: Key, sides: Sides, pairsRepeats = false): Attempt {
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

/** The references to which two pairings give different predictions. Rows that a key leaves interchangeable may be paired either way. */
export const listConflicts = (one: Pairing, other: Attempt): number[] =>
  [...one.partners.keys()].filter((at) =>
    [one.key, other.key].every((key) => !key || areDifferent(key.values[0], one.partners[at], other.partners[at])),
  );

/** A few texts may lie closer to a near duplicate than to their own row, which contradicts nothing. */
export function findContradiction(pairing: Pairing, copy: CopyAttempt): number | undefined {
  const conflicts = listConflicts(pairing, copy);
  if (2 * conflicts.length > copy.paired) return conflicts[0];
  return conflicts.find((at) => !copy.key.agrees(pairing.partners[at] as number, at));
}

export const isWhole = ({ paired, repeat }: Attempt, sides: Sides): boolean =>
  paired === Math.min(...sides.map(({ rows }) => rows.length)) && !repeat;

const areDifferent = (values: readonly string[], one?: number, other?: number): boolean =>
  one !== undefined && other !== undefined && values[one] !== values[other];
