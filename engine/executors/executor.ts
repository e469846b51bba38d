/** Executors do tasks. The local one keeps worker processes, within the machine's cores, memory and GPUs. */
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { type Problem, WorkError } from "../../schemas/errors.ts";
import type { Outcome } from "../cache/results.ts";
import type { Resources } from "../graph/stage.ts";
import { createSlots, type Machine } from "./slots.ts";
import { fromExit, type Progress, type Task, type TaskExit } from "./task.ts";
import { type Environment, openWorkers } from "./workers.ts";

export type Needs = Omit<Resources, "memory"> & {
  readonly memory: number;
  /** Of all the task's inputs: the one hint of how long it will take. */
  readonly inputBytes: number;
  readonly priority?: number;
};

export interface Executor {
  /** Waits for room, reports a progress of 0 when it starts, and does the task. */
  execute(task: Task, needs: Needs, progress: Progress): Effect.Effect<Outcome, Problem>;
}

/** A tensor task that needs little memory gains nothing from threads, so it takes one core. */
export const isSmall = ({ memory }: Needs): boolean => memory < 400e6;

/** `tensorEnvironment` sets the tensor runtime up, and is run only when a task first needs that. */
export const openLocalExecutor = Effect.fnUntraced(function* (
  machine: Machine,
  tensorEnvironment: (threads?: number) => Effect.Effect<Environment, Problem>,
): Effect.fn.Return<Executor, never, Scope.Scope> {
  const claim = createSlots(machine);
  const workers = yield* openWorkers("Lower --jobs or the batch size.", { hasSpare: machine.cores > 1 });

  return {
    execute: Effect.fnUntraced(function* (task, needs, progress) {
      const runtime = needs.tensors ? yield* tensorEnvironment(isSmall(needs) ? 1 : undefined) : {};
      const onGpu = needs.tensors === true && machine.gpus.length > 0;
      const gpu = yield* claim({
        cores: needs.tensors && !onGpu && !isSmall(needs) ? machine.cores : 1,
        memory: needs.memory,
        gpu: onGpu,
        priority: needs.priority,
      });
      const environment = { ...runtime, CUDA_VISIBLE_DEVICES: gpu ?? "" };
      progress(0);
      const exit = yield* workers.perform({ task, environment, nodeFlags: needs.nodeFlags ?? [] }, progress);
      if (exit.kind === "died") return yield* new WorkError({ message: exit.message });
      // Only a cluster's job pauses its workers.
      return yield* fromExit(exit as TaskExit);
    }, Effect.scoped),
  };
});
