/** Finds what the chosen runs do not need. Fetched pages, memos, logs and the records of runs are never among it. */
import { lstat, readdir, rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as Effect from "effect/Effect";
import { listFolder, readSealed, unless } from "../artifacts/files.ts";
import type { Store } from "../artifacts/store.ts";
import { attempt, InputError, type Problem } from "../schemas/errors.ts";
import { isNamed, type JournalFacts, listJournals, readJournal } from "./journal.ts";
import { keyName, keyOf } from "./keys.ts";
import { findLatest, listLatest, listResults, type Result } from "./results.ts";

export interface Choice {
  /** Runs by their ids, or either end of them. */
  readonly keep: readonly string[];
  readonly last?: number;
}

export interface Garbage {
  readonly keptRuns: readonly string[];
  /** In a safe order to delete. */
  readonly paths: Readonly<Record<"results" | "artifacts" | "leftovers", readonly string[]>>;
  readonly bytes: number;
}

function chooseRuns(journals: readonly JournalFacts[], { keep, last }: Choice): JournalFacts[] {
  const unknown = keep.find((name) => !journals.some(({ run }) => isNamed(run, name)));
  if (unknown !== undefined)
    throw new InputError({ message: `No run named ${unknown} is kept. See \`pipeline runs\`.` });
  const recent = journals.filter(({ isLive }) => !isLive).slice(-(last ?? 1));
  const isChosen = (facts: JournalFacts): boolean =>
    keep.some((name) => isNamed(facts.run, name)) ||
    ((keep.length === 0 || last !== undefined) && recent.includes(facts));
  return journals.filter((facts) => facts.isLive || isChosen(facts));
}

/** A file that several artifacts link to is freed only with the last of them. */
async function measure(paths: readonly string[]): Promise<number> {
  const [links, sizes] = [new Map<number, number>(), new Map<number, number>()];
  for (const path of paths) {
    const inner = (await unless(["ENOENT", "ENOTDIR"], readdir(path, { recursive: true }))) ?? [""];
    for (const name of inner) {
      const file = await unless(["ENOENT"], lstat(join(path, name)));
      if (!file?.isFile()) continue;
      links.set(file.ino, (links.get(file.ino) ?? 0) + 1);
      if (links.get(file.ino) === file.nlink) sizes.set(file.ino, file.size);
    }
  }
  return sizes.values().reduce((sum, size) => sum + size, 0);
}

const listPaths = (folder: string, isKept: (name: string) => boolean = () => false): Effect.Effect<string[], Problem> =>
  Effect.map(listFolder(folder), (names) => names.filter((name) => !isKept(name)).map((name) => join(folder, name)));

/** With no choice it keeps the last run and each stage's latest result. Live runs are always kept. */
export const findGarbage = Effect.fnUntraced(function* (
  store: Store,
  choice: Choice,
): Effect.fn.Return<Garbage, Problem> {
  const journals = yield* listJournals(store);
  const kept = yield* attempt(async () => chooseRuns(journals, choice));
  const keys = new Set((yield* Effect.forEach(kept, ({ run }) => readJournal(store, run))).flat());
  for (const id of choice.keep.length === 0 && choice.last === undefined ? yield* listLatest(store) : []) {
    const latest = yield* findLatest(store, id);
    if (latest) keys.add(keyName(keyOf(latest.ingredients)));
  }

  const results = yield* Effect.forEach(yield* listResults(store), ([key, path]) =>
    Effect.map(readSealed<Result>(path), (result) => ({
      key,
      path,
      result,
      outputs: Object.values(result?.outputs ?? {}),
    })),
  );
  const hashesOf = ({ outputs }: (typeof results)[number]): string[] =>
    outputs.flatMap(({ files }) => files.map(({ hash }) => hash));
  const files = new Set(results.filter(({ key }) => keys.has(key)).flatMap(hashesOf));
  // The shards of a kept table take no room of their own, and make its next change cheap.
  const isNeeded = (each: (typeof results)[number]): boolean =>
    keys.has(each.key) ||
    (each.result?.ingredients.shard !== undefined && hashesOf(each).every((hash) => files.has(hash)));
  const artifacts = new Set(results.filter(isNeeded).flatMap(({ outputs }) => outputs.map(({ hash }) => hash)));

  // An unfinished run may have written what no result names yet.
  const since = Math.min(...kept.flatMap(({ unfinishedSince }) => unfinishedSince ?? []));
  const keepOld = (paths: readonly string[]): Effect.Effect<string[], Problem> =>
    Effect.filter(paths, (path) =>
      attempt(async () => ((await unless(["ENOENT"], lstat(path)))?.ctimeMs ?? since) < since),
    );
  const groups = yield* listPaths(store.path("objects"));
  const unused = yield* Effect.forEach(groups, (group) => listPaths(group, (hash) => artifacts.has(hash)));
  const dropped = journals.filter((facts) => !kept.includes(facts));
  const paths = {
    results: results.filter((each) => !isNeeded(each)).map(({ path }) => path),
    artifacts: yield* keepOld(unused.flat()),
    leftovers: [
      ...(yield* listPaths(store.path("work"), (key) => keys.has(key))),
      ...(yield* listPaths(store.path("damaged"))),
      ...(since === Number.POSITIVE_INFINITY ? yield* listPaths(store.path("jobs")) : []),
      ...dropped.flatMap(({ run }) => ["live", "reports", "journals"].map((folder) => store.path(folder, run))),
    ],
  };
  return {
    keptRuns: kept.map(({ run }) => run),
    paths,
    bytes: yield* attempt(() => measure(Object.values(paths).flat())),
  };
});

/** For the holder of the collector's lock. */
export function deleteGarbage({ paths }: Garbage): Effect.Effect<void, Problem> {
  return attempt(async () => {
    for (const path of Object.values(paths).flat()) await rm(path, { recursive: true, force: true });
    for (const path of paths.results) await unless(["ENOTEMPTY", "ENOENT"], rmdir(dirname(path)));
  });
}
