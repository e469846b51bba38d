/**
 * Loads the native binding of tfjs-node-gpu, as bin/runtime/binding.cc extends it, on first use. It runs any TensorFlow
 * op by name, so the package's JavaScript, with its start-up time and its tape, is never loaded.
 */
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { WorkError } from "../../schemas/errors.ts";

export interface Handle {
  readonly id: number;
  readonly shape: readonly number[];
  readonly dtype: number;
}

export interface Attribute {
  readonly name: string;
  readonly type: number;
  readonly value: unknown;
}

interface Binding {
  readonly TF_Version: string;
  upload(shape: readonly number[], dtype: number, values: ArrayBufferView): number;
  deleteTensors(ids: readonly number[]): void;
  tensorDataSync(id: number): Float32Array | Int32Array;
  /** Runs an op or a function. */
  execute(op: string, attributes: readonly Attribute[], inputs: readonly number[], outputs: number): Handle[];
  addConstant(shape: readonly number[], dtype: number, values: ArrayBufferView): Handle[];
  addNode(op: string, attributes: readonly Attribute[], inputs: readonly number[], shape?: readonly number[]): Handle[];
  defineFunction(name: string, inputs: readonly number[], outputs: readonly number[]): void;
  clearGraph(): void;
  openLane(threads: number): number;
  /** Queues a function's call, and gives the ids that its results will have. */
  enqueue(lane: number, name: string, inputs: readonly number[], outputs: number): number[];
  awaitLanes(): void;
  isUsingGpuDevice(): boolean;
  getNumOfTensors(): number;
}

const BINDING = "@tensorflow/tfjs-node-gpu/lib/napi-v8/tfjs_binding.node";
const REMEDY = "Run `pipeline doctor` to see what is missing.";

let binding: Binding | undefined;

export function loadRuntime(): Binding {
  if (binding) return binding;
  const folder = process.env.SUNTO_RUNTIME;
  if (!folder) throw new WorkError({ message: `SUNTO_RUNTIME does not name the tensor runtime's folder. ${REMEDY}` });
  try {
    const native = createRequire(resolve(folder, "package.json"))(BINDING);
    if (process.env.SUNTO_DEVICE === "cuda" && !native.isUsingGpuDevice())
      throw new Error("CUDA does not start on this machine");
    // The native members are read-only, and a copy lets a profiler wrap them.
    binding = Object.fromEntries(Object.getOwnPropertyNames(native).map((name) => [name, native[name]])) as Binding;
    return binding;
  } catch (cause) {
    const reason = (cause as Error).message.split("\n")[0];
    throw new WorkError({ message: `TensorFlow does not load from ${folder}: ${reason}. ${REMEDY}` });
  }
}

/** The variables that fix how many threads tensors use. TensorFlow reads them once, as it starts. */
export function tensorEnvironment(threads: number): Record<string, string> {
  // Ops run one at a time.
  return { TF_NUM_INTRAOP_THREADS: String(threads), TF_NUM_INTEROP_THREADS: "1", OMP_NUM_THREADS: String(threads) };
}
