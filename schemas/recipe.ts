/** A recipe: a crawled dataset without its text. People publish these, so version 1 must stay readable. */
import { hash } from "node:crypto";
import * as Schema from "effect/Schema";
import * as Struct from "effect/Struct";
import { Site, SitePairing, SiteSelectors } from "./layout.ts";
import { Count } from "./numbers.ts";
import { Language, type Pair, SplitName } from "./pair.ts";

export const recipeFile = "recipe.json";
export const recipeVersion = 1;

/** What makes a pair of a URL. It has no say in where requests go, or how fast. */
export const RecipeSite = Schema.Struct({
  ...SiteSelectors.fields,
  ...Struct.pick(Site.fields, ["exclude", "keepQuery"]),
  ...Struct.omit(SitePairing.fields, ["minimumMatch"]),
});
export type RecipeSite = typeof RecipeSite.Type;

const SplitSize = Schema.optionalKey(Count);

export const Recipe = Schema.Struct({
  version: Schema.Literal(recipeVersion),
  /** The release that wrote it. */
  sunto: Schema.String,
  /** Each split is in the file SPLIT.FORMAT. */
  format: Schema.Literals(["parquet", "csv", "jsonl"]),
  rows: Schema.Struct({ train: SplitSize, validation: SplitSize, test: SplitSize }),
  siteName: Schema.String.check(Schema.isPattern(/^\P{Cc}+$/u)),
  site: RecipeSite,
  render: Schema.Boolean,
  asPublished: Schema.Boolean,
  language: Schema.NullOr(Language),
  shards: Count.check(Schema.isLessThanOrEqualTo(1024)),
});
export type Recipe = typeof Recipe.Type;

const Sha256 = Schema.String.check(Schema.isPattern(/^[\da-f]{64}$/, { expected: "64 hexadecimal digits" }));

export const RecipeRow = Schema.Struct({
  /** The pair's id. */
  url: Schema.String,
  /** Where its page was fetched, if not at `url`. */
  page: Schema.NullOr(Schema.String),
  /** The section whose listing had it, which can decide its topic. */
  section: Schema.NullOr(Schema.String),
  source_sha256: Sha256,
  target_sha256: Sha256,
});
export type RecipeRow = typeof RecipeRow.Type;

export function hashPair({
  source,
  target,
}: Pick<Pair, "source" | "target">): Omit<RecipeRow, "url" | "page" | "section"> {
  return { source_sha256: hash("sha256", source), target_sha256: hash("sha256", target) };
}

export const ExpectedRow = Schema.Struct({ ...RecipeRow.fields, split: SplitName });
export type ExpectedRow = typeof ExpectedRow.Type;

/** An article that is no longer as its recipe has it. */
export const Change = Schema.Struct({
  url: Schema.String,
  split: SplitName,
  status: Schema.Literals(["changed", "moved", "vanished"]),
  detail: Schema.String,
});
export type Change = typeof Change.Type;
