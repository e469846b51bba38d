/** Loads the binding in the folder that SUNTO_RUNTIME names, squares a matrix, and prints what it found as JSON. */
import { createRequire } from "node:module";
import { resolve } from "node:path";

const load = createRequire(resolve(process.env.SUNTO_RUNTIME ?? "", "package.json"));
const binding = load("@tensorflow/tfjs-node-gpu/lib/napi-v8/tfjs_binding.node");

const matrix = binding.createTensor([2, 2], binding.TF_FLOAT, Float32Array.of(1, 2, 3, 4));
const type = { name: "T", type: binding.TF_ATTR_TYPE, value: binding.TF_FLOAT };
const [square] = binding.executeOp("MatMul", [type], [matrix, matrix], 1);
const values = binding.tensorDataSync(square.id).join();
if (values !== "7,10,15,22") throw new Error(`TensorFlow computed ${values} for a product that is 7,10,15,22.`);

console.log(JSON.stringify({ version: binding.TF_Version, device: binding.isUsingGpuDevice() ? "cuda" : "cpu" }));
