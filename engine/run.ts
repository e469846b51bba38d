/** Runs a pipeline: each step as soon as its parents are done. A failed step stops only what depends on it. */
import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import type * as Scope from "effect/Scope";
import { InputError, type Problem, toProblem } from "../schemas/errors.ts";
import type { RunContext } from "./cache/ingredients.ts";
import { openJournal } from "./cache/journal.ts";
import { nameRun, openRecord, type Request, type Run } from "./cache/records.ts";
import { isWhole, type Result } from "./cache/results.ts";
import type { Executor } from "./executors/executor.ts";
import type { Progress } from "./executors/task.ts";
import { parentsOf, type Step } from "./graph/pipeline.ts";
import { planRun } from "./plan.ts";
import { notSelected, type StepReport, withoutResult } from "./step-report.ts";
import { runStep } from "./step-run.ts";

export interface RunObserver {
  progress(id: string, share: number, detail?: string): void;
  finished(report: StepReport): void;
}

const refuseStaleInputs = Effect.fnUntraced(function* (context: RunContext) {
  const frozen = new Set([...context.selection.frozen].map((step) => step.id));
  const stale = (yield* planRun(context)).filter((step) => step.status === "stale" && frozen.has(step.id));
  if (stale.length === 0) return;
  const list = stale.map((step) => `  ${step.id} (${step.reason})`).join("\n");
  return yield* new InputError({
    message: `--only needs inputs that are not up to date:\n${list}\nUse --until instead, to run them too.`,
  });
});

/** How many rounds must follow one another from each step on. If the longest chain goes first, other work fills its gaps. */
function measureChains(steps: readonly Step[]): Map<Step, number> {
  const chains = new Map<Step, number>();
  for (const step of steps.toReversed()) {
    const chain = (chains.get(step) ?? 0) + (step.stage.rounds?.length ?? 1);
    chains.set(step, chain);
    for (const parent of parentsOf(step)) chains.set(parent, Math.max(chains.get(parent) ?? 0, chain));
  }
  return chains;
}

/** `request` says what was asked for, and goes into the run's record, which is kept even if the run is interrupted. */
export const runPipeline = Effect.fnUntraced(function* (
  context: RunContext,
  executor: Executor,
  observer: RunObserver,
  request: Request,
): Effect.fn.Return<Run, Problem, Scope.Scope> {
  const { selection, store } = context;
  if (selection.frozen.size > 0) yield* refuseStaleInputs(context);
  const started = new Date().toISOString();
  const run = nameRun(started);
  const results = new Map<Step, Result>();
  const reports = new Map<Step, StepReport>();
  const chains = measureChains(selection.needed);

  const journal = yield* openJournal(store, run);
  const [needed, codes] = [new Set(selection.needed), [...new Set(context.code.values())]];
  const record = yield* openRecord(store, {
    run,
    started,
    ...request,
    code: Object.assign({}, ...codes.map(({ modules }) => modules)),
    libraries: Object.assign({}, ...codes.map(({ libraries }) => libraries), context.tensorRuntime),
    stages: selection.all.map((step) =>
      needed.has(step) ? withoutResult(step, "skipped", "interrupted") : notSelected(step),
    ),
  });
  const publish = (step: Step, report: StepReport): void => {
    reports.set(step, report);
    record.add(report);
    observer.finished(report);
  };

  const rebuildParents = Effect.fnUntraced(function* (step: Step) {
    for (const parent of parentsOf(step)) {
      if (yield* isWhole(context, results.get(parent) as Result)) continue;
      const report = yield* bringUpToDate(parent, (share, detail) => observer.progress(parent.id, share, detail));
      if (report.status === "ran") publish(parent, report);
    }
  });

  /** A task may find an input damaged though its size and time were right. Its parents are then made again. */
  function bringUpToDate(step: Step, progress: Progress, tries = 4): Effect.Effect<StepReport, Problem> {
    const means = { executor, journal, priority: chains.get(step) };
    return Effect.catch(runStep(context, means, step, results, progress), (problem) =>
      problem._tag === "DamagedResultError" && tries > 1
        ? Effect.andThen(rebuildParents(step), () => bringUpToDate(step, progress, tries - 1))
        : Effect.fail(problem),
    );
  }

  const settle = Effect.fnUntraced(function* (step: Step) {
    const blocker = parentsOf(step).find((parent) => !results.has(parent));
    if (blocker) {
      const { status, reason } = reports.get(blocker) as StepReport;
      return withoutResult(step, "skipped", status === "failed" ? `${blocker.id} failed` : reason);
    }
    let began: number | undefined;
    const report = yield* bringUpToDate(step, (share, detail) => {
      began ??= Date.now();
      observer.progress(step.id, share, detail);
    }).pipe(
      Effect.catchCause((cause) => {
        const problem = toProblem(Cause.squash(cause));
        const badInput = problem._tag === "InputError" || undefined;
        return Effect.succeed({ ...withoutResult(step, "failed", problem.message), badInput });
      }),
    );
    return { ...report, seconds: began === undefined ? 0 : (Date.now() - began) / 1000 };
  });

  const fibers = new Map<Step, Fiber.Fiber<void>>();
  const schedule = Effect.gen(function* () {
    for (const step of selection.needed) {
      const fiber = yield* Effect.forkScoped(
        Effect.gen(function* () {
          yield* Fiber.joinAll(parentsOf(step).map((parent) => fibers.get(parent) as Fiber.Fiber<void>));
          publish(step, yield* settle(step));
        }),
      );
      fibers.set(step, fiber);
    }
    yield* Fiber.joinAll([...fibers.values()]);
  }).pipe(Effect.scoped);

  yield* Effect.onExit(schedule, () => record.close);
  return { run, stages: record.listStages() };
}, Effect.scoped);
