/** Brings one step up to date: reuses its result, or runs what is missing of it under each key's lock. */
import { rm } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import { listFolder } from "../artifacts/files.ts";
import { holdLock } from "../artifacts/locks.ts";
import type { Artifact } from "../artifacts/store.ts";
import { attempt, InputError, type Problem } from "../schemas/errors.ts";
import { type Code, createCodeReader } from "./code.ts";
import type { Executor } from "./executor.ts";
import { describeWork, explainReuse, explainRun, pinName, type Survey } from "./ingredients.ts";
import type { Journal } from "./journal.ts";
import { type Ingredients, keyName, keyOf } from "./keys.ts";
import type { Resolved, Step } from "./pipeline.ts";
import { findResult, isSound, isWhole, markLatest, type Outcome, type Result, saveResult } from "./results.ts";
import { reportStep, type StepReport } from "./step-report.ts";
import { DamageError, type Progress, type TaskInput } from "./task.ts";

/** What a worker needs when its stage does not say. */
const baseMemory = 300e6;

const remove = (path: string): Effect.Effect<void, Problem> =>
  attempt(() => rm(path, { recursive: true, force: true, maxRetries: 3 }));

export const runStep = Effect.fnUntraced(function* (
  survey: Survey,
  { executor, journal }: { readonly executor: Executor; readonly journal: Journal },
  step: Step,
  results: Map<Step, Result>,
  progress: Progress,
): Effect.fn.Return<StepReport, Problem> {
  const { store, selection } = survey;
  const { stage } = step;
  const { whole, parts, artifacts } = describeWork(survey, step, results);
  const sources = Object.entries(step.inputs).flatMap(([name, wire]) =>
    "resolve" in wire ? [{ name, wire, resolved: survey.sources.get(wire) as Resolved }] : [],
  );
  const shares = new Map<Ingredients, number>();
  let ran = 0;

  /** A shard is read before it joins a table. All else is read by the tasks that use it. */
  const lookUp = Effect.fnUntraced(function* (ingredients: Ingredients) {
    const found = selection.forced.has(step) ? undefined : yield* findResult(survey, ingredients, false);
    return found && (ingredients.shard === undefined || (yield* isSound(store, found))) ? found : undefined;
  });

  /** The result of a key: stored, or else made by `make` while no other process can. */
  const obtain = Effect.fnUntraced(function* (
    ingredients: Ingredients,
    make: (workFolder: string) => Effect.Effect<Omit<Result, "stored" | "ingredients">, Problem>,
  ) {
    const name = keyName(keyOf(ingredients));
    yield* journal.use(name);
    const stored = yield* lookUp(ingredients);
    if (stored) return stored;
    yield* holdLock(store.path("locks", name), () => progress(0, "waiting for another run that is making it"));
    const meanwhile = yield* lookUp(ingredients);
    if (meanwhile) return meanwhile;

    const workFolder = store.path("work", name);
    const result = yield* saveResult(store, { ...(yield* make(workFolder)), ingredients });
    yield* remove(workFolder);
    yield* journal.awaitCollector;
    if (yield* isWhole(survey, result)) return result;
    // Its content was in the store as garbage, and was collected at that very moment.
    return yield* new DamageError({ message: "Its output left the store as it was written. Run again." });
  }, Effect.scoped);

  const fetchSources = yield* Effect.cached(
    Effect.forEach(sources, ({ resolved }) =>
      resolved.fetch((share) => (share < 1 ? progress(share, "downloading") : progress(0, "waiting for a core"))),
    ),
  );

  const locateInputs = Effect.fnUntraced(function* (shard: number | undefined) {
    const inputs: Record<string, TaskInput> = {};
    const bytes: Record<string, number> = {};
    const hashes: Record<string, string> = {};
    for (const [i, fetched] of (yield* fetchSources).entries()) {
      inputs[sources[i].name] = { place: fetched.place };
      bytes[sources[i].name] = fetched.bytes;
    }
    for (const [name, artifact] of Object.entries(artifacts)) {
      const folder = store.pathOf(artifact);
      const files = shard !== undefined && stage.shardBy?.includes(name) ? [artifact.files[shard]] : artifact.files;
      const rows = files.reduce((sum, file) => sum + (file.rows ?? 0), 0);
      const paths = files.map((file) => join(folder, file.name));
      for (const [at, path] of paths.entries()) hashes[path] = files[at].hash;
      inputs[name] = artifact.rows === undefined ? { place: folder } : { files: paths, rows };
      bytes[name] = files.reduce((sum, file) => sum + file.bytes, 0);
    }
    return { inputs, bytes, hashes };
  });

  const locateMemos = Effect.fnUntraced(function* (trustable: boolean) {
    const inputs = Record.filter(whole.inputs, (_, name) => !stage.shardBy?.includes(name));
    const scope = stage.memoScope?.(whole.settings);
    const code = scope && (yield* createCodeReader(survey.hashes)(scope.module));
    const narrowed = scope && code && { stage: "", settings: scope.settings, modules: code.modules };
    const key = keyOf({ ...whole, ...narrowed, inputs, shards: 0 });
    const memoFolder = store.path("memo", keyName(key));
    const names = trustable ? yield* listFolder(store.path("memo")) : [];
    const alike = names.filter((name) => name.startsWith(key.work)).map((name) => store.path("memo", name));
    return { memoFolder, trustedMemos: alike.filter((folder) => folder !== memoFolder) };
  });

  const execute = Effect.fnUntraced(function* (ingredients: Ingredients, workFolder: string) {
    const trustable = selection.trusted.has(step) && !selection.forced.has(step);
    const trusted = trustable ? yield* findResult(survey, ingredients, true) : undefined;
    if (trusted) return trusted;

    const { settings, shard, shards } = ingredients;
    const { inputs, bytes, hashes } = yield* locateInputs(shard);
    const memos = yield* locateMemos(trustable);
    const code = (survey.code.get(step) as Code).paths;
    const outcome = yield* executor.execute(
      {
        id: step.id,
        stage: stage.name,
        module: stage.module,
        code,
        settings,
        inputs,
        hashes,
        shards,
        shard,
        store: store.root,
        workFolder,
        ...memos,
      },
      { ...stage.resources, memory: baseMemory + (stage.resources?.memory?.(bytes, settings) ?? 0) },
      (share, detail) => {
        shares.set(ingredients, share);
        progress([...shares.values()].reduce((sum, each) => sum + each) / (parts.length || 1), detail);
      },
    );
    for (const { name, wire, resolved } of sources) {
      if ((yield* wire.resolve(survey)).hash !== resolved.hash) {
        return yield* new InputError({ message: `Its input "${name}" changed while it was being read. Run again.` });
      }
    }
    ran++;
    return memos.trustedMemos.length > 0 ? { ...outcome, trusted: "a change of code, in its memo" } : outcome;
  });

  const executeParts = Effect.fnUntraced(function* (workFolder: string) {
    const obtainPart = (part: Ingredients): Effect.Effect<Result, Problem> =>
      obtain(part, (folder) => execute(part, folder)).pipe(Effect.tap(() => Effect.sync(() => shares.set(part, 1))));
    const done = yield* Effect.forEach(parts, obtainPart, { concurrency: "unbounded" });
    yield* remove(workFolder);
    const outputs: Record<string, Artifact> = {};
    for (const name of Object.keys(stage.outputs)) {
      const shards = done.map((part) => part.outputs[name]);
      outputs[name] = yield* store.join(shards, join(workFolder, name));
    }
    return { ...sumOutcomes(done), outputs, trusted: done.find((part) => part.trusted !== undefined)?.trusted };
  });

  const result = yield* obtain(whole, (folder) => (parts.length > 0 ? executeParts(folder) : execute(whole, folder)));
  if (result.pinned) {
    // The next run will have these values among its settings, and must find the same result under that key.
    yield* survey.pins.set(pinName(step), result.pinned);
    const ingredients = { ...whole, settings: { ...whole.settings, ...result.pinned } };
    yield* journal.use(keyName(keyOf(ingredients)));
    yield* saveResult(store, { ...result, ingredients, pinned: undefined });
  }
  const reason = ran > 0 ? yield* explainRun(survey, step, whole) : explainReuse(result);
  yield* markLatest(store, step.id, result);
  results.set(step, result);
  return reportStep(store, step, result, { ran, cached: (parts.length || 1) - ran }, reason);
});

function sumOutcomes(parts: readonly Outcome[]): Omit<Outcome, "outputs"> {
  const counts: Record<string, number> = {};
  for (const [name, amount] of parts.flatMap((part) => Object.entries(part.counts))) {
    counts[name] = (counts[name] ?? 0) + amount;
  }
  const seconds = parts.reduce((sum, part) => sum + part.seconds, 0);
  return { counts, seconds, notes: [...new Set(parts.flatMap((part) => part.notes))] };
}
