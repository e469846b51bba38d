/** Runs a stage's rounds, each as several tasks. A task that has ended is recorded, so a killed run goes on from there. */
import { rm } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import { readSealed, writeSealed } from "../artifacts/files.ts";
import type { Artifact, Store } from "../artifacts/store.ts";
import { attempt, type Problem } from "../schemas/errors.ts";
import { isSound, type Outcome, sumOutcomes } from "./cache/results.ts";
import type { Progress, Task } from "./executors/task.ts";
import { listNumbers } from "./graph/rounds.ts";
import type { Stage } from "./graph/stage.ts";

/** Below so many bytes of input, starting the tasks would cost more than they save. */
export const leastDivided = 8e6;

export interface RoundRunner {
  readonly store: Store;
  perform(task: Task, progress: Progress): Effect.Effect<Outcome, Problem>;
  /** Fails if a file from outside the store has changed. */
  readonly checkSources: Effect.Effect<void, Problem>;
  readonly progress: Progress;
}

/** `whole` is the task that would do all the rounds alone. With `isFitted`, the stage chooses its outputs' shards. */
export const runRounds = Effect.fnUntraced(function* (
  { store, perform, checkSources, progress }: RoundRunner,
  { rounds = [], fitShards, outputs: ports }: Stage,
  whole: Task,
  isFitted: boolean,
): Effect.fn.Return<Outcome, Problem> {
  const root = join(whole.workFolder, "rounds");
  const discard = Effect.ignore(attempt(() => rm(root, { recursive: true, force: true, maxRetries: 3 })));
  const tables = Object.fromEntries(
    Object.entries(whole.inputs).flatMap(([name, input]) =>
      "files" in input ? [[name, { rows: input.rows, shards: input.files.length }]] : [],
    ),
  );
  const [outcomes, outputs] = [[] as Outcome[], {} as Record<string, Artifact>];

  for (const [index, round] of rounds.entries()) {
    const { counts } = sumOutcomes(outcomes);
    const shards = isFitted && fitShards ? fitShards(counts) : whole.shards;
    const tasks = round.tasks({ shards, counts, tables, settings: whole.settings });
    const shares = new Float64Array(tasks);
    const advance = (task: number, share: number, detail = round.name): void => {
      shares[task] = share;
      progress((index + shares.reduce((sum, each) => sum + each) / tasks) / rounds.length, detail);
    };
    const obtain = Effect.fnUntraced(function* (task: number) {
      const workFolder = join(root, `${index}-${task}`);
      const record = join(workFolder, "outcome.json");
      const earlier = yield* readSealed<Outcome>(record);
      if (earlier && (yield* isSound(store, earlier))) return earlier;
      if (earlier) yield* attempt(() => rm(workFolder, { recursive: true, force: true }));
      const turn = { index, task, tasks, counts, folder: join(root, "exchanges") };
      const outcome = yield* perform(
        { ...whole, shards, shard: tasks > 1 ? task : whole.shard, workFolder, round: turn },
        (share, detail) => advance(task, share, detail),
      );
      if (round.readsSources) yield* checkSources;
      yield* writeSealed(record, outcome);
      advance(task, 1);
      return outcome;
    });
    const done = yield* Effect.forEach(listNumbers(tasks), obtain, { concurrency: "unbounded" }).pipe(
      // What was made of a damaged or a wrong input is of no use to the next attempt.
      Effect.tapError(({ _tag }) => (_tag === "WorkError" ? Effect.void : discard)),
    );
    outcomes.push(...done);
    for (const name of round.writes ?? []) {
      const [parts, scratch] = [done.map((outcome) => outcome.outputs[name]), join(root, name)];
      yield* attempt(() => rm(scratch, { recursive: true, force: true }));
      outputs[name] = tasks > 1 ? yield* store.join(parts, scratch) : parts[0];
    }
  }
  const pinned = outcomes.find((outcome) => outcome.pinned)?.pinned;
  return { ...sumOutcomes(outcomes), outputs: Record.map(ports, (_, name) => outputs[name]), pinned };
});
