/** The records of runs, and each run's copy of its report. */
import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { listFolder, readSealed, unless } from "../../artifacts/files.ts";
import type { Store } from "../../artifacts/store.ts";
import { isNamed } from "../../engine/journal.ts";
import { findByKey, isSound, type Result } from "../../engine/results.ts";
import type { Run } from "../../engine/run.ts";
import type { StepReport } from "../../engine/step-report.ts";
import { attempt, InputError, type Problem } from "../../schemas/errors.ts";

export interface RunRecord extends Run {
  readonly started: string;
  readonly pipeline: string;
  readonly profile: string;
  readonly config: object;
}

/** Oldest first. */
export const listRuns = (store: Store): Effect.Effect<string[], Problem> =>
  Effect.map(listFolder(store.path("runs")), (names) =>
    names.filter((name) => name.endsWith(".json")).map((name) => name.slice(0, -5)),
  );

export const readRun = (store: Store, run: string): Effect.Effect<RunRecord | undefined, Problem> =>
  readSealed<RunRecord>(store.path("runs", `${run}.json`));

/** `name` is the start or the end of an id, `last`, or `last~N` for the Nth before that. */
export const findRun = Effect.fnUntraced(function* (store: Store, name: string): Effect.fn.Return<RunRecord, Problem> {
  const [runs, back] = [yield* listRuns(store), /^last(?:~(\d+))?$/.exec(name)];
  const found = runs.filter((run, at) => (back ? at === runs.length - 1 - Number(back[1] ?? 0) : isNamed(run, name)));
  const record = found.length === 1 ? yield* readRun(store, found[0]) : undefined;
  if (record) return record;
  const cause = ["There is no run", "The record is damaged of the run"][found.length] ?? "Several runs are named";
  return yield* new InputError({ message: `${cause} ${name}. See \`pipeline runs\`.` });
});

export const resultOf = (store: Store, stage: StepReport | undefined): Effect.Effect<Result | undefined, Problem> =>
  stage?.key ? findByKey(store, stage.key) : Effect.undefined;

/** The folder of a run's cached report. */
export const locateReport = Effect.fnUntraced(function* (
  store: Store,
  { run, stages }: Run,
  id = "report",
  output = "report",
) {
  const result = yield* resultOf(
    store,
    stages.find((stage) => stage.id === id),
  );
  if (result && (yield* isSound(store, result))) return store.pathOf(result.outputs[output]);
  return yield* new InputError({
    message: `The run ${run} made no report, or it is damaged or gone. Run its pipeline again.`,
  });
});

/** Adds the run's own chapter to the cached page, and gives the path of that copy. */
export function publishReport(store: Store, { run, stages }: Run, folder: string): Effect.Effect<string, Problem> {
  return attempt(async () => {
    const [{ addRun }, to] = [await import("../../stages/report/graph.ts"), store.path("reports", run)];
    const nodes = stages.map((stage) => ({ ...stage, needs: stage.needs ?? [] }));
    await mkdir(to, { recursive: true });
    await writeFile(join(to, "report.html"), addRun(await readFile(join(folder, "report.html"), "utf8"), run, nodes));
    await unless(["ENOENT"], copyFile(join(folder, "report.md"), join(to, "report.md")));
    return join(to, "report.html");
  });
}
