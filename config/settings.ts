/** Every setting, with its type, default and meaning. The larger groups have files of their own beside this one. */
import * as Schema from "effect/Schema";
import { Count, Share } from "../schemas/numbers.ts";
import { dialects } from "../schemas/rouge.ts";
import { OutsideSettings } from "../stages/systems/outside.ts";
import { defaultNodeBudget } from "../text/oracles.ts";
import { Crawl, Sites } from "./crawling.ts";
import { Dataset, Filter, MaxRows, Split, Translate } from "./datasets.ts";
import { group, optional, Path, readDefaults, required, setting, unsweepable } from "./declaration.ts";
import { BertScore, Chrf, Faithfulness, Judge, Metrics } from "./metrics.ts";
import { Generate, Model, type ModelConfig, Train, Translator } from "./models.ts";
import { Rewriting } from "./rewriting.ts";
import { Slurm } from "./slurm.ts";

export type { DatasetConfig } from "./datasets.ts";
export type { ModelConfig };

const { Boolean: Switch, String: Text, Literals, NullOr } = Schema;

const byName = <S extends Schema.Top>(member: S, meaning: string) =>
  Schema.Record(Text, member).annotateKey({ default: {} as never, description: meaning });

const Baselines = group("The systems that are scored beside the models.", {
  lead: setting(NullOr(Count), 3, "The opening sentences that lead-k takes. `null` leaves it out"),
  bestLead: setting(Switch, true, "Beside `baselines.lead`, score the lead-k that is best on the validation set"),
  textRank: setting(NullOr(Count), 3, "The sentences that TextRank takes. `null` leaves it out"),
  oracles: setting(
    Schema.Array(Literals(["matching", "greedy", "combination"])),
    ["matching", "greedy", "combination"],
    "The extractive oracles, which see the reference",
  ),
  maxSentences: setting(Count, 5, "The most sentences of the `combination` oracle"),
  nodeBudget: setting(
    Count,
    defaultNodeBudget,
    "The most sets of sentences that its search tries for one pair. It tries fewer of a very long one",
  ),
  untuned: setting(Switch, true, "Also score each pretrained model before fine-tuning"),
});

const Predictions = Schema.Struct({
  source: required(Path, "A table with a summary for every test pair"),
  dataset: optional(Text, "The dataset that it summarizes, where there are several"),
  column: optional(Text, "The column of the summaries, where it is not found by its usual names"),
  pairBy: optional(OutsideSettings.fields.pairBy, "What tells a row's test pair, where several columns disagree"),
  encoding: optional(Text, "For a file that is not UTF-8"),
});

const Rouge = group("How ROUGE is computed.", {
  dialect: setting(
    Literals(dialects),
    "auto",
    "`auto` is `rouge-score` for a pair in Latin letters, and else `unicode`",
  ),
  stem: setting(Switch, true, "Whether words are stemmed"),
  resamples: setting(Count, 1000, "The bootstrap's resamples, for intervals and significance"),
});

const Audit = group("The search for test articles in training and validation sets.", {
  threshold: setting(Share, 0.8, "The similarity from which an article counts as leaked"),
});

const Report = unsweepable(
  "all of a sweep's variants share one report",
  group("The report of a run.", {
    title: setting(Text, "Sunto report", "Its heading"),
    note: setting(NullOr(Text), null, "A line under the heading"),
    examples: setting(Schema.Natural, 40, "How many test pairs of each dataset the example browser shows"),
    against: setting(NullOr(Text), null, "The system that the others are tested against. `null` is `lead-best`"),
  }),
);

export const Config = Schema.Struct({
  seed: setting(Schema.Int, 42, "For training, samples and intervals. Splits have `split.seed`"),
  asPublished: setting(Switch, false, "Do as Landro et al.'s scripts did, where they differ from the paper's text"),
  extensions: setting(Schema.Array(Path), [], "Files that export your own systems, metrics, filters and formats"),
  parts: byName(Schema.Record(Text, Schema.Unknown), "The settings that each of those parts declares, by its name"),
  datasets: byName(Dataset, "The datasets. Each needs a `source`, `files` or a `site`."),
  filter: Filter,
  split: Split,
  maxRows: MaxRows,
  crawl: Crawl,
  sites: Sites,
  translate: Translate,
  translators: byName(
    Translator,
    "The model for each pair of languages, under a name such as `es-it`. By default it is `Helsinki-NLP/opus-mt-NAME`.",
  ),
  models: byName(
    Model,
    "The models. Each needs a `source` or `scratch`. With `models: {}` there are none, and only the baselines are scored.",
  ),
  train: Train,
  generate: Generate,
  rewriting: Rewriting,
  baselines: Baselines,
  predictions: byName(Predictions, "Other programs' summaries of a test set. Each becomes a row of the tables."),
  metrics: Metrics,
  rouge: Rouge,
  chrf: Chrf,
  bertScore: BertScore,
  faithfulness: Faithfulness,
  judge: Judge,
  audit: Audit,
  report: Report,
  slurm: Slurm,
});

/** The settings, with two facts about how they were given. Neither is a setting, so no file can claim it. */
export type Config = typeof Config.Type & {
  /** Only the datasets that the command line names may send requests. */
  readonly live: { readonly datasets: readonly string[]; readonly refresh: boolean };
  /** The settings under `train` that the user or the profile chose. */
  readonly chosen?: readonly string[];
};

export const defaults: Config = { ...readDefaults(Config), live: { datasets: [], refresh: false } };

/** A limit for a model that is not trained here. Undefined leaves it its own. */
export function chooseLimit(
  name: "maxSourceTokens" | "maxTargetTokens",
  { train, trainOn }: ModelConfig,
  config: Config,
): number | undefined {
  const isChosen = config.chosen?.includes(name) || trainOn !== undefined;
  return train?.[name] ?? (isChosen ? config.train[name] : undefined);
}
