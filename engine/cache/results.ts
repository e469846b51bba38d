/** The keyed part of the store: what each key produced, from which ingredients, and each step's latest result. */
import { statSync } from "node:fs";
import { basename, join } from "node:path";
import * as Effect from "effect/Effect";
import { listFolder, readSealed, writeSealed } from "../../artifacts/files.ts";
import { hashText } from "../../artifacts/hashes.ts";
import type { Artifact, Store } from "../../artifacts/store.ts";
import type { Problem } from "../../schemas/errors.ts";
import type { SourceTools } from "../graph/pipeline.ts";
import type { Counts } from "../graph/stage.ts";
import { type Ingredients, type Key, keyName, keyOf, keyPattern, parseKey } from "./keys.ts";
import type { Trace } from "./reads.ts";

/** What one task hands back. */
export interface Outcome {
  readonly outputs: Readonly<Record<string, Artifact>>;
  readonly counts: Counts;
  readonly notes: readonly string[];
  readonly pinned?: object;
  readonly seconds: number;
  /** Of a user's stage. In a stored result it is among the ingredients. */
  readonly trace?: Trace;
  /** The run that gave the task out. */
  readonly run?: string;
  /** The task's own. */
  readonly stamp?: string;
}

export function sumOutcomes(parts: readonly Outcome[]): Omit<Outcome, "outputs"> {
  const counts: Record<string, number> = {};
  for (const [name, amount] of parts.flatMap((part) => Object.entries(part.counts))) {
    counts[name] = (counts[name] ?? 0) + amount;
  }
  const seconds = parts.reduce((sum, part) => sum + part.seconds, 0);
  return { counts, seconds, notes: [...new Set(parts.flatMap((part) => part.notes))] };
}

export interface Result extends Omit<Outcome, "trace"> {
  readonly ingredients: Ingredients;
  /** When it was stored, as an ISO time. */
  readonly stored: string;
  /** Set when other code made the outputs and --trust kept them: what differed. */
  readonly trusted?: string;
  /** By output, what `forget` has taken out. Such a result can be shown and exported, but no run reuses it. */
  readonly redacted?: Readonly<Record<string, Redaction>>;
}

export interface Redaction {
  /** The output's hash and rows as it was made. */
  readonly hash: string;
  readonly rows?: number;
  readonly urls: readonly string[];
}

const folderOf = (store: Store, key: Key): string => store.path("results", key.work.slice(0, 2), key.work);
const fileOf = (store: Store, key: Key): string => `${folderOf(store, key)}/${key.code}.json`;

/** A file's name may have 255 bytes, and the ending of `writeJson`'s draft takes 46 of them. */
const longestName = 209;

/** It is named after the id or, if that is too long, `#` and its hash. */
export function latestFile(store: Store, id: string): string {
  const name = encodeURIComponent(id);
  return store.path("latest", `${name.length <= longestName ? name : `#${hashText(id)}`}.json`);
}

/** The result under a key's name, as a run's record gives it. Its files may be gone. */
export function findByKey(store: Store, name: string): Effect.Effect<Result | undefined, Problem> {
  return readSealed<Result>(fileOf(store, parseKey(name)));
}

/** Every result file, by its key's name. */
export const listResults = Effect.fnUntraced(function* (store: Store): Effect.fn.Return<Map<string, string>, Problem> {
  const files = new Map<string, string>();
  for (const group of yield* listFolder(store.path("results"))) {
    for (const work of yield* listFolder(store.path("results", group))) {
      for (const name of yield* listFolder(store.path("results", group, work))) {
        const key = `${work}-${name.replace(/\.json$/, "")}`;
        if (keyPattern.test(key) && name.endsWith(".json")) files.set(key, store.path("results", group, work, name));
      }
    }
  }
  return files;
});

type Storage = Pick<SourceTools, "store" | "hashes">;

/** A quick look, which reads only the files that were written to after the result was stored. */
export const isWhole = Effect.fnUntraced(function* ({ store, hashes }: Storage, result: Result) {
  const stored = Date.parse(result.stored) + 1;
  for (const artifact of Object.values(result.outputs)) {
    const folder = store.pathOf(artifact);
    for (const { name, hash, bytes } of artifact.files) {
      const path = join(folder, name);
      const found = statSync(path, { throwIfNoEntry: false });
      if (found?.size !== bytes || (found.mtimeMs > stored && (yield* hashes.of(path)) !== hash)) return false;
    }
  }
  return true;
});

/** Reads every file, and sets the damaged ones aside. */
export function isSound(store: Store, result: Outcome): Effect.Effect<boolean, Problem> {
  const checks = Object.values(result.outputs).map((artifact) => store.isSound(artifact));
  return Effect.map(Effect.all(checks), (states) => states.every(Boolean));
}

/** The results of one piece of work by any code, newest first. */
export const listAlike = Effect.fnUntraced(function* (store: Store, key: Key): Effect.fn.Return<Result[], Problem> {
  const names = (yield* listFolder(folderOf(store, key))).filter((name) => name.endsWith(".json"));
  const results = yield* Effect.forEach(names, (name) => readSealed<Result>(join(folderOf(store, key), name)));
  return results.filter((result) => result !== undefined).sort((a, b) => (a.stored < b.stored ? 1 : -1));
});

export function saveResult(
  store: Store,
  result: Omit<Result, "stored"> & Partial<Result>,
): Effect.Effect<Result, Problem> {
  const stamped = { stored: new Date().toISOString(), ...result };
  return Effect.as(writeSealed(fileOf(store, keyOf(result.ingredients)), stamped), stamped);
}

/** The result that the step with this id last made or reused. Its files may be gone. */
export const findLatest = Effect.fnUntraced(function* (
  store: Store,
  id: string,
): Effect.fn.Return<Result | undefined, Problem> {
  const key = yield* readSealed<Key>(latestFile(store, id));
  return key?.work ? yield* readSealed<Result>(fileOf(store, key)) : undefined;
});

export const markLatest = Effect.fnUntraced(function* (
  store: Store,
  id: string,
  result: Result,
): Effect.fn.Return<void, Problem> {
  const [key, marked] = [keyOf(result.ingredients), yield* readSealed<Key>(latestFile(store, id))];
  if (!marked || keyName(marked) !== keyName(key)) yield* writeSealed(latestFile(store, id), { ...key, id });
});

/** The ids of all steps that have a result. */
export const listLatest = Effect.fnUntraced(function* (store: Store): Effect.fn.Return<string[], Problem> {
  const ids: string[] = [];
  for (const name of (yield* listFolder(store.path("latest"))).filter((each) => each.endsWith(".json"))) {
    const id = name.startsWith("#")
      ? (yield* readSealed<{ id: string }>(store.path("latest", name)))?.id
      : decodeURIComponent(basename(name, ".json"));
    if (id) ids.push(id);
  }
  return ids;
});
