/** Brings one step up to date: reuses its result, or runs what is missing of it under each key's lock. */
import { rm } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { describeWait, holdLock } from "../artifacts/locks.ts";
import type { Artifact } from "../artifacts/store.ts";
import { attempt, DamagedResultError, InputError, type Problem } from "../schemas/errors.ts";
import type { Code } from "./cache/code.ts";
import { stampFiles, stampWrites } from "./cache/file-hashes.ts";
import { describeWork, explainReuse, explainRun, pinName, type RunContext, surround } from "./cache/ingredients.ts";
import type { Journal } from "./cache/journal.ts";
import { type Ingredients, keyName, keyOf } from "./cache/keys.ts";
import { confirm, joinTraces, placeOf } from "./cache/reads.ts";
import { isSound, isWhole, markLatest, type Outcome, type Result, saveResult, sumOutcomes } from "./cache/results.ts";
import { findKept, findResult, inheritCheckpoints, locateMemos } from "./cache/reuse.ts";
import type { Executor, Needs } from "./executors/executor.ts";
import type { Progress, Task, TaskInput } from "./executors/task.ts";
import type { Resolved, Step } from "./graph/pipeline.ts";
import { isBuiltIn } from "./graph/stage.ts";
import { leastDivided, runRounds } from "./round-run.ts";
import { reportStep, type StepReport } from "./step-report.ts";

/** What a worker needs when its stage does not say. */
const baseMemory = 300e6;

const remove = (path: string): Effect.Effect<void, Problem> =>
  attempt(() => rm(path, { recursive: true, force: true, maxRetries: 3 }));

/** A task's outcome, or a result that is kept from another key. */
type Made = Outcome & Partial<Result>;

