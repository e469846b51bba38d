/** Our side of the ROUGE benchmark: all four metrics of every pair. */
import { createScorer } from "../../text/rouge.ts";
import { serve, time } from "./serve.ts";

await serve({
  async rouge({ pairs, stem, repeats }: { pairs: string[][]; stem: boolean; repeats: number }) {
    let scores: number[] = [];
    const rates = await time(pairs.length, repeats, () => {
      const { score } = createScorer({ dialect: "rouge-score", stem, language: "en" });
      scores = pairs.map(([prediction, reference]) => score(prediction, [reference]).rouge1.f);
    });
    return { rates, first: scores.slice(0, 1000).reduce((sum, score) => sum + score) };
  },
});
