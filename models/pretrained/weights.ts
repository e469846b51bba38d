/** Brings a checkpoint's weights onto the device as float32, checked against its config. */

import { InputError } from "../../schemas/errors.ts";
import type { Architecture, EncoderArchitecture } from "../families/architecture.ts";
import type { Lora } from "../nn/lora.ts";
import { transposeWeight } from "../nn/transposed.ts";
import {
  add,
  bytes,
  cast,
  countElements,
  DType,
  floats,
  matmul,
  multiply,
  own,
  read,
  release,
  run,
  scope,
  type Tensor,
} from "../tensor/tensor.ts";
import { hasAdapter, openAdapter } from "./adapter.ts";
import type { CausalInfo } from "./causal.ts";
import type { ModelInfo } from "./config.ts";
import { openWeights } from "./containers/files.ts";
import { type StoredTensor, writeSafetensors } from "./containers/safetensors.ts";

/** By name. A tied head has no entry. The optimiser replaces the values at each step. */
export type Weights = Record<string, Tensor>;

export interface Network {
  readonly architecture: EncoderArchitecture;
  readonly weights: Weights;
  /** Linear layers from `transposeWeight`, which take the place of those in `weights` and have no gradient. */
  readonly transposed?: Weights;
  /** An adapter in training. */
  readonly lora?: Lora;
}

export interface Model extends Network {
  readonly architecture: Architecture;
  readonly startToken: number;
}

const FORMATS: Record<string, { type: number; size: number } | undefined> = {
  F32: { type: DType.float32, size: 4 },
  F16: { type: DType.float16, size: 2 },
  BF16: { type: DType.bfloat16, size: 2 },
};

/** The caller releases `weights`. */
export function loadModel(info: ModelInfo): Model {
  const { folder, architecture, generation } = info;
  const stored = openMerged(info);
  const find = (name: string): StoredTensor | undefined =>
    stored.get(name) ?? stored.get(name.replace(architecture.namePrefix, ""));
  const embedding = [architecture.embedding, ...architecture.embeddingAliases].map(find).find(Boolean);
  const head = find(architecture.head);
  const tied = !head || Buffer.compare(head.read(), (embedding ?? head).read()) === 0;

  const shapes = [...architecture.shapes].filter(([name]) => !(tied && name === architecture.head));
  const lookUp = (name: string) => (name === architecture.embedding ? embedding : find(name));
  const weights = loadWeights(folder, shapes, lookUp, architecture.fixed);
  return { architecture, startToken: generation.startToken, weights };
}

/** A decoder's, each with its shape declared. With `frozen`, a matrix that is stored in 16 bits stays so. The caller releases them. */
export function loadCausalWeights(info: CausalInfo, frozen: boolean): Weights {
  const { folder, architecture } = info;
  const { embedding, head, usuallyTied } = architecture;
  const stored = openMerged(info);
  const find = (name: string): StoredTensor | undefined => stored.get(name) ?? stored.get(name.replace(/^model\./, ""));
  const [table, top] = [find(embedding), find(head)];
  const tied = usuallyTied && (!top || Buffer.compare(top.read(), (table ?? top).read()) === 0);
  const shapes = [...architecture.shapes].filter(([name]) => !(tied && name === head));
  const weights = loadWeights(folder, shapes, find, undefined, frozen);
  for (const weight of Object.values(weights)) weight.declare(weight.shape);
  return weights;
}

type Checkpoint = Pick<ModelInfo, "folder" | "weightFiles"> & {
  readonly architecture: Pick<Architecture, "embedding" | "head">;
};

