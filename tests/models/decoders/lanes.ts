/** Prints a loss, an adapter's gradients and a batch's logits, and how many calls went to lanes. Threads are set per process. */
import { readCausalInfo } from "../../../models/pretrained/causal.ts";
import { loadCausalWeights } from "../../../models/pretrained/weights.ts";
import { loadRuntime } from "../../../models/tensor/runtime.ts";
import { own, read } from "../../../models/tensor/tensor.ts";
import { compileCausalLoss } from "../../../models/training/causal-gradients.ts";
import { startLora } from "../../../models/training/lora.ts";
import { ARGUMENTS, run } from "../support.ts";
import { decodeLogits } from "./support.ts";

const [folder, runtime, values] = [process.argv[2], loadRuntime(), []];
const [{ enqueue }, calls] = [runtime, [0, 0]];
runtime.enqueue = (lane, ...call) => {
  calls[lane]++;
  return enqueue(lane, ...call);
};

const draw = (length, step) => Int32Array.from({ length }, (_, at) => 10 + ((at * step) % 97));
const examples = [300, 340, 290, 320, 310].map((length, at) => ({
  source: draw(length, at + 1),
  target: draw(8, at + 2),
}));
const info = await run(readCausalInfo(folder));
const weights = loadCausalWeights(info, true);
const lora = startLora(info, weights, { ...ARGUMENTS, lora: { rank: 4 } });
const loss = compileCausalLoss({ ...info, weights, lora }, { attentionDropout: 0.1, loraDropout: 0.1 });
own(() => {
  const gradients = new Map();
  values.push([...read(loss.addGradients([examples], [7], 0.01, gradients))]);
  for (const gradient of gradients.values()) values.push([...read(gradient)]);
});
const inTraining = [...calls];
values.push([...(await decodeLogits(folder, examples))]);
console.log(JSON.stringify({ values, inTraining, calls }));
