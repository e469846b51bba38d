/** What each profile changes in the default settings. */
import { join } from "node:path";
import type { Config, ModelConfig } from "./config.ts";
import { mlsumItalian } from "./landro/mlsum.ts";

type Overrides = { readonly [Name in keyof Config]?: Partial<Config[Name]> };

export const profileNames = ["sample", "laptop", "paper"] as const;
export type ProfileName = (typeof profileNames)[number];

const sampleFile = (name: string): string => join(import.meta.dirname, "../examples/sample", name);

function tiny(family: NonNullable<ModelConfig["scratch"]>["family"], rest: ModelConfig = {}): ModelConfig {
  return { scratch: { family, vocabulary: 1000, width: 48, layers: 1, heads: 4 }, ...rest };
}

const tinyTranslator = (pair: string): ModelConfig =>
  tiny("marian", { trainOn: sampleFile(`${pair}.tsv`), train: { epochs: 16, batchSize: 24 } });

const sample: Overrides = {
  datasets: {
    postino: { site: "postino", crawl: { render: false }, shards: 2 },
    ventaglio: { site: "ventaglio", crawl: { render: false }, shards: 2 },
    noticias: { source: sampleFile("noticias.jsonl"), language: "es", translateTo: "it", shards: 2 },
  },
  models: {
    "tiny-t5": tiny("t5"),
    "tiny-mbart": tiny("mbart"),
    "tiny-pegasus": tiny("pegasus", { trainOn: sampleFile("news.csv"), pivot: "en" }),
    "tiny-bart": tiny("bart", { trainOn: sampleFile("notizie.csv"), evaluateOnly: true }),
  },
  translators: { "es-it": tinyTranslator("es-it"), "it-en": tinyTranslator("it-en"), "en-it": tinyTranslator("en-it") },
  train: { epochs: 12, batchSize: 8, learningRate: 6e-3, warmupSteps: 10, maxSourceTokens: 96, maxTargetTokens: 48 },
  report: { note: "These scores are a demonstration: the sample profile trains tiny models on a few fictional pairs." },
};

const onHub = (name: string) => ({ [name]: { source: `hf:ARTeLab/${name}`, language: "it" } });

const laptop: Overrides = {
  datasets: { ...onHub("fanpage"), ...onHub("ilpost"), ...onHub("mlsum-it") },
  models: { "it5-small": { source: "gsarti/it5-small" } },
  maxRows: { train: 2000, validation: 200, test: 300 },
  train: { epochs: 1, learningRate: 3e-4 },
};

const authorsCheckpoints = ["it5", "mbart"].flatMap((model) =>
  ["fanpage", "ilpost", "mlsum"].map((corpus) => [
    `artelab-${model}-${corpus}`,
    { source: `ARTeLab/${model}-summarization-${corpus}`, evaluateOnly: true },
  ]),
);

const paper: Overrides = {
  datasets: {
    ...onHub("fanpage"),
    ...onHub("ilpost"),
    "mlsum-it": { source: "hf:reciTAL/mlsum:es@refs/convert/parquet", ...mlsumItalian },
  },
  models: {
    it5: { source: "gsarti/it5-base" },
    mbart: { source: "facebook/mbart-large-cc25", train: { batchSize: 1 } },
    "pegasus-xsum": { source: "google/pegasus-xsum", pivot: "en" },
    "pegasus-cnndm": { source: "google/pegasus-cnn_dailymail", pivot: "en" },
    ...Object.fromEntries(authorsCheckpoints),
  },
  baselines: { untuned: false },
};

export const profiles: Record<ProfileName, Overrides> = { sample, laptop, paper };