/** A folder's weights, with its adapter, if it has one, added to each as that is read. */
function openMerged({ folder, architecture, weightFiles }: Checkpoint): Map<string, StoredTensor> {
  const stored = openWeights(weightFiles);
  for (const [module, { a, b, scale, base }] of hasAdapter(folder) ? openAdapter(folder) : []) {
    const name =
      [module, module.replace(/^model\./, "")].map((each) => `${each}.weight`).find((each) => stored.has(each)) ??
      `${module}.weight`;
    const weight =
      base ?? stored.get(name) ?? (name === architecture.head ? stored.get(architecture.embedding) : undefined);
    if (!weight || String(weight.shape) !== String([b.shape[0], a.shape[1]])) {
      throw new InputError({
        message: `The adapter in ${folder} does not fit its base model at ${module}. Check its base_model_name_or_path.`,
      });
    }
    const merge = (): ArrayBufferView =>
      read(add(loadTensor(weight), matmul(multiply(loadTensor(b), scale), loadTensor(a))));
    stored.set(name, { dtype: "F32", shape: weight.shape, read: () => new Uint8Array(own(merge).buffer) });
  }
  return stored;
}

/** Writes those weights as float32, one at a time. */
export function saveMerged(checkpoint: Checkpoint, path: string): void {
  const sources = [...openMerged(checkpoint)].map(
    ([name, tensor]) => [name, { shape: tensor.shape, read: () => own(() => read(loadTensor(tensor))) }] as const,
  );
  writeSafetensors(path, new Map(sources));
}

/** The same as `loadModel`, for generation only. */
export function loadGenerator(info: ModelInfo): Model {
  const model = loadModel(info);
  const { architecture, weights } = model;
  const layers = architecture.decoder.blocks.flatMap(({ self, cross, feedForward: { up, gated, down } }) => [
    self.query,
    self.key,
    self.value,
    self.output,
    cross?.query,
    cross?.output,
    up,
    gated,
    down,
  ]);
  const transposed: Weights = {};
  for (const name of layers.flatMap((layer) => layer?.weight ?? [])) {
    Object.assign(transposed, transposeWeight(name, weights[name]));
    release(weights[name]);
    delete weights[name];
  }
  Object.assign(
    transposed,
    transposeWeight(architecture.head, weights[architecture.head] ?? weights[architecture.embedding]),
  );
  release(weights[architecture.head]);
  delete weights[architecture.head];
  return { ...model, transposed };
}

/** The caller releases them. `defaults` has the values of those that a checkpoint may lack. */
export function loadWeights(
  folder: string,
  shapes: Iterable<readonly [string, readonly number[]]>,
  find: (name: string) => StoredTensor | undefined,
  defaults?: Architecture["fixed"],
  keepsNarrow = false,
): Weights {
  const refuse = (fault: string): InputError =>
    new InputError({ message: `The weights in ${folder} ${fault}. Download or save the model again.` });
  return own(() => {
    const loaded: Weights = {};
    for (const [name, shape] of shapes) {
      const [tensor, fallback] = [find(name), defaults?.get(name)];
      if (!tensor && fallback) {
        loaded[name] = floats(fallback(), shape);
        continue;
      }
      if (!tensor) throw refuse(`lack ${name}, which config.json calls for`);
      if (String(tensor.shape) !== String(shape)) {
        throw refuse(`give ${name} the shape [${tensor.shape}], where config.json calls for [${shape}]`);
      }
      const load = keepsNarrow && shape.length > 1 ? loadAsStored : loadTensor;
      loaded[name] = load(tensor, (fault) => refuse(`keep ${name} ${fault}`));
    }
    return loaded;
  });
}

export function loadTensor(stored: StoredTensor, refuse: (fault: string) => Error = Error): Tensor {
  return scope(() => cast(loadAsStored(stored, refuse), DType.float32));
}

function loadAsStored({ dtype, shape, read }: StoredTensor, refuse: (fault: string) => Error): Tensor {
  const format = FORMATS[dtype];
  if (!format) throw refuse(`as ${dtype}, and only ${Object.keys(FORMATS).join(", ")} can be read`);
  const data = read();
  if (data.length !== countElements(shape) * format.size) throw refuse("in a number of bytes that its shape denies");
  return scope(() => run("Bitcast", [bytes(data, [...shape, format.size])], { type: format.type }));
}