export const runStep = Effect.fnUntraced(function* (
  context: RunContext,
  {
    executor,
    journal,
    priority,
  }: { readonly executor: Executor; readonly journal: Journal; readonly priority?: number },
  step: Step,
  results: Map<Step, Result>,
  progress: Progress,
): Effect.fn.Return<StepReport, Problem> {
  const { store, selection } = context;
  const { stage } = step;
  const { whole, parts, artifacts } = describeWork(context, step, results);
  const sources = Object.entries(step.inputs).flatMap(([name, wire]) =>
    "resolve" in wire ? [{ name, wire, resolved: context.sources.get(wire) as Resolved }] : [],
  );
  const surroundings = surround(context, step);
  const shares = new Map<Ingredients, number>();
  let ran = 0;

  /** A shard is read before it joins a table. All else is read by the tasks that use it. */
  const lookUp = Effect.fnUntraced(function* (ingredients: Ingredients) {
    const found = selection.forced.has(step) ? undefined : yield* findResult(context, step, ingredients);
    if (found?.ingredients.trace) {
      // Its whole key was not known beforehand, so a collector may have taken it meanwhile.
      yield* journal.use(keyName(keyOf(found.ingredients)));
      if (!(yield* isWhole(context, found))) return undefined;
    }
    return found && (ingredients.shard === undefined || (yield* isSound(store, found))) ? found : undefined;
  });

  /** The result of a key: stored, or else made by `make` while no other process can. */
  const obtain = Effect.fnUntraced(function* (
    ingredients: Ingredients,
    make: (workFolder: string) => Effect.Effect<Made, Problem>,
  ) {
    const name = keyName(keyOf(ingredients));
    yield* journal.use(name);
    const stored = yield* lookUp(ingredients);
    if (stored) return stored;
    yield* holdLock(store.path("locks", name), (owner) => progress(0, describeWait(owner)));
    const meanwhile = yield* lookUp(ingredients);
    if (meanwhile) return meanwhile;

    const workFolder = store.path("work", name);
    const { trace, ...made } = yield* make(workFolder);
    if (trace) yield* journal.use(keyName(keyOf({ ...ingredients, trace })));
    const result = yield* saveResult(store, { ...made, ingredients: { ...ingredients, trace } });
    yield* remove(workFolder);
    yield* journal.awaitCollector;
    if (yield* isWhole(context, result)) return result;
    // Its content was in the store as garbage, and was collected at that very moment.
    return yield* new DamagedResultError({ message: "Its output left the store as it was written. Run again." });
  }, Effect.scoped);

  const fetchSources = yield* Effect.cached(
    Effect.forEach(sources, ({ resolved }) =>
      resolved.fetch((share) => (share < 1 ? progress(share, "downloading") : progress(0, "waiting for a core"))),
    ),
  );

  const locateInputs = Effect.fnUntraced(function* ({ shard, inputs: used }: Ingredients) {
    const inputs: Record<string, TaskInput> = {};
    const bytes: Record<string, number> = {};
    const hashes: Record<string, string> = {};
    for (const [i, fetched] of (yield* fetchSources).entries()) {
      inputs[sources[i].name] = { place: fetched.place };
      bytes[sources[i].name] = fetched.bytes;
    }
    for (const [name, artifact] of Object.entries(artifacts)) {
      if (!(name in used)) continue;
      const folder = store.pathOf(artifact);
      const files = shard !== undefined && stage.shardBy?.includes(name) ? [artifact.files[shard]] : artifact.files;
      const rows = files.reduce((sum, file) => sum + (file.rows ?? 0), 0);
      const paths = files.map((file) => join(folder, file.name));
      for (const [at, path] of paths.entries()) hashes[path] = files[at].hash;
      const shardRows = files.map((file) => file.rows ?? 0);
      inputs[name] = artifact.rows === undefined ? { place: folder } : { files: paths, rows, shardRows };
      bytes[name] = files.reduce((sum, file) => sum + file.bytes, 0);
    }
    return { inputs, bytes, hashes };
  });

  const checkSources = Effect.gen(function* () {
    for (const { name, wire, resolved } of sources) {
      if ((yield* wire.resolve(context)).hash !== resolved.hash) {
        return yield* new InputError({ message: `Its input "${name}" changed while it was being read. Run again.` });
      }
    }
  });

  /** A cluster's job outlives a killed run, and what it read may have changed since. */
  const isCurrent = ({ run, trace }: Outcome): boolean =>
    run === journal.run ||
    (!selection.forced.has(step) && (!trace || confirm(trace, placeOf(stage.module), surroundings) !== undefined));

  /** A file that was edited and then put back has its old hash, though the task may have read the edit. */
  const performTask = Effect.fnUntraced(function* (task: Task, needs: Needs, report: Progress) {
    const isReading = !task.round || stage.rounds?.[task.round.index].readsSources;
    const paths = isReading ? sources.flatMap(({ resolved }) => resolved.paths ?? []) : [];
    for (let redone = 0; ; ) {
      const [stamp, writes] = [stampFiles(paths), stampWrites(paths)];
      const outcome = yield* executor.execute({ ...task, sources: { paths, stamp } }, needs, report);
      const isUntouched = paths.length === 0 || outcome.stamp === stampFiles(paths);
      // A stage may touch its input itself, as by linking it, and would never end.
      const isLastTry = !isUntouched && outcome.run === journal.run && redone++ > 0;
      if (isLastTry ? writes === stampWrites(paths) : isUntouched && isCurrent(outcome)) return outcome;
      yield* remove(join(task.workFolder, "checkpoints"));
      yield* checkSources;
      if (isLastTry) {
        const message =
          "A file among its inputs was written while it was being read, twice. Run again once nothing writes to it.";
        return yield* new InputError({ message });
      }
    }
  });

  const execute = Effect.fnUntraced(function* (ingredients: Ingredients, workFolder: string) {
    const kept = yield* findKept(context, step, ingredients);
    if (kept) return { ...kept, trace: kept.ingredients.trace };

    const { settings, pins, shard, shards } = ingredients;
    const { inputs, bytes, hashes } = yield* locateInputs(ingredients);
    const memos = yield* locateMemos(context, step, whole);
    yield* inheritCheckpoints(context, step, ingredients, workFolder);
    const code = (context.code.get(step) as Code).paths;
    const task: Task = {
      id: step.id,
      run: journal.run,
      stage: stage.name,
      module: stage.module,
      code,
      settings,
      pins,
      wiring: step.wiring,
      variables: isBuiltIn(stage) ? undefined : surroundings.variables,
      inputs,
      hashes,
      shards,
      shard,
      store: store.root,
      workFolder,
      ...memos,
    };
    const inputBytes = Object.values(bytes).reduce((sum, each) => sum + each, 0);
    const needs = { ...stage.resources, memory: baseMemory + (stage.resources?.memory?.(bytes, settings) ?? 0) };
    const execute = (each: Task, report: Progress): Effect.Effect<Outcome, Problem> =>
      performTask(each, { ...needs, priority, inputBytes: inputBytes / (each.round?.tasks ?? 1) }, report);
    const advance: Progress = (share, detail) => {
      shares.set(ingredients, share);
      progress([...shares.values()].reduce((sum, each) => sum + each) / (parts.length || 1), detail);
    };
    // What a user's stage reads is recorded task by task, so it keeps to one.
    const isDivided = stage.rounds && isBuiltIn(stage) && inputBytes >= leastDivided;
    const outcome = yield* isDivided
      ? runRounds(
          { store, checkSources, progress: advance, perform: execute },
          stage,
          task,
          ingredients.isFitted === true,
        )
      : execute(task, advance);
    yield* checkSources;
    ran++;
    const trusted = memos.isTrusted && memos.otherMemos.length > 0 ? "its memo was made by other code" : undefined;
    return { ...outcome, stamp: undefined, trusted };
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
    const traces = done.flatMap((part) => part.ingredients.trace ?? []);
    const trace = traces.length > 0 ? joinTraces(traces) : undefined;
    return { ...sumOutcomes(done), outputs, trace, trusted: done.find((part) => part.trusted !== undefined)?.trusted };
  });

  let result = yield* obtain(whole, (folder) => (parts.length > 0 ? executeParts(folder) : execute(whole, folder)));
  const reason = ran > 0 ? yield* explainRun(context, step, whole) : explainReuse(result);
  if (result.pinned) {
    // The next run will have these among its ingredients, and must find the same result under that key.
    yield* context.pins.set(pinName(step), result.pinned);
    const ingredients = { ...result.ingredients, pins: result.pinned };
    yield* journal.use(keyName(keyOf(ingredients)));
    result = yield* saveResult(store, { ...result, ingredients, pinned: undefined });
  }
  yield* markLatest(store, step.id, result);
  results.set(step, result);
  return reportStep(store, step, result, { ran, cached: (parts.length || 1) - ran }, reason);
});
