/** The last step of every built-in pipeline. */
import { type Pipeline, step } from "../engine/pipeline.ts";
import { splitNames } from "../schemas/pair.ts";
import { report } from "../stages/report/stage.ts";
import type { Config } from "./config.ts";
import type { Corpus, Entry } from "./parts.ts";

export function reportOn(config: Config, corpora: readonly Corpus[], entries: readonly Entry[] = []): Pipeline {
  const byCorpus = <T>(pick: (corpus: Corpus) => T) => Object.fromEntries(corpora.map((c) => [c.name, pick(c)]));
  const inputs = {
    summaries: byCorpus(({ figures }) => figures.summary),
    topics: byCorpus(({ figures }) => figures.topics),
    drops: byCorpus(({ figures }) => figures.drops),
    scores: Object.fromEntries(entries.map(({ dataset, system, scores }) => [`${dataset}/${system}`, scores])),
    histories: Object.fromEntries(entries.flatMap(({ system, history }) => (history ? [[system, history]] : []))),
  };
  const caps = splitNames.flatMap((name) => (config.maxRows[name] ? `${config.maxRows[name]} ${name}` : []));
  const capped = entries.length > 0 && caps.length > 0 && `Systems use at most ${caps.join(", ")} pairs of a dataset.`;
  const written = step(report, [], inputs, {
    title: config.report.title,
    notes: [config.report.note, capped].filter((note) => typeof note === "string"),
    datasets: corpora.map(({ name }) => name),
    systems: [...new Set(entries.map(({ system }) => system))],
  });
  return { steps: [written], report: written.outputs.report };
}
