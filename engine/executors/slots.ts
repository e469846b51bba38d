/** Shares out a machine's cores, memory and GPUs. A claim waits until it fits; smaller ones may pass it meanwhile. */
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";

export interface Machine {
  readonly cores: number;
  readonly memory: number;
  readonly gpus: readonly string[];
}

export interface Claim {
  readonly cores: number;
  readonly memory: number;
  readonly gpu: boolean;
  /** Of the claims that fit, the highest goes first, and then the oldest. */
  readonly priority?: number;
}

/** Gives a function that holds a claim for a scope, and names its GPU. A claim beyond the machine runs alone. */
export function createSlots(machine: Machine): (claim: Claim) => Effect.Effect<string | undefined, never, Scope.Scope> {
  const free = { cores: machine.cores, memory: machine.memory, gpus: [...machine.gpus] };
  const waiting = new Map<() => void, number>();
  const offer = (): void => {
    for (const [tryTaking] of [...waiting].sort(([, a], [, b]) => b - a)) tryTaking();
  };

  return Effect.fnUntraced(function* (claim: Claim) {
    const cores = Math.min(claim.cores, machine.cores);
    const memory = Math.min(Math.ceil(claim.memory), machine.memory);
    const { promise: granted, resolve } = Promise.withResolvers<string | undefined>();
    let gpu: string | undefined;
    const tryTaking = (): void => {
      if (cores > free.cores || memory > free.memory || (claim.gpu && free.gpus.length === 0)) return;
      waiting.delete(tryTaking);
      free.cores -= cores;
      free.memory -= memory;
      gpu = claim.gpu ? free.gpus.pop() : undefined;
      resolve(gpu);
    };
    const giveBack = (): void => {
      if (waiting.delete(tryTaking)) return;
      free.cores += cores;
      free.memory += memory;
      if (gpu !== undefined) free.gpus.push(gpu);
      offer();
    };
    yield* Effect.acquireRelease(
      Effect.sync(() => waiting.set(tryTaking, claim.priority ?? 0)),
      () => Effect.sync(giveBack),
    );
    tryTaking();
    return yield* Effect.promise(() => granted);
  });
}
