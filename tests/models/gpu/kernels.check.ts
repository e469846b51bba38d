/** TensorFlow's CUDA build, without a card: it passes the model tests on the CPU, and has a GPU kernel for each of our ops. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import * as wire from "@bufbuild/protobuf/wire";
import { locatePart } from "../../../bin/setup/cache.js";
import { cudaBuild } from "../../../bin/setup/libtensorflow.js";
import { chooseRemoteCudaRuntime, provideTensorRuntime } from "../../../bin/setup/tensors.js";
import { functions } from "../../../models/tensor/graph.ts";
import { loadRuntime } from "../../../models/tensor/runtime.ts";
import { DType } from "../../../models/tensor/tensor.ts";
import { readMessage as readWithWire } from "../../../models/tokenizers/sentencepiece.ts";
import { needsPython, python } from "../../support/python.ts";
import { recordLanguageModels, recordModels } from "./recording.ts";

const dumpRegistries = `
import ctypes, json, sys
folder = json.load(sys.stdin)
ctypes.CDLL(f"{folder}/libtensorflow_framework.so.2", ctypes.RTLD_GLOBAL)
tf = ctypes.CDLL(f"{folder}/libtensorflow_cc.so.2", ctypes.RTLD_GLOBAL)
tf._ZN10tensorflow13XlaOpRegistry26RegisterCompilationKernelsEv()  # XLA registers its lowerings on first use.
tf.TF_NewStatus.restype = ctypes.c_void_p
tf.TF_GetAllRegisteredKernels.restype = tf.TF_GetAllOpList.restype = ctypes.POINTER(ctypes.c_size_t)
buffers = [tf.TF_GetAllOpList(), tf.TF_GetAllRegisteredKernels(ctypes.c_void_p(tf.TF_NewStatus()))]
print(json.dumps([ctypes.string_at(buffer[0], buffer[1]).hex() for buffer in buffers]))`;

const readMessage = (bytes) => readWithWire(wire, bytes);

/** Field numbers are those of op_def.proto and kernel_def.proto. */
async function readRegistries() {
  const [folder] = (await cudaBuild.provide()).searchPaths;
  const [ops, kernels] = python(dumpRegistries, folder).map((hex) =>
    readMessage(Buffer.from(hex, "hex"))[1].map(readMessage),
  );
  const readArguments = (list = []) =>
    list.map(readMessage).map((each) => ({ name: `${each[1]}`, type: each[4]?.toString(), repeated: each[5] }));
  const readKernel = (kernel) => ({
    op: `${kernel[1]}`,
    types: (kernel[3] ?? [])
      .map(readMessage)
      .map((each) => [`${each[1]}`, [...(readMessage(readMessage(each[2][0])[1][0])[6]?.[0] ?? [])]]),
    hosted: (kernel[4] ?? []).map(String),
  });
  const listKernels = (device) =>
    Map.groupBy(kernels.filter((kernel) => device.test(kernel[2]) && !kernel[5]).map(readKernel), ({ op }) => op);
  return {
    signatures: new Map(ops.map((op) => [`${op[1]}`, { inputs: readArguments(op[2]), outputs: readArguments(op[3]) }])),
    kernels: listKernels(/^(GPU|DEFAULT)$/),
    lowerings: listKernels(/^XLA_GPU_JIT$/),
  };
}

test("every op of every model's steps has a GPU kernel for its types", needsPython, async (t) => {
  const { signatures, kernels } = await readRegistries();
  const { training, decoding } = await recordModels();
  const names = Object.fromEntries(Object.entries(DType).map(([name, number]) => [number, name]));
  const placed = new Map();
  const place = (call) => {
    const [signature, types] = [signatures.get(call.op), {}];
    for (const side of ["inputs", "outputs"]) {
      const extra = call[side].length - signature[side].length;
      const spread = signature[side].flatMap((argument) => new Array(argument.repeated ? 1 + extra : 1).fill(argument));
      for (const [at, { type }] of spread.entries()) if (type) types[type] = call[side][at];
    }
    const kernel = kernels
      .get(call.op)
      ?.find((each) =>
        each.types.every(([name, allowed]) => types[name] === undefined || allowed.includes(types[name])),
      );
    const onHost =
      !kernel ||
      (signature.outputs.length > 0 &&
        signature.outputs.every(({ name, type }) => type && kernel.hosted.includes(name)));
    // A graph's sizes and ids are int32, which TensorFlow's GPU kernels keep on the host by design.
    const isBookkeeping =
      kernel !== undefined &&
      call.outputs.every((type) => type === DType.int32) &&
      (call.op === "Shape" || call.inputs.every((type) => type === DType.int32));
    return [`${call.op}(${Object.values(types).map((type) => names[type] ?? type)})`, !onHost || isBookkeeping];
  };
  for (const call of [...Object.values(training), ...Object.values(decoding)].flatMap(({ ops }) => ops))
    placed.set(...place(call));
  for (const call of await recordLanguageModels()) placed.set(...place(call));
  t.diagnostic(`${placed.size} pairs of op and types`);
  assert.deepEqual(
    [...placed].flatMap(([name, onGpu]) => (onGpu ? [] : name)),
    [],
  );
  assert.equal(place({ op: "MatMul", inputs: [DType.int64, DType.int64], outputs: [DType.int64] })[1], false);
});

test("every op of a step that XLA compiles has a lowering for a GPU", needsPython, async (t) => {
  const { lowerings } = await readRegistries();
  const [ops, { execute }] = [new Set(), loadRuntime()];
  // Tracing tells the ops, so the compilation is refused, and graph functions take over.
  t.mock.method(loadRuntime(), "execute", (op, attributes, ...rest) => {
    if (attributes[0]?.name !== "_XlaMustCompile") return execute(op, attributes, ...rest);
    for (const node of functions.get(op)) if (node.op !== "Placeholder") ops.add(node.op);
    return execute("NoCompiler", attributes, ...rest);
  });
  process.env.SUNTO_XLA = "1";
  t.after(() => delete process.env.SUNTO_XLA);
  await recordModels();
  t.diagnostic(`${ops.size} ops`);
  assert.ok(ops.has("StatelessRandomUniformFullIntV2") && !lowerings.has("BlockLSTMV2"));
  assert.deepEqual(
    [...ops].filter((op) => !lowerings.has(op)),
    [],
  );
});

test("the binding builds against it, and passes the model tests on the CPU", needsPython, async (t) => {
  const folder = locatePart("tensors-cuda-check", chooseRemoteCudaRuntime().folder);
  const variables = await provideTensorRuntime({ device: "cpu", gpus: [], tensorflow: cudaBuild.name, folder });
  const files = ["compile", "parity", "families", "training", "rewriting/equations", "rewriting/bert"].map((name) =>
    join(import.meta.dirname, "..", `${name}.test.ts`),
  );
  const env = { ...process.env, ...variables, NODE_TEST_CONTEXT: undefined };
  const output = execFileSync(process.execPath, ["--test", "--test-reporter=tap", ...files], { env, encoding: "utf8" });
  assert.match(output, /^# pass [1-9]\d+\n# fail 0\n# cancelled 0\n# skipped 0/m);
  t.diagnostic(output.match(/^# pass.*/m)[0]);
});
