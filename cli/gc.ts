/** `pipeline gc`: says what the chosen runs do not need and, when told, deletes it. */
import { basename, dirname } from "node:path";
import * as Command from "effect/cli/Command";
import * as Effect from "effect/Effect";
import { holdLock } from "../artifacts/locks.ts";
import type { Store } from "../artifacts/store.ts";
import { deleteGarbage, findGarbage, type Garbage } from "../engine/cache/garbage.ts";
import { collectorLock } from "../engine/cache/journal.ts";
import { listSome } from "../engine/cache/keys.ts";
import { locateKeys } from "../engine/cache/records.ts";
import { isModel, isRecorded } from "../formats/exports/kinds.ts";
import { alignColumns } from "../text/columns.ts";
import { plural } from "../text/plural.ts";
import { count, json, repeated, store, toggle } from "./shared/flags.ts";
import { requireStore } from "./shared/stored.ts";

const formatBytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

/** The steps that lose an output, models first, each with the last run that used it. */
const nameOutputs = Effect.fnUntraced(function* (store: Store, { lost }: Garbage) {
  const places = yield* locateKeys(store);
  const outputs = [...lost].map(([key, { ingredients, outputs }]) => ({
    id: places.get(key)?.stage.id ?? ingredients.stage,
    run: places.get(key)?.record.run ?? null,
    isModel: Object.values(outputs).some(isModel),
    bytes: Object.values(outputs).reduce((sum, { files }) => files.reduce((all, { bytes }) => all + bytes, sum), 0),
  }));
  return outputs.sort((a, b) => Number(b.isModel) - Number(a.isModel) || b.bytes - a.bytes);
});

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
    const opened = yield* requireStore(flags.store, flags.delete);
    if (flags.delete) yield* holdLock(collectorLock(opened));
    const garbage = yield* findGarbage(opened, { ...flags, isRecorded });
    const { keptRuns, paths, bytes } = garbage;
    const outputs = yield* nameOutputs(opened, garbage);
    if (flags.delete) yield* deleteGarbage(garbage);
    if (flags.json)
      return console.log(JSON.stringify({ deleted: flags.delete, keptRuns, outputs, paths, bytes }, null, 2));

    const what = `${plural(paths.results.length, "result")} and ${plural(paths.artifacts.length, "artifact")}`;
    const size = `${formatBytes(bytes)} with leftovers`;
    console.log(
      `Keeping all fetched pages and scores, and ${plural(keptRuns.length, "run")}: ${keptRuns.join(", ") || "none"}.`,
    );
    const { models = [], others = [] } = Object.groupBy(outputs, ({ isModel }) => (isModel ? "models" : "others"));
    const leftovers = Map.groupBy(paths.leftovers, (path) => basename(dirname(path)));
    const lists = {
      Models: models.map(({ id, run, bytes }) => [id, run ? `run ${run}` : "", formatBytes(bytes)]),
      "Other outputs": [...Map.groupBy(others, ({ id }) => id)].map(([id, all]) => [
        id,
        all.length === 1 && all[0].run ? `run ${all[0].run}` : plural(all.length, "result"),
        formatBytes(all.reduce((sum, each) => sum + each.bytes, 0)),
      ]),
      Leftovers: [...leftovers].map(([folder, all]) => [`${folder}/`, listSome(all.map((path) => basename(path)))]),
    };
    for (const [title, rows] of Object.entries(lists))
      if (rows.length > 0) console.log(["", title, ...alignColumns(rows, 2).map((line) => `  ${line}`)].join("\n"));
    console.log(
      flags.delete ? `\nDeleted ${what}, ${size}.` : `\nWould delete ${what}, ${size}. Add --delete to do it.`,
    );
  }, Effect.scoped),
).pipe(
  Command.withDescription("Free the room that old results take"),
  Command.withExamples([{ command: "pipeline gc --last 3 --delete", description: "Keep the last three runs" }]),
);
