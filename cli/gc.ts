/** `pipeline gc`: says what the chosen runs do not need and, when told, deletes it. */
import * as Command from "effect/cli/Command";
import * as Effect from "effect/Effect";
import { holdLock } from "../artifacts/locks.ts";
import { deleteGarbage, findGarbage } from "../engine/garbage.ts";
import { collectorLock } from "../engine/journal.ts";
import { plural } from "../text/plural.ts";
import { count, json, repeated, store, toggle } from "./shared/flags.ts";
import { requireStore } from "./shared/stored.ts";

export const gcCommand = Command.make(
  "gc",
  {
    keep: repeated("keep", "RUN", "Keep this run; by default the last one, and each stage's latest result"),
    last: count("last", "Keep the last so many runs"),
    delete: toggle("delete", "Really delete; without it, only say what would go"),
    store,
    json,
  },
  Effect.fnUntraced(function* (flags) {
    const opened = yield* requireStore(flags.store);
    if (flags.delete) yield* holdLock(collectorLock(opened));
    const garbage = yield* findGarbage(opened, flags);
    if (flags.delete) yield* deleteGarbage(garbage);
    if (flags.json) return console.log(JSON.stringify({ deleted: flags.delete, ...garbage }, null, 2));

    const { keptRuns, paths, bytes } = garbage;
    const what = `${plural(paths.results.length, "result")} and ${plural(paths.artifacts.length, "artifact")}`;
    const size = `${(bytes / 1e6).toFixed(1)} MB with leftovers`;
    console.log(`Keeping all fetched pages, and ${plural(keptRuns.length, "run")}: ${keptRuns.join(", ") || "none"}.`);
    console.log(flags.delete ? `Deleted ${what}, ${size}.` : `Would delete ${what}, ${size}. Add --delete to do it.`);
  }, Effect.scoped),
).pipe(
  Command.withDescription("Free the room that old results take"),
  Command.withExamples([{ command: "pipeline gc --last 3 --delete", description: "Keep the last three runs" }]),
);
