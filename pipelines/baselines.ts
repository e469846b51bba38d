/** The systems that select sentences: lead-k and TextRank, and the oracles, which see the reference. */
import { step } from "../engine/pipeline.ts";
import { baseline } from "../stages/baseline/stage.ts";
import { oracle } from "../stages/oracle/stage.ts";
import type { Config } from "./config.ts";
import type { Cell, Corpus } from "./parts.ts";

export function runBaselines({ name, splits }: Corpus, { baselines }: Config): Cell[] {
  const methods = [["lead", baselines.lead] as const, ["textrank", baselines.textRank] as const];
  return methods.flatMap(([method, sentences]) => {
    if (sentences === null) return [];
    const { predictions } = step(baseline, [method, name], { rows: splits.test }, { method, sentences }).outputs;
    return { system: `${method}-${sentences}`, test: name, predictions };
  });
}

export function runOracles({ name, splits }: Corpus, { baselines, rouge }: Config): Cell[] {
  const { oracles, maxSentences, nodeBudget } = baselines;
  return [...new Set(oracles)].map((search) => {
    const settings = { search, ...rouge, ...(search === "combination" && { maxSentences, nodeBudget }) };
    const { predictions } = step(oracle, [search, name], { pairs: splits.test }, settings).outputs;
    return { system: `oracle, ${search}`, test: name, predictions };
  });
}
