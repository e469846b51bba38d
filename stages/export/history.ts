/** How a dataset was made. Its stages' results are taken from one run, since each one's latest may be from another. */
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { listFolder, readSealed } from "../../artifacts/files.ts";
import { collectRows, readShards } from "../../artifacts/shards.ts";
import type { Artifact, Store } from "../../artifacts/store.ts";
import { keyName, keyOf } from "../../engine/keys.ts";
import { findByKey, isSound, type Result } from "../../engine/results.ts";
import type { Run } from "../../engine/run.ts";
import { InputError, type Problem } from "../../schemas/errors.ts";

export interface Made extends Result {
  /** What the run said of it. */
  readonly said: readonly string[];
}

/** By the stage's name, in the run's order. `published` is the ingest of the dataset whose splits were inherited. */
export type History = Readonly<Record<string, Made | undefined>>;

const stageNames = ["recipe", "discover", "fetch", "import", "extract", "translate", "ingest", "compare", "filter"];

export const readHistory = Effect.fnUntraced(function* (
  store: Store,
  dataset: string,
  split: Result,
): Effect.fn.Return<History, Problem> {
  const names = new Map([...stageNames, "inherit", "split", "statistics"].map((name) => [`${name}:${dataset}`, name]));
  names.set(`ingest:${dataset}:published`, "published");
  const key = keyName(keyOf(split.ingredients));
  let found: History | undefined;
  for (const file of (yield* listFolder(store.path("runs"))).filter((name) => name.endsWith(".json")).reverse()) {
    const stages = (yield* readSealed<Run>(store.path("runs", file)))?.stages ?? [];
    if (!stages.some((stage) => stage.id === `split:${dataset}` && stage.key === key)) continue;
    const history: Record<string, Made> = {};
    for (const { id, key, notes } of stages) {
      const name = names.get(id);
      const result = name && key ? yield* findByKey(store, key) : undefined;
      if (name && result) history[name] = { ...result, said: notes };
    }
    if (history.statistics && (yield* isSound(store, history.statistics))) return history;
    found ??= { ...history, statistics: undefined };
  }
  if (found) return found;
  return yield* new InputError({ message: `The run that made ${dataset} left no record. Run its pipeline again.` });
});

/** For tables, or columns, that are small. */
export function readAll<Row>(
  store: Store,
  table: Artifact,
  columns?: readonly string[],
): Effect.Effect<Row[], Problem> {
  const message = `${store.pathOf(table)} is damaged, or no longer in the store. Run the dataset's pipeline again.`;
  const files = table.files.map(({ name }) => join(store.pathOf(table), name));
  return Effect.flatMap(store.isSound(table), (sound) =>
    sound ? collectRows(readShards<Row>(files, columns)) : Effect.fail(new InputError({ message })),
  );
}
