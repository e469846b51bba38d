/** What each profile changes in the default settings. */
import { join } from "node:path";
import type { Config } from "./config.ts";

type Overrides = { readonly [Name in keyof Config]?: Partial<Config[Name]> };

export const profileNames = ["sample", "laptop", "paper"] as const;
export type ProfileName = (typeof profileNames)[number];

const published = {
  fanpage: { source: "hf:ARTeLab/fanpage", language: "it" },
  ilpost: { source: "hf:ARTeLab/ilpost", language: "it" },
} as const;

export const profiles: Record<ProfileName, Overrides> = {
  sample: {
    datasets: {
      postino: { site: "postino", crawl: { render: false }, shards: 2 },
      ventaglio: { site: "ventaglio", crawl: { render: false }, shards: 2 },
      notizie: { source: join(import.meta.dirname, "../examples/sample/notizie.csv"), shards: 2 },
    },
    models: { tiny: { scratch: { vocabulary: 1000, width: 64, layers: 2, heads: 4 } } },
    train: { epochs: 20, batchSize: 8, learningRate: 3e-3, warmupSteps: 10, maxSourceTokens: 128, maxTargetTokens: 48 },
    report: { note: "These scores are a demonstration: the sample profile trains a tiny model on a few pairs." },
  },
  laptop: {
    datasets: published,
    models: { "it5-small": { source: "gsarti/it5-small" } },
    maxRows: { train: 2000, validation: 200, test: 300 },
    train: { epochs: 1, learningRate: 3e-4 },
  },
  paper: {
    datasets: { ...published, "mlsum-it": { source: "hf:ARTeLab/mlsum-it", language: "it" } },
    models: { it5: { source: "gsarti/it5-base" } },
  },
};
