/** A filter of your own among the built-in stages: `pipeline run examples/custom-filter.ts`. */
import { fileURLToPath } from "node:url";
import {
  type Config,
  dataSource,
  defineRowStage,
  Pair,
  type Pipeline,
  Rejected,
  Schema,
  stages,
  step,
  table,
} from "sunto";

const brevity = defineRowStage({
  name: "brevity",
  module: import.meta.url,
  input: table(Pair),
  outputs: { kept: table(Pair), rejected: table(Rejected) },
  settings: Schema.Struct({ maxWords: Schema.Int }),
  map(pair, { settings }) {
    const words = pair.target.split(/\s+/).length;
    if (words <= settings.maxWords) return { kept: pair };
    return { rejected: { ...pair, reason: "long summary", detail: `${words} words` } };
  },
});

export default function pipeline(config: Config): Pipeline {
  const data = dataSource("news", { source: fileURLToPath(new URL("sample/notizie.csv", import.meta.url)) });
  const { pairs } = step(stages.ingest, ["news"], { data }, { clean: true }).outputs;
  const { kept } = step(brevity, ["news"], { rows: pairs }, { maxWords: 12 }).outputs;
  const lead = step(stages.baseline, ["news"], { rows: kept }, { method: "lead", sentences: 1 }).outputs;
  return {
    steps: [step(stages.evaluate, ["news"], lead, { ...config.rouge, seed: config.seed, splitSentences: true })],
  };
}
