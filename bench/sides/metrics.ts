/** Our side of the metrics' benchmarks. */
import * as Effect from "effect/Effect";
import { type Inference, loadEntailer, type Verdict } from "../../models/encoders/entailment.ts";
import { checkSummaries } from "../../stages/metrics/faithfulness.ts";
import { scoreChrf } from "../../text/chrf.ts";
import { serve, time } from "./serve.ts";

await serve({
  async chrf({ pairs, wordOrder, repeats }: { pairs: string[][]; wordOrder: number; repeats: number }) {
    const summaries = pairs.map(([prediction, reference]) => ({ prediction, references: [reference] }));
    const score = (count: number): number => scoreChrf(summaries.slice(0, count), { beta: 2, wordOrder }).corpus;
    return { rates: await time(pairs.length, repeats, () => score(pairs.length)), first: score(1000) };
  },

  check: ({ folder, summaries }: { folder: string; summaries: Parameters<typeof checkSummaries>[1] }) =>
    loadEntailer(folder).pipe(
      Effect.flatMap((entailer) => checkSummaries(entailer, summaries)),
      Effect.map((checks) => ({ checks })),
      Effect.scoped,
      Effect.runPromise,
    ),

  faithfulness: (input: { folder: string; summaries: Parameters<typeof checkSummaries>[1]; repeats: number }) =>
    Effect.gen(function* () {
      const entailer = yield* loadEntailer(input.folder);
      const last = { asked: [] as readonly Inference[], answers: [] as Verdict[] };
      const entail: typeof entailer.entail = (asked) =>
        Effect.map(entailer.entail(asked), (answers) => Object.assign(last, { asked, answers }).answers);
      const run = () => Effect.runPromise(checkSummaries({ ...entailer, entail }, input.summaries));
      return { rates: yield* Effect.promise(() => time(input.summaries.length, input.repeats, run)), ...last };
    }).pipe(Effect.scoped, Effect.runPromise),
});
