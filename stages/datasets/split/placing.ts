/** The split's first rounds, after which each row's place follows from the row and a few facts. */
import * as Effect from "effect/Effect";
import { board } from "../../../artifacts/exchange.ts";
import { once } from "../../../engine/graph/rounds.ts";
import { InputError } from "../../../schemas/errors.ts";
import type { Pair, SplitName } from "../../../schemas/pair.ts";
import { countRows, countShards, fitTasks, inPart, labelJoin, visitRows } from "../numbered.ts";
import { assignByDate, assignByHash, type Boundaries } from "./assignment.ts";
import { chooseDays, type DaySurvey, joinSurveys, surveyDays } from "./days.ts";
import type { SplitContext, SplitRound } from "./ports.ts";

/** A repeated id was read as `id#2`. It follows the first, which would otherwise be dropped for a copy elsewhere. */
const repeatMark = /#\d+$/;

const [assignments, originals] = [labelJoin<SplitName>("assigned"), labelJoin<true>("originals")];
const [surveys, chosenDays] = [board<DaySurvey>("day-surveys"), board<Boundaries | undefined>("days")];

/** A dataset published as one training file has no splits to keep. */
export const keepsPublished = ({ settings, counts }: Pick<SplitContext, "settings" | "counts">): boolean =>
  settings.keepPublished && counts["published held-out"] > 0;

type Row = Pick<Pair, "id" | "date" | "split">;

export interface Place {
  /** None for an undated row in a split by date. */
  readonly split: SplitName | undefined;
  /** A `given` row is never dropped. */
  readonly by: "given" | "assignment" | "rule";
}

function openAssignments(context: SplitContext) {
  const { settings, counts } = context;
  const assigned = counts.assignments > 0 ? assignments.open(context) : undefined;
  const published = keepsPublished(context);
  return {
    /** Undefined where the rule decides. */
    find(row: Row, number: number): Place | undefined {
      if (settings.testOnly) return { split: "test", by: "given" };
      const split = assigned?.get(number);
      if (split) return { split, by: "assignment" };
      return published && row.split !== null ? { split: row.split, by: "given" } : undefined;
    },
    [Symbol.dispose]: () => assigned?.[Symbol.dispose](),
  };
}

/** `find` is to be asked for the rows in their order. */
export function openPlaces(context: SplitContext) {
  const { settings, counts } = context;
  const assigned = openAssignments(context);
  const following = counts["repeated ids"] > 0 ? originals.open(context) : undefined;
  const [days] = settings.by === "date" ? chosenDays.read(context) : [];
  return {
    find(row: Row, number: number): Place {
      const place = assigned.find(row, number);
      if (place) return place;
      if (days) return { split: row.date ? assignByDate(row.date, days) : undefined, by: "rule" };
      return {
        split: assignByHash(following?.get(number) ? row.id.replace(repeatMark, "") : row.id, settings),
        by: "rule",
      };
    },
    [Symbol.dispose](): void {
      assigned[Symbol.dispose]();
      following?.[Symbol.dispose]();
    },
  };
}

export const byShard: SplitRound["tasks"] = ({ tables }) => countShards(tables.fingerprints);
export const byRows: SplitRound["tasks"] = (known) => fitTasks(byShard(known), known.tables.fingerprints.rows);

const withIdsToJoin: SplitRound["tasks"] = (known) =>
  known.counts.assignments > 0 || known.counts["repeated ids"] > 0 ? byRows(known) : 0;

export const placingRounds: readonly SplitRound[] = [
  {
    name: "reading ids",
    tasks: byRows,
    run: Effect.fnUntraced(function* (context) {
      const { inputs, settings, count } = context;
      if (settings.validation + settings.test > 1) {
        return yield* new InputError({ message: "split.validation and split.test are shares, and add up to over 1." });
      }
      if (context.task === 0) count("assignments", countRows(Object.values(inputs.assigned)));
      yield* visitRows(context, [inputs.fingerprints], ["id", "split"], ({ id, split }) => {
        if (split !== null && split !== "train") count("published held-out");
        if (repeatMark.test(id)) count("repeated ids");
      });
    }),
  },
  {
    name: "sorting ids",
    tasks: withIdsToJoin,
    run: Effect.fnUntraced(function* (context) {
      const { inputs, counts } = context;
      const assigned = assignments.deal(context, counts.assignments);
      const following = originals.deal(context, inputs.fingerprints.rows);
      // A later table overrules an earlier one, so one task has them all.
      for (const table of context.task === 0 ? Object.values(inputs.assigned) : []) {
        const alone = { ...inPart(context, 0, 2), tasks: 1 };
        yield* visitRows(alone, [table], ["pair", "split"], ({ pair, split }) => assigned.label(pair, split));
      }
      yield* visitRows(inPart(context, 1, 2), [inputs.fingerprints], ["id"], ({ id }, number) => {
        if (counts.assignments > 0) assigned.ask(id, number);
        if (counts["repeated ids"] > 0) following.label(id, true);
        if (repeatMark.test(id)) following.ask(id.replace(repeatMark, ""), number);
      });
      assigned.close();
      following.close();
    }),
  },
  {
    name: "matching ids",
    tasks: withIdsToJoin,
    run: (context) =>
      Effect.sync(() => {
        assignments.match(inPart(context, 0, 2), context.inputs.fingerprints.rows);
        originals.match(inPart(context, 1, 2), context.inputs.fingerprints.rows);
      }),
  },
  {
    name: "reading dates",
    tasks: (known) => (known.settings.by === "date" ? byRows(known) : 0),
    run: Effect.fnUntraced(function* (context) {
      using assigned = openAssignments(context);
      const survey = surveyDays(context.pins);
      yield* visitRows(context, [context.inputs.fingerprints], ["id", "date", "split", "content"], (row, number) => {
        if (!assigned.find(row, number)) survey.add(row);
      });
      surveys.post(context, survey.finish());
    }),
  },
  {
    name: "choosing days",
    tasks: ({ settings }) => (settings.by === "date" ? once() : 0),
    run: (context) =>
      Effect.sync(() => {
        const survey = joinSurveys(surveys.read(context));
        const days = survey.rows > 0 ? chooseDays(survey, context.settings, context.pins) : undefined;
        if (days) context.note(days.note);
        if (days?.pins) context.pin(days.pins);
        chosenDays.post(context, days?.boundaries);
      }),
  },
];
