/** Opens what commands work with: the store, pipeline.lock, and the tensor runtime. */
import { availableParallelism } from "node:os";
import * as Effect from "effect/Effect";
import { openStore } from "../../artifacts/store.ts";
import { chooseTensorRuntime, provideTensorRuntime, type TensorRuntime } from "../../bin/setup/tensors.js";
import { openFileHashes } from "../../engine/file-hashes.ts";
import type { Workspace } from "../../engine/ingredients.ts";
import { openPins } from "../../engine/pins.ts";
import { tensorEnvironment } from "../../models/environment.ts";
import { attempt, InputError, type Problem, toProblem } from "../../schemas/errors.ts";

/** With `write` false, neither the store nor the lock file is touched. */
export const openWorkspace = Effect.fnUntraced(function* (
  flags: { readonly store: string; readonly device: "auto" | "cpu" | "cuda" },
  options: { readonly write: boolean },
): Effect.fn.Return<Workspace & { readonly runtime: TensorRuntime }, Problem> {
  const runtime = yield* Effect.try({
    try: () => chooseTensorRuntime(flags.device),
    catch: (cause) => new InputError({ message: toProblem(cause).message }),
  });
  const store = yield* openStore(flags.store, { create: options.write });
  return {
    store,
    hashes: yield* openFileHashes(store),
    pins: yield* openPins("pipeline.lock", options),
    tensorRuntime: { libtensorflow: runtime.tensorflow, device: runtime.device },
    runtime,
  };
});

/** Sets the runtime up if need be. Its threads follow the machine and never --jobs, since they change rounding. */
export function provideTensors(
  runtime: TensorRuntime,
  threads: "one" | "all" = "all",
): Effect.Effect<Record<string, string>, Problem> {
  return attempt(async () => ({
    ...tensorEnvironment(threads === "all" ? availableParallelism() : 1),
    ...(await provideTensorRuntime(runtime)),
  }));
}
