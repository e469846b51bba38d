/** What a stored result is, to the commands that have only the store to go by. */
import type { Artifact } from "../../artifacts/store.ts";
import type { Result } from "../../engine/cache/results.ts";

export const isModel = ({ files }: Artifact): boolean => files.some(({ name }) => name.endsWith(".safetensors"));

/** ROUGE's stage is known by its name, and any other metric's by its outputs: the means, and each pair's values. */
export const isMetric = (stage: string, outputs: object): boolean =>
  stage === "evaluate" || /^means,pairs(,sentences)?$/.test(Object.keys(outputs).sort().join());

export const hasScores = ({ ingredients, outputs }: Result): boolean =>
  isMetric(ingredients.stage, outputs) && "pairs" in outputs;

/** What `diff` reads of a run, which therefore outlives `gc`. */
export const isRecorded = (result: Result): boolean =>
  hasScores(result) || (result.ingredients.stage === "audit" && "leaks" in result.outputs);
