/**
 * Trace once, run many times. Code that issues ops becomes one TensorFlow function, so that the device need not wait for
 * the host between two ops.
 */
import { type Graph, traceGraph, tracePasses } from "./graph.ts";
import { findLane } from "./lanes.ts";
import { loadRuntime } from "./runtime.ts";
import { differentiable, isTaping } from "./tape.ts";
import { isTracing, listAttributes, Tensor } from "./tensor.ts";

/** Gives the same arrays and objects, with something else in the place of each tensor. */
export function mapTensors(value: unknown, replace: (tensor: Tensor) => unknown): unknown {
  if (value instanceof Tensor) return replace(value);
  if (Array.isArray(value)) return value.map((part) => mapTensors(part, replace));
  if (typeof value === "function" || ArrayBuffer.isView(value) || value instanceof Map) {
    throw new TypeError("A compiled function takes and gives only tensors and constants, in arrays and objects.");
  }
  if (typeof value !== "object" || value === null) return value;
  const mapped: Record<string, unknown> = {};
  for (const [name, part] of Object.entries(value)) mapped[name] = mapTensors(part, replace);
  return mapped;
}

const XLA = listAttributes({ _XlaMustCompile: true });

function callGraph({ name, captured, outputs, xla }: Graph, inputs: readonly Tensor[]): Tensor[] {
  const ids = [...inputs, ...captured].map(({ id }) => id);
  const [runtime, lane] = [loadRuntime(), findLane()];
  const handles =
    lane === undefined
      ? runtime.execute(name, xla ? XLA : [], ids, outputs.length)
      : runtime.enqueue(lane, name, ids, outputs.length).map((id, at) => ({ ...outputs[at], id }));
  return handles.map((handle, at) => new Tensor(handle).declare(outputs[at].shape));
}

const isStale = ({ captured }: Graph): boolean => captured.some(({ references }) => references <= 0);

/** The tensors among some inputs, and a text that tells all else about them. */
function flatten(inputs: unknown): { tensors: Tensor[]; signature: string } {
  const tensors: Tensor[] = [];
  const layout = mapTensors(inputs, (tensor) => tensors.push(tensor) && `${tensor.dtype}[${tensor.declared}]`);
  return { tensors, signature: JSON.stringify(layout) };
}

function unflatten<A>(layout: A, tensors: readonly Tensor[]): A {
  let at = 0;
  return mapTensors(layout, () => tensors[at++]) as A;
}

/**
 * `work` runs once, on placeholders, and the result then runs its ops in one call. So whatever differs between calls
 * must be a tensor among the inputs: any other input is a constant, and each new value of it is traced anew. Tensors
 * that `work` takes from elsewhere, such as weights, are passed to each call, until one is released.
 *
 * An input's sizes are open, and read as -1, unless it has declared them. With `xla`, the function is compiled for each
 * new set of shapes, which takes seconds.
 */
export function compile<Inputs, Outputs>(
  work: (inputs: Inputs) => Outputs,
): (inputs: Inputs, xla?: boolean) => Outputs {
  const traces = new Map<string, { graph: Graph; layout: Outputs }>();
  return (inputs, xla = false) => {
    if (isTracing()) return work(inputs);
    const { tensors, signature } = flatten([inputs, xla]);
    let trace = traces.get(signature);
    if (!trace || isStale(trace.graph)) {
      let layout: Outputs | undefined;
      const graph = traceGraph(tensors, xla, (placeholders) => {
        layout = work(unflatten(inputs, placeholders));
        return flatten(layout).tensors;
      });
      trace = { graph, layout: layout as Outputs };
      traces.set(signature, trace);
    }
    return unflatten(trace.layout, callGraph(trace.graph, tensors));
  };
}

/**
 * The same for a part of a model whose other parts run op by op. On the tape it is one op, with a call for each pass,
 * and gives gradients to the weights that `work` uses.
 */
export function compileLayer<Inputs>(work: (inputs: Inputs) => Tensor): (inputs: Inputs) => Tensor {
  const infer = compile(work);
  const traces = new Map<string, ReturnType<typeof tracePasses>>();
  return (inputs) => {
    if (isTracing() || !isTaping()) return infer(inputs);
    const { tensors, signature } = flatten(inputs);
    let passes = traces.get(signature);
    if (!passes || isStale(passes.forward)) {
      passes = tracePasses(tensors, (placeholders) => work(unflatten(inputs, placeholders)));
      traces.set(signature, passes);
    }
    const { forward, backward, weights } = passes;
    return differentiable(weights, () => {
      const [output, ...rest] = callGraph(forward, tensors);
      const saved = [...tensors, ...rest];
      return { output, saved, backward: (gradient) => callGraph(backward, [gradient, ...saved]) };
    });
  };
}
