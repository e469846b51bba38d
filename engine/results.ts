/** The keyed part of the store: what each key produced, from which ingredients, and each step's latest result. */
import * as Effect from "effect/Effect";
import { listFolder, readJson, writeJson } from "../artifacts/files.ts";
import type { Artifact, Store } from "../artifacts/store.ts";
import type { Problem } from "../schemas/errors.ts";
import { describeChanges, type Ingredients, type Key, keyName, keyOf } from "./keys.ts";
import type { Counts } from "./stage.ts";

/** What one task hands back. */
export interface Outcome {
  readonly outputs: Readonly<Record<string, Artifact>>;
  readonly counts: Counts;
  readonly notes: readonly string[];
  readonly pinned?: object;
  readonly seconds: number;
}

export interface Result extends Outcome {
  readonly ingredients: Ingredients;
  /** When it was stored, as an ISO time. */
  readonly stored: string;
  /** Set when other code made the outputs and --trust kept them: what differed. */
  readonly trusted?: string;
}

const folderOf = (store: Store, key: Key): string => store.path("results", key.work.slice(0, 2), key.work);
const fileOf = (store: Store, key: Key): string => `${folderOf(store, key)}/${key.code}.json`;
const latestFile = (store: Store, id: string): string => store.path("latest", `${encodeURIComponent(id)}.json`);

/** The result under a key's name, as a run's record gives it. Its files may be gone. */
export function findByKey(store: Store, name: string): Effect.Effect<Result | undefined, Problem> {
  const [work, code] = name.split("-");
  return readJson<Result>(fileOf(store, { work, code }));
}

export function isWhole(store: Store, result: Result | undefined): result is Result {
  return result !== undefined && Object.values(result.outputs).every((artifact) => store.holds(artifact));
}

/**
 * The stored result of these ingredients, if its files are all there. With `trust`, failing that, the newest result
 * of the same work by other code, relabelled as this code's.
 */
export const findResult = Effect.fnUntraced(function* (
  store: Store,
  ingredients: Ingredients,
  trust: boolean,
): Effect.fn.Return<Result | undefined, Problem> {
  const key = keyOf(ingredients);
  const exact = yield* readJson<Result>(fileOf(store, key));
  if (isWhole(store, exact)) return exact;
  if (!trust) return undefined;

  const names = (yield* listFolder(folderOf(store, key))).filter((name) => name.endsWith(".json"));
  const others = yield* Effect.forEach(names, (name) => readJson<Result>(`${folderOf(store, key)}/${name}`));
  const [newest] = others.filter((other) => isWhole(store, other)).sort((a, b) => (a.stored < b.stored ? 1 : -1));
  return newest && { ...newest, ingredients, trusted: describeChanges(newest.ingredients, ingredients).join("; ") };
});

export function saveResult(store: Store, result: Omit<Result, "stored">): Effect.Effect<Result, Problem> {
  const stamped = { ...result, stored: new Date().toISOString() };
  return Effect.as(writeJson(fileOf(store, keyOf(result.ingredients)), stamped), stamped);
}

/** The result that the step with this id last made or reused. Its files may be gone. */
export const findLatest = Effect.fnUntraced(function* (
  store: Store,
  id: string,
): Effect.fn.Return<Result | undefined, Problem> {
  const key = yield* readJson<Key>(latestFile(store, id));
  return key && (yield* readJson<Result>(fileOf(store, key)));
});

export const markLatest = Effect.fnUntraced(function* (
  store: Store,
  id: string,
  result: Result,
): Effect.fn.Return<void, Problem> {
  const [key, marked] = [keyOf(result.ingredients), yield* readJson<Key>(latestFile(store, id))];
  if (!marked || keyName(marked) !== keyName(key)) yield* writeJson(latestFile(store, id), key);
});

/** The ids of all steps that have a result. */
export function listLatest(store: Store): Effect.Effect<string[], Problem> {
  return Effect.map(listFolder(store.path("latest")), (names) =>
    names.filter((name) => name.endsWith(".json")).map((name) => decodeURIComponent(name.slice(0, -".json".length))),
  );
}
