/**
 * Native tensors and their lifetimes. A tensor is made inside `scope` or `own`, which free all that they do not return,
 * even when the work throws. Whoever keeps one for longer calls `retain`, and later `release`.
 */
import { type Attribute, type Handle, loadRuntime } from "./runtime.ts";

/** TensorFlow's numbers for the types in use. */
export const DType = {
  float32: 1,
  int32: 3,
  uint8: 4,
  int16: 5,
  int64: 9,
  bool: 10,
  bfloat16: 14,
  float16: 19,
  resource: 20,
  uint64: 23,
} as const;

/** Takes the place of the device while a function is traced. */
export interface Tracer {
  /** Whether XLA will compile the function. */
  readonly xla: boolean;
  constant(shape: readonly number[], dtype: number, values: ArrayBufferView): Handle;
  execute(op: string, attributes: readonly Attribute[], inputs: readonly Tensor[]): Handle[];
}

let tracer: Tracer | undefined;

export const isTracing = (): boolean => tracer !== undefined;

export const isTracingForXla = (): boolean => tracer?.xla === true;

export function withTracer<A>(recorder: Tracer, inputs: readonly Handle[], work: (inputs: Tensor[]) => A): A {
  tracer = recorder;
  try {
    return work(inputs.map((handle) => new Tensor(handle)));
  } finally {
    tracer = undefined;
  }
}

export class Tensor {
  readonly id: number;
  /** In a trace, -1 stands for a size that only a call knows. `sizeOf` and `shapeOf` work either way. */
  readonly shape: readonly number[];
  readonly dtype: number;
  /** The trace that made it, in which case it has no values. */
  readonly tracer = tracer;
  references = 1;
  #declared?: readonly number[];

  constructor({ id, shape, dtype }: Handle) {
    this.id = id;
    this.shape = shape;
    this.dtype = dtype;
    scopes[scopes.length - 1].push(this);
  }

  /** The shape that a compiled function may count on, with -1 where calls differ. */
  get declared(): readonly number[] {
    return this.#declared ?? this.shape.map(() => -1);
  }

  declare(shape: readonly number[]): this {
    this.#declared = shape;
    return this;
  }
}

/** TensorFlow's name for a variable that goes when its handle does. */
const ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

/** A tensor whose values change in place. An op reads those of the moment. */
export class Variable extends Tensor {
  constructor(initial: Tensor) {
    const { shape, dtype } = initial;
    const attributes = listAttributes({ dtype, shape, shared_name: ANONYMOUS });
    super({ id: loadRuntime().execute("VarHandleOp", attributes, [], 1)[0].id, shape, dtype });
    this.assign(initial);
  }

  assign(value: Tensor): void {
    runMany("AssignVariableOp", [this, value], 0);
  }
}

/** Whether an op takes variables themselves, and not their values. */
export const takesHandles = (op: string): boolean => op.endsWith("VariableOp") || op.startsWith("Resource");

const readVariable = (x: Tensor): Tensor =>
  x instanceof Variable ? run("ReadVariableOp", [x], { dtype: x.dtype }) : x;

const scopes: Tensor[][] = [];

/** The numbers that ops have taken as inputs. An upload waits for the device, so they stay as long as the outermost scope. */
const scalars = new Map<number, Tensor>();

function findScalar(value: number): Tensor {
  if (tracer) return float(value);
  if (!scalars.has(value)) {
    const scalar = retain(float(value));
    scopes[0].push(scalar);
    scalars.set(value, scalar);
  }
  return scalars.get(value) as Tensor;
}

/** Runs `work`. The tensors in its result (alone, or in arrays and objects) are the caller's to release. */
export function own<A>(work: () => A): A {
  scopes.push([]);
  try {
    return retain(work());
  } finally {
    release(scopes.pop());
    if (scopes.length === 0) scalars.clear();
  }
}

/** Runs `work`. The tensors in its result pass to the enclosing scope. */
export function scope<A>(work: () => A): A {
  const result = own(work);
  visit(result, (tensor) => scopes[scopes.length - 1].push(tensor));
  return result;
}

export function retain<A>(value: A): A {
  visit(value, (tensor) => tensor.references++);
  return value;
}

export function release(value: unknown): void {
  const freed: number[] = [];
  visit(value, (tensor) => --tensor.references === 0 && !tensor.tracer && freed.push(tensor.id));
  if (freed.length > 0) loadRuntime().deleteTensors(freed);
}

function visit(value: unknown, action: (tensor: Tensor) => unknown): void {
  if (value instanceof Tensor) action(value);
  else if (typeof value === "object" && value !== null && !ArrayBuffer.isView(value)) {
    for (const part of value instanceof Map ? value.values() : Object.values(value)) visit(part, action);
  }
}

/** In a trace this is a constant, which every call shares. */
function create(values: ArrayBufferView, shape: readonly number[], dtype: number): Tensor {
  return new Tensor(
    tracer?.constant(shape, dtype, values) ?? { id: loadRuntime().upload(shape, dtype, values), shape, dtype },
  );
}

export const floats = (values: Float32Array, shape: readonly number[]): Tensor => create(values, shape, DType.float32);

export const bytes = (values: Uint8Array, shape: readonly number[]): Tensor => create(values, shape, DType.uint8);

export const integers = (values: ArrayLike<number>, shape: readonly number[] = [values.length]): Tensor =>
  create(values instanceof Int32Array ? values : Int32Array.from(values), shape, DType.int32);

export const integer = (value: number): Tensor => integers([value], []);

export const float = (value: number): Tensor => floats(Float32Array.of(value), []);

/** Token ids or row numbers. Those that differ between the calls of a compiled function must be a tensor. */
export type Indices = ArrayLike<number> | Tensor;

