/** Which split a row belongs to. Once the settings are complete that depends on the row alone, so no row ever moves. */
import { hash } from "node:crypto";
import * as Schema from "effect/Schema";
import { InputError } from "../../../schemas/errors.ts";
import { Day, Share } from "../../../schemas/numbers.ts";
import type { SplitName } from "../../../schemas/pair.ts";

export const SplitRule = Schema.Struct({
  by: Schema.Literals(["hash", "date"]),
  validation: Share,
  test: Share,
  /** By date: the first day of each held-out split. Left null, it is chosen to give the shares above, and pinned. */
  validationFrom: Schema.NullOr(Day),
  testFrom: Schema.NullOr(Day),
  seed: Schema.Int,
  keepPublished: Schema.Boolean,
  /** The similarity to an article of an earlier split from which a held-out row is dropped; null keeps them all. */
  nearDuplicate: Schema.NullOr(Share),
  /** False compares only whole articles, and only with the training set. */
  strict: Schema.optionalKey(Schema.Boolean),
});
export type SplitRule = typeof SplitRule.Type;

export function assignByHash(id: string, rule: SplitRule): SplitName {
  const position = Number.parseInt(hash("sha256", `split ${rule.seed} ${id}`).slice(0, 8), 16) / 2 ** 32;
  return position < rule.test ? "test" : position < rule.test + rule.validation ? "validation" : "train";
}

export interface Boundaries {
  readonly validationFrom: string;
  readonly testFrom: string;
}

export function assignByDate(date: string, { validationFrom, testFrom }: Boundaries): SplitName {
  return date >= testFrom ? "test" : date >= validationFrom ? "validation" : "train";
}

/** The rule's own boundaries, else the days that come nearest to its shares. A day is never divided. */
export function findBoundaries(rowsByDay: ReadonlyMap<string, number>, rule: SplitRule): Boundaries {
  if (rowsByDay.size === 0) {
    const remedy = "Name the date column with datasets.NAME.columns.date, or set split.by=hash.";
    throw new InputError({ message: `No row has a date to split by. ${remedy}` });
  }
  let rows = 0;
  const days = [...rowsByDay.keys()].sort().map((day) => {
    const before = rows;
    rows += rowsByDay.get(day) as number;
    return { day, before };
  });
  const dayHolding = (share: number, end: number, none: string): string => {
    const distance = ({ before }: { before: number }): number => Math.abs(before - (end - share * rows));
    const [best] = days.filter(({ before }) => before > 0 && before < end).sort((a, b) => distance(a) - distance(b));
    if (share === 0) return none;
    if (best) return best.day;
    throw new InputError({ message: "The rows have too few different dates for three splits. Set split.by=hash." });
  };
  const testFrom = rule.testFrom ?? dayHolding(rule.test, rows, "9999-12-31");
  const beforeTest = days.find(({ day }) => day >= testFrom)?.before ?? rows;
  const validationFrom = rule.validationFrom ?? dayHolding(rule.validation, beforeTest, testFrom);
  if (validationFrom <= testFrom) return { validationFrom, testFrom };
  throw new InputError({ message: `split.validationFrom (${validationFrom}) is after split.testFrom (${testFrom}).` });
}
