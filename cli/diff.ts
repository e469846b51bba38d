/** `pipeline diff`: the settings, code and data that differ between two runs, and what that did to the scores. */
import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import * as Effect from "effect/Effect";
import { listSome } from "../engine/cache/keys.ts";
import { findRun } from "../engine/cache/records.ts";
import { fixed, printP, signed, significant } from "../formats/tables/numbers.ts";
import { attempt } from "../schemas/errors.ts";
import { alignColumns, printable } from "../text/columns.ts";
import { metrics as rougeMetrics } from "../text/rouge.ts";
import { json, store } from "./shared/flags.ts";
import type { ScoreChange } from "./shared/score-changes.ts";
import { requireStore } from "./shared/stored.ts";

function describePairs({ pairs, shared, leaked, audited }: ScoreChange): string {
  const counts = pairs.filter((count) => count !== null);
  const isWhole = counts.every((count) => count === shared);
  const [kind, all] = [leaked > 0 ? `clean, without ${leaked} leaked` : "shared", counts.join(" → ")];
  const alone = leaked > 0 ? `${counts[0] - leaked} ${kind}, of ${all}` : all;
  const apart =
    leaked > 0 ? `none shared and clean, of ${all}; ${leaked} leaked are left out` : `none shared, of ${all}`;
  const paired = isWhole ? String(shared) : `${shared} ${kind}, of ${all}`;
  const said = counts.length === 1 ? alone : shared === 0 ? apart : paired;
  return audited ? said : `${said}; a run has no audit for leaks`;
}

function formatScores(changes: readonly ScoreChange[]): string[] {
  const rows = changes.map((each) => {
    const { stage, metric, before, after, change, p } = each;
    const print = rougeMetrics.some((name) => name === metric) ? fixed : significant;
    const difference = change === null ? fixed(null) : signed(change, print);
    return [stage, metric, print(before), print(after), difference, printP(p), describePairs(each)];
  });
  return rows.length > 0
    ? alignColumns([["Stage", "Metric", "Before", "After", "Change", "p (Holm)", "Pairs"], ...rows], 2)
    : [];
}

export const diffCommand = Command.make(
  "diff",
  {
    before: Argument.String("a").pipe(
      Argument.withDescription("A run: its id, either end of it, last or last~N"),
      Argument.withDefault("last~1"),
    ),
    after: Argument.String("b").pipe(
      Argument.withDescription("Another; the last by default"),
      Argument.withDefault("last"),
    ),
    store,
    json,
  },
  Effect.fnUntraced(function* (flags) {
    const opened = yield* requireStore(flags.store);
    const [before, after] = [yield* findRun(opened, flags.before), yield* findRun(opened, flags.after)];
    const { compareRuns } = yield* attempt(() => import("./shared/comparison.ts"));
    const changes = yield* compareRuns(opened, before, after);
    if (flags.json) return console.log(JSON.stringify({ before: before.run, after: after.run, ...changes }, null, 2));

    const { settings, code, data, stages, scores, unknown } = changes;
    const doubt = (ids: readonly string[]): string[] =>
      ids.length > 0 ? [`not compared, as a run left them out or they are no longer stored: ${listSome(ids)}`] : [];
    const parts = {
      Settings: settings,
      Code: [...code, ...doubt(unknown.code)],
      Data: [...data, ...doubt(unknown.data)],
      Stages: stages,
      Scores: [...formatScores(scores), ...doubt(unknown.scores)],
    };
    const blocks = Object.entries(parts).map(([title, lines]) =>
      lines.length > 0 ? [title, ...lines.map(printable)].join("\n  ") : `${title}: the same`,
    );
    console.log([`${before.run} → ${after.run}`, ...blocks].join("\n\n"));
  }),
).pipe(
  Command.withDescription("Compare two runs"),
  Command.withExamples([
    { command: "pipeline diff", description: "The last two" },
    { command: "pipeline diff 3f9a last", description: "A run, by the end of its id, and the last" },
  ]),
);