export const toIndices = (ids: Indices): Tensor => (ids instanceof Tensor ? ids : integers(ids));

/** Copies a tensor to the host. */
export function read(tensor: Tensor): Float32Array | Int32Array {
  if (tracer) throw new Error("A compiled function cannot read a tensor. Return it, and read the result.");
  return own(() => loadRuntime().tensorDataSync(readVariable(tensor).id));
}

export const countElements = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);

/** A number among an op's inputs stands for a float32 scalar. */
type Input = Tensor | number;
type Attributes = Readonly<Record<string, string | number | boolean | readonly number[]>>;

const TYPE_ATTRIBUTES = new Set(["T", "Tidx", "DstT", "dtype", "type"]);
const KINDS: Record<string, number> = { string: 0, number: 1, boolean: 3, type: 4, object: 5 };

export const listAttributes = (attributes: Attributes): Attribute[] =>
  Object.entries(attributes).map(([name, value]) => ({
    name,
    type: KINDS[TYPE_ATTRIBUTES.has(name) ? "type" : typeof value],
    value,
  }));

/** Runs the TensorFlow op of that name, which has `outputs` results. */
export function runMany(op: string, inputs: readonly Input[], outputs: number, attributes: Attributes = {}): Tensor[] {
  const list = listAttributes(attributes);
  const tensors = inputs.map((input) => (typeof input === "number" ? findScalar(input) : input));
  if (tracer) return tracer.execute(op, list, tensors).map((handle) => new Tensor(handle));
  const ids = (takesHandles(op) ? tensors : tensors.map(readVariable)).map(({ id }) => id);
  return loadRuntime()
    .execute(op, list, ids, outputs)
    .map((handle) => new Tensor(handle));
}

export const run = (op: string, inputs: readonly Input[], attributes?: Attributes): Tensor =>
  runMany(op, inputs, 1, attributes)[0];

export const cast = (x: Tensor, dtype: number): Tensor => (x.dtype === dtype ? x : run("Cast", [x], { DstT: dtype }));

/** bfloat16 and float16 as float32, and any other type as it is. */
export const widen = (x: Tensor): Tensor =>
  x.dtype === DType.bfloat16 || x.dtype === DType.float16 ? cast(x, DType.float32) : x;

/** Where one operand is float32, or a number, so is the result. */
function combine(op: string, ...operands: Input[]): Tensor {
  const isNarrow = operands.every((x) => x instanceof Tensor && x.dtype === DType.bfloat16);
  return run(op, isNarrow ? operands : operands.map((x) => (x instanceof Tensor ? widen(x) : x)));
}

export const add = (a: Input, b: Input): Tensor => combine("AddV2", a, b);
export const subtract = (a: Input, b: Input): Tensor => combine("Sub", a, b);
export const multiply = (a: Input, b: Input): Tensor => combine("Mul", a, b);
export const reshape = (x: Tensor, shape: Shape): Tensor => run("Reshape", [x, toShape(shape)]);
export const zeros = (shape: Shape): Tensor => run("Fill", [toShape(shape), 0]);
export const gather = (x: Tensor, rows: Tensor): Tensor => run("GatherV2", [x, rows, integer(0)]);
export const sum = (x: Tensor, axis: number): Tensor => run("Sum", [widen(x), integer(axis)]);
export const sumRows = (x: Tensor): Tensor => run("Sum", [widen(x), integer(-1)], { keep_dims: true });

/** A number where it is known, and otherwise an int32 scalar. */
export type Size = number | Tensor;
export type Shape = readonly Size[] | Tensor;

export const toScalar = (size: Size): Tensor => (typeof size === "number" ? integer(size) : size);

export const shapeOf = (x: Tensor): Tensor => (x.shape.includes(-1) ? run("Shape", [x]) : integers(x.shape));

export function sizeOf(x: Tensor, axis: number): Size {
  if (x.shape[axis] >= 0) return x.shape[axis];
  return run("StridedSlice", [shapeOf(x), ...[axis, axis + 1, 1].map((at) => integers([at]))], { shrink_axis_mask: 1 });
}

export function toShape(shape: Shape): Tensor {
  if (shape instanceof Tensor) return shape;
  return shape.every((size) => typeof size === "number") ? integers(shape) : stack(shape.map(toScalar));
}

/** Joins tensors of one shape along a new first axis. */
export const stack = (parts: readonly Tensor[]): Tensor => run("Pack", parts, { N: parts.length, T: parts[0].dtype });

export const concatenate = (parts: readonly Tensor[], axis: number): Tensor =>
  run("ConcatV2", [...parts, integer(axis)], { N: parts.length, T: parts[0].dtype, Tidx: DType.int32 });

/** Copies several tensors of one type to the host in one read, since each read waits for the device. */
export function readTogether(tensors: readonly Tensor[]): (Float32Array | Int32Array)[] {
  const all = own(() =>
    read(
      concatenate(
        tensors.map((tensor) => reshape(tensor, [-1])),
        0,
      ),
    ),
  );
  let end = 0;
  return tensors.map(({ shape }) => {
    end += countElements(shape);
    return all.subarray(end - countElements(shape), end);
  });
}

/** The matrix product over the last two axes. `form` says which operands count as transposed (T); none is copied. */
export function matmul(a: Tensor, b: Tensor, form: "NN" | "NT" | "TN" = "NN"): Tensor {
  const [first, second] = [form[0] === "T", form[1] === "T"];
  return a.shape.length === 2
    ? run("MatMul", [a, b], { transpose_a: first, transpose_b: second })
    : run("BatchMatMulV2", [a, b], { adj_x: first, adj_y: second });
}
