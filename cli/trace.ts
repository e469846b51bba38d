/** `pipeline trace`: all that a stage's output was made from. */
import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import * as Effect from "effect/Effect";
import { InputError } from "../schemas/errors.ts";
import { suggest } from "../schemas/suggestions.ts";
import { printable } from "../text/columns.ts";
import { json, store, text } from "./shared/flags.ts";
import { findRun, resultOf } from "./shared/records.ts";
import { requireStore } from "./shared/stored.ts";

export const traceCommand = Command.make(
  "trace",
  {
    stage: Argument.String("stage").pipe(
      Argument.withDescription("A stage's id. In the report, a row's name shows its own"),
    ),
    run: text("run", "RUN", "The last run by default"),
    store,
    json,
  },
  Effect.fnUntraced(function* (flags) {
    const opened = yield* requireStore(flags.store);
    const record = yield* findRun(opened, flags.run ?? "last");
    const made = new Map(record.stages.filter(({ key }) => key).map((stage) => [stage.id, stage]));
    if (!made.has(flags.stage)) {
      return yield* new InputError({
        message: `The run ${record.run} has no result of ${flags.stage}. ${suggest(flags.stage, [...made.keys()])}`,
      });
    }
    const ids = new Set([flags.stage]);
    const stages = [];
    for (const id of ids) {
      const { key, needs = [], sources = [], outputs } = made.get(id) ?? {};
      for (const parent of needs) ids.add(parent);
      const { ingredients, stored, trusted } = (yield* resultOf(opened, made.get(id))) ?? {};
      stages.push({ id, key, stored, trusted, needs, sources, outputs, ...ingredients });
    }
    if (flags.json) return console.log(JSON.stringify({ run: record.run, stages }, null, 2));
    for (const { id, key, stored, trusted, needs, sources, settings, inputs } of stages) {
      const facts = {
        made: `${stored ?? "no longer stored"}, by code ${key?.split("-")[1].slice(0, 12)}`,
        trusted,
        settings: JSON.stringify(settings),
        reads: [...needs, ...sources.map((name) => `${name} ${inputs?.[name] ?? ""}`)].join(", "),
      };
      console.log(
        [
          id,
          ...Object.entries(facts).flatMap(([name, fact]) => (fact ? printable(`${name.padEnd(9)}${fact}`) : [])),
        ].join("\n  "),
      );
    }
  }),
).pipe(
  Command.withDescription("List the stages, settings, code and data behind a result"),
  Command.withExamples([
    { command: "pipeline trace evaluate:t5-small:news:news", description: "A row of a score table" },
  ]),
);
