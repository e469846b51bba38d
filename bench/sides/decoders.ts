/** Our side of the decoders' benchmarks. */
import * as Effect from "effect/Effect";
import { loadDecoder } from "../../models/chat/local.ts";
import { type CausalInfo, readCausalInfo } from "../../models/pretrained/causal.ts";
import { fineTuneCausal } from "../../models/training/causal.ts";
import { scratchFolder } from "../../tests/support/folders.ts";
import { watchCalls } from "./profile.ts";
import { serve, time } from "./serve.ts";

const readInfo = (folder: string) => Effect.runPromise(readCausalInfo(folder)) as Promise<CausalInfo>;

const binding = watchCalls();

await serve({
  /** The first step warms up. Nothing is saved: the run ends at its last step. */
  async train({ folder, examples, args }) {
    const train = (examples as Record<string, number[]>[]).map(({ source, target }) => ({
      source: Int32Array.from(source),
      target: Int32Array.from(target),
    }));
    const [rates, losses, stop] = [[] as number[], [] as number[], new AbortController()];
    let last = 0;
    const onProgress = ({ step, steps, loss }: Record<string, number>): void => {
      if (step > 1) rates.push((1000 * (args as { batchSize: number }).batchSize) / (performance.now() - last));
      losses.push(loss);
      if (step === 1) binding.start();
      if (step === steps) {
        binding.stop();
        stop.abort();
      }
      last = performance.now();
    };
    const session = { onProgress, checkpoints: scratchFolder(), checkpointSeconds: Infinity };
    const training = {
      output: scratchFolder(),
      train,
      validation: [],
      args,
      maxSourceTokens: 1024,
      generation: {},
      ...session,
    };
    await Effect.runPromise(fineTuneCausal(await readInfo(folder), training), stop).catch((error) => {
      if (!stop.signal.aborted) throw error;
    });
    return { rates, losses };
  },

  generate: async ({ folder, questions, options }) => {
    const info = await readInfo(folder);
    return Effect.gen(function* () {
      const ask = yield* loadDecoder(info, options);
      yield* ask([{ instruction: ["Say hello.", ""], source: "" }]);
      let texts: string[] = [];
      const work = async () => {
        texts = (await Effect.runPromise(ask(questions))).map(({ text }) => text);
      };
      binding.start();
      const rates = yield* Effect.promise(() => time((questions as unknown[]).length, 1, work));
      binding.stop();
      return { rates, texts };
    }).pipe(Effect.scoped, Effect.runPromise);
  },
});
