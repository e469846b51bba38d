/** MLSum-It, as Landro et al. made it: 40,000 Spanish pairs, translated, and split anew. */
import * as Record from "effect/Record";
import type { Config, DatasetConfig } from "../config.ts";

export const mlsumItalian = {
  language: "es",
  translateTo: "it",
  sample: 40_000,
  split: { keepPublished: false },
} as const satisfies DatasetConfig;

/** So that `--data mlsum-es=FOLDER` is enough: a dataset whose name or source says Spanish MLSum becomes MLSum-It. */
export function withMlsumItalian(config: Config): Config {
  const datasets = Record.map(config.datasets, (dataset, name) =>
    /mlsum[-_:/]es(?![a-z])/i.test(`${name} ${dataset.source}`)
      ? { ...mlsumItalian, ...dataset, split: { ...mlsumItalian.split, ...dataset.split } }
      : dataset,
  );
  return { ...config, datasets };
}
