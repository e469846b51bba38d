/** The settings of datasets: where each comes from, and how it is translated, filtered, split and capped. */
import * as Schema from "effect/Schema";
import { Count, Day, Share } from "../schemas/numbers.ts";
import { Language } from "../schemas/pair.ts";
import { Crawl } from "./crawling.ts";
import { group, optional, overrides, Path, setting } from "./declaration.ts";

const { Boolean: Switch, String: Text, Literals, NullOr } = Schema;

export const Filter = group("Landro et al.'s abstractiveness filter.", {
  enabled: setting(NullOr(Switch), null, "Whether it drops pairs. `null` drops crawled ones, and only counts others"),
  threshold: setting(Share, 0.95, "The ROUGE-L precision from which a summary's sentence counts as copied"),
});

export const Split = group("How pairs are divided into training, validation and test sets.", {
  by: setting(
    Literals(["hash", "date"]),
    "hash",
    "`hash` follows the row's id. By `date`, the newest rows are the test set, and undated rows are dropped",
  ),
  validation: setting(Share, 0.1, "The validation set's share of the rows"),
  test: setting(Share, 0.1, "The test set's share of the rows"),
  validationFrom: setting(
    NullOr(Day),
    null,
    "By date: the validation set's first day. `null` chooses it to fit the shares, and pins it in `pipeline.lock`",
  ),
  testFrom: setting(NullOr(Day), null, "The same for the test set"),
  seed: setting(Schema.Int, 0, "Another seed gives another split by hash"),
  keepPublished: setting(Switch, true, "Keep published splits, with every row. Leaks are then only counted"),
  nearDuplicate: setting(
    NullOr(Share),
    0.8,
    "A held-out row this similar to an article of an earlier split is dropped. `null` keeps them all",
  ),
  strict: optional(Switch, "`false` compares only whole articles, and only with the training set"),
});

export const MaxRows = group("Caps for training and scoring. A larger cap keeps the rows of a smaller one.", {
  train: setting(NullOr(Count), null, "The most training pairs of each dataset"),
  validation: setting(NullOr(Count), null, "The most validation pairs"),
  test: setting(NullOr(Count), null, "The most test pairs"),
});

export const Translate = group("How text is translated. `translators` chooses the models.", {
  unit: setting(
    NullOr(Literals(["sentence", "text"])),
    null,
    "`text` gives the model a whole field, cut at its limits. `null` is `sentence`, or `text` with `asPublished`",
  ),
  flagged: setting(
    NullOr(Literals(["reject", "keep"])),
    null,
    "What becomes of a pair whose translation visibly failed. `null` is `reject`, or `keep` with `asPublished`",
  ),
});

const splitFiles = (split: string) => optional(Schema.Union([Path, Schema.Array(Path)]), `The ${split} set's files`);
const column = (content: string) => optional(Text, `The column of ${content}`);

/** Where a table of pairs is, and how it is read. */
const tables = {
  source: optional(Path, "A file, a folder, a recipe, saved pages, or `hf:owner/name[:config][@revision]`"),
  files: optional(
    Schema.Struct({ train: splitFiles("training"), validation: splitFiles("validation"), test: splitFiles("test") }),
    "In place of a source: the files of each published split",
  ),
  exclude: optional(Schema.Array(Text), "Globs of the files in a source folder that are not read"),
  config: optional(Text, "The config of a Hub dataset"),
  revision: optional(Text, "The branch, tag or commit of a Hub dataset"),
  columns: optional(
    Schema.Struct({
      source: column("the article"),
      target: column("the summary"),
      id: column("the pair's id"),
      url: column("the URL"),
      title: column("the title"),
      date: column("the date"),
      topic: column("the topic"),
      split: column("the published split"),
    }),
    "Names the columns that are not found by their usual names",
  ),
  language: optional(Language, "By default it is detected for each row"),
  encoding: optional(Text, "For a file that is not UTF-8"),
  quoted: optional(Switch, "Whether a TSV quotes its cells, where the file does not show it"),
  dateOrder: optional(Literals(["dmy", "mdy"]), "For dates such as `01/02/2020`"),
  minTargetWords: optional(Schema.Natural, "Reject a pair whose summary has fewer words"),
  clean: optional(Switch, "`false` leaves the text uncleaned"),
};

export const Dataset = Schema.Struct({
  ...tables,
  site: optional(Text, "In place of a source: one of `sites`, to crawl"),
  crawl: overrides("crawl", Crawl.fields, "dataset"),
  inheritSplits: optional(
    Schema.Union([Path, Schema.Struct(tables)]),
    "A published dataset: its source, or the settings from `source` to `clean`. A pair that it holds keeps its split there",
  ).annotateKey({ repeats: "datasets.NAME" }),
  sample: optional(NullOr(Count), "Take a seeded random sample of so many rows, before anything else"),
  translateTo: optional(NullOr(Language), "Translate the pairs into this language"),
  testOnly: optional(Switch, "All rows are test rows, and every model is tested on them"),
  usedBy: optional(
    Schema.Array(Literals(["finetune", "italian", "rewriting"])),
    "The pipelines that use it, alone or within `full`. By default all",
  ),
  shards: optional(
    Count.check(Schema.isLessThanOrEqualTo(1024)),
    "8 by default, and more for a large table. More make a small change cheaper, and use more cores",
  ),
  filter: overrides("filter", Filter.fields, "dataset"),
  split: overrides("split", Split.fields, "dataset"),
});
export type DatasetConfig = typeof Dataset.Type;
