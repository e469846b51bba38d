/**
 * The boundary dates of a split by date. Once chosen they are pinned in pipeline.lock, so that new rows move no old
 * one. The pin holds a sample of the rows' hashes, so it applies to that data alone.
 */
import { hash } from "node:crypto";
import { InputError } from "../../../schemas/errors.ts";
import { type Fingerprint, splitNames } from "../../../schemas/pair.ts";
import { assignByDate, type Boundaries, findBoundaries, type SplitRule } from "./assignment.ts";

interface Pin extends Boundaries {
  /** Hashes of some rows. A lock file of the first release has none. */
  readonly rows?: string;
}

/** The days last used, and those of other data that had the dataset's name before. */
interface Pins extends Pin {
  readonly earlier?: readonly Pin[];
}

type Row = Pick<Fingerprint, "id" | "date" | "content">;

const sampleSize = 24;

/** A row is still the same after an edit to its text, or to its id. */
const hashRow = ({ id, date, content }: Row): string[] =>
  [id, content].map((part) => hash("sha256", `${date} ${part}`, "base64url").slice(0, 8));

/** All that the choice of days needs to know of the rows. */
export interface DaySurvey {
  /** With the undated ones. */
  rows: number;
  readonly rowsByDay: Map<string, number>;
  /** The lowest of the rows' hashes, in order. */
  sample: string[];
  /** Those of the rows' hashes that a pin holds. */
  readonly known: Set<string>;
}

const startSurvey = (): DaySurvey => ({ rows: 0, rowsByDay: new Map(), sample: [], known: new Set() });
const keepLowest = (hashes: readonly string[]): string[] => [...new Set(hashes)].sort().slice(0, sampleSize);

function listPins(locked: object | undefined): Pin[] {
  const { earlier = [], ...last } = (locked ?? {}) as Pins;
  return locked ? [last, ...earlier] : [];
}

export function surveyDays(locked: object | undefined): { add(row: Row): void; finish(): DaySurvey } {
  const [survey, pinned] = [startSurvey(), new Set(listPins(locked).flatMap(({ rows }) => rows?.split(" ") ?? []))];
  return {
    add(row) {
      survey.rows++;
      if (row.date === null) return;
      survey.rowsByDay.set(row.date, (survey.rowsByDay.get(row.date) ?? 0) + 1);
      for (const each of hashRow(row)) {
        if (pinned.has(each)) survey.known.add(each);
        if (survey.sample.length < sampleSize || each < survey.sample[sampleSize - 1])
          survey.sample = keepLowest([...survey.sample, each]);
      }
    },
    finish: () => survey,
  };
}

export function joinSurveys(surveys: Iterable<DaySurvey>): DaySurvey {
  const joined = startSurvey();
  for (const { rows, rowsByDay, sample, known } of surveys) {
    joined.rows += rows;
    for (const [day, count] of rowsByDay) joined.rowsByDay.set(day, (joined.rowsByDay.get(day) ?? 0) + count);
    joined.sample = keepLowest([...joined.sample, ...sample]);
    for (const each of known) joined.known.add(each);
  }
  return joined;
}

export function chooseDays(
  survey: DaySurvey,
  rule: SplitRule,
  locked: object | undefined,
): { readonly boundaries: Boundaries; readonly note: string; readonly pins?: Pins } {
  const { rowsByDay, known } = survey;
  const describe = ({ validationFrom, testFrom }: Boundaries): string =>
    `Validation starts on ${validationFrom}, and test on ${testFrom}.`;
  if (rowsByDay.size === 0 || (rule.validationFrom !== null && rule.testFrom !== null)) {
    const boundaries = findBoundaries(rowsByDay, rule);
    return { boundaries, note: describe(boundaries) };
  }

  const [sample, all] = [survey.sample.join(" "), listPins(locked)];
  const countKnown = ({ rows }: Pin): number => rows?.split(" ").filter((each) => known.has(each)).length ?? 1;
  const [pinned] = all.filter(countKnown).sort((a, b) => countKnown(b) - countKnown(a));
  if (!pinned) {
    const boundaries = findBoundaries(rowsByDay, rule);
    const cause = locked ? " The days in pipeline.lock were chosen for other rows, so these are new." : "";
    const pins = { ...boundaries, rows: sample, earlier: locked && all };
    return { boundaries, note: describe(boundaries) + cause, pins };
  }

  const filled = new Set(rowsByDay.keys().map((date) => assignByDate(date, pinned)));
  const isWanted = {
    train: true,
    validation: rule.validationFrom === null && rule.validation > 0,
    test: rule.testFrom === null && rule.test > 0,
  };
  const empty = splitNames.filter((name) => isWanted[name] && !filled.has(name));
  if (empty.length > 0) {
    throw new InputError({
      message:
        `The days in pipeline.lock (${pinned.validationFrom} and ${pinned.testFrom}) leave no rows for ${empty.join(" or ")}. ` +
        "Delete this split's entry there to choose new ones, which moves rows between splits, or set split.validationFrom and split.testFrom.",
    });
  }
  const others = all.filter((pin) => pin !== pinned);
  const pins = { rows: sample, ...pinned, earlier: others.length > 0 ? others : undefined };
  return { boundaries: pinned, note: describe(pinned), pins };
}
