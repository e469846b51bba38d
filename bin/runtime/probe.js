/** Loads the tensor runtime that SUNTO_RUNTIME names, multiplies two matrices, and prints what it found as JSON. */
import { createRequire } from "node:module";
import { join } from "node:path";
import util from "node:util";

// tfjs still calls this, which Node 23 removed.
Object.assign(util, { isNullOrUndefined: (/** @type {unknown} */ value) => value === null || value === undefined });

const tf = createRequire(join(process.env.SUNTO_RUNTIME ?? "", "package.json"))("@tensorflow/tfjs-node-gpu");
const matrix = tf.tensor2d([1, 2, 3, 4], [2, 2]);
const product = tf.matMul(matrix, matrix).dataSync().join();
if (product !== "7,10,15,22") throw new Error(`TensorFlow computed ${product} for a product that is 7,10,15,22.`);

const backend = tf.backend();
console.log(JSON.stringify({ version: backend.binding.TF_Version, device: backend.isUsingGpuDevice ? "cuda" : "cpu" }));
