/** Opens what commands work with: the store, pipeline.lock, and the tensor runtime. */
import { availableParallelism } from "node:os";
import * as Effect from "effect/Effect";
import { openStore } from "../../artifacts/store.ts";
import {
  chooseRemoteCudaRuntime,
  chooseTensorRuntime,
  provideTensorRuntime,
  type TensorRuntime,
} from "../../bin/setup/tensors.js";
import { openFileHashes } from "../../engine/cache/file-hashes.ts";
import type { Workspace } from "../../engine/cache/ingredients.ts";
import { openPins } from "../../engine/cache/pins.ts";
import { tokenVariables } from "../../engine/executors/slurm/commands.ts";
import { tensorEnvironment } from "../../models/tensor/runtime.ts";
import { attempt, InputError, type Problem, toProblem } from "../../schemas/errors.ts";
import type { SlurmSettings } from "../../schemas/slurm.ts";
import releases from "../../stages/releases.json" with { type: "json" };

/** With `write` false, neither the store nor the lock file is touched. */
export const openWorkspace = Effect.fnUntraced(function* (
  flags: { readonly store: string; readonly device: "auto" | "cpu" | "cuda"; readonly executor?: string },
  options: { readonly write: boolean; readonly slurm?: SlurmSettings },
): Effect.fn.Return<Workspace & { readonly runtime: TensorRuntime }, Problem> {
  // The cards of a cluster's submitting host say nothing of its nodes'.
  const onCards = flags.device === "cuda" || (flags.device === "auto" && Boolean(options.slurm?.gpu));
  const chooseRemote = (): TensorRuntime => (onCards ? chooseRemoteCudaRuntime() : chooseTensorRuntime("cpu"));
  const runtime = yield* Effect.try({
    try: () => (flags.executor === "slurm" ? chooseRemote() : chooseTensorRuntime(flags.device)),
    catch: (cause) => new InputError({ message: toProblem(cause).message }),
  });
  const store = yield* openStore(flags.store, options);
  return {
    store,
    hashes: yield* openFileHashes(store),
    pins: yield* openPins("pipeline.lock", options),
    tensorRuntime: { libtensorflow: runtime.tensorflow, device: runtime.device },
    releases,
    withheld: flags.executor === "slurm" ? tokenVariables : undefined,
    runtime,
  };
});

/** Sets the runtime up if need be. Its threads follow the machine and never --jobs, since they change rounding. */
export function provideTensors(
  runtime: TensorRuntime,
  threads = availableParallelism(),
): Effect.Effect<Record<string, string>, Problem> {
  return attempt(async () => ({
    ...tensorEnvironment(threads),
    ...(await provideTensorRuntime(runtime)),
  }));
}
