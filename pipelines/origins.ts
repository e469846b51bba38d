/** Where a dataset's pairs come from: tables, saved pages, a crawled site or a recipe. */

import type { Config, DatasetConfig } from "../config/settings.ts";
import { step, type Wire } from "../engine/graph/pipeline.ts";
import type { TablePort } from "../engine/graph/ports.ts";
import { isBundled } from "../schemas/crawl.ts";
import { InputError } from "../schemas/errors.ts";
import type { Site } from "../schemas/layout.ts";
import type { Assignment, Pair, Rejected } from "../schemas/pair.ts";
import { suggest } from "../schemas/suggestions.ts";
import { dataSource } from "../stages/datasets/ingest/source.ts";
import type { SplitRule } from "../stages/datasets/split/assignment.ts";
import { inherit } from "../stages/datasets/split/inherit.ts";
import { compare } from "../stages/web/recipe/compare.ts";
import { confineSite, findRecipe, readRecipe } from "../stages/web/recipe/manifest.ts";
import { listRecipeFiles, recipeStage } from "../stages/web/recipe/stage.ts";
import { type CrawlRequest, crawlSteps, isPageSource, savedPageSteps } from "./crawl.ts";
import { findOwnFormat, ingestTables } from "./extensions.ts";
import { extractionSteps } from "./extraction.ts";
import type { Table } from "./parts.ts";

export interface Origin {
  readonly pairs: Table<Pair>;
  readonly rejected: Table<Rejected>;
  /** Whether the filter drops pairs, unless a setting says. */
  readonly filtered: boolean;
  /** Whether its rows may have published splits. */
  readonly mayBePublished?: boolean;
  /** Splits that come before the rule, and what they change in it. */
  readonly assigned?: Readonly<Record<string, Wire<TablePort<Assignment>>>>;
  readonly rule?: Partial<SplitRule>;
}

/** Only the command line lets a dataset send requests. Without it, the archive must have every page. */
function requestFor(name: string, site: Site, { shards }: DatasetConfig, { live }: Config): CrawlRequest {
  const offline = !isBundled(site) && !live.datasets.includes(name);
  if (offline && live.refresh && live.datasets.length === 0) {
    throw new InputError({ message: `--refresh would ask ${site.origin} again. Allow that with --crawl ${name}.` });
  }
  return { offline, refresh: live.refresh && !offline, shards };
}

function fromSite(name: string, siteName: string, dataset: DatasetConfig, config: Config): Origin {
  if (!Object.hasOwn(config.sites, siteName)) {
    const remedy = `${suggest(siteName, Object.keys(config.sites))} To add a site, define sites.NAME in a config file.`;
    throw new InputError({ message: `There is no site named ${siteName}. ${remedy}` });
  }
  const [site, options, { asPublished }] = [config.sites[siteName], { ...config.crawl, ...dataset.crawl }, config];
  const { pages } = crawlSteps(name, site, options, requestFor(name, site, dataset, config));
  const read = extractionSteps(name, pages, { ...dataset, ...options, layouts: { [siteName]: site }, asPublished });
  return { ...read, filtered: !asPublished || (site.published?.filtered ?? true) };
}

/** A recipe's rows have passed the filter and the search for near duplicates, so neither drops any again. */
function fromRecipe(name: string, folder: string, dataset: DatasetConfig, config: Config): Origin {
  const recipe = readRecipe(folder);
  const site = confineSite(folder, recipe, config.sites);
  const data = dataSource(name, { files: listRecipeFiles(folder, recipe) });
  const { expected, candidates: urls } = step(recipeStage, [name], { data }, recipe).outputs;

  const { shards = recipe.shards, language = recipe.language } = dataset;
  const own = { ...config.crawl, ...dataset.crawl };
  const request = { ...requestFor(name, site, { shards }, config), urls };
  const { pages, aliases } = crawlSteps(name, site, { ...own, render: own.render && recipe.render }, request);
  const layouts = { [recipe.siteName]: site };
  const read = extractionSteps(name, pages, { layouts, asPublished: recipe.asPublished, language, shards });
  const { assigned } = step(compare, [name], { expected, aliases, ...read }, {}).outputs;
  return { ...read, filtered: false, assigned: { recipe: assigned }, rule: { nearDuplicate: null } };
}

function fromSavedPages(name: string, path: string, dataset: DatasetConfig, config: Config): Origin {
  const { pages } = savedPageSteps(name, path, dataset.shards);
  const { asPublished, sites: layouts } = config;
  const read = extractionSteps(name, pages, { ...dataset, ...config.crawl, ...dataset.crawl, layouts, asPublished });
  return { ...read, filtered: !asPublished };
}

function findPairs(name: string, dataset: DatasetConfig, config: Config): Origin {
  const { site, source } = dataset;
  if (site !== undefined && (source !== undefined || dataset.files)) {
    const remedy = `Keep one, or give the crawl another name: --crawl OTHER=${site}.`;
    throw new InputError({ message: `datasets.${name} has both a site and a source. ${remedy}` });
  }
  if (site !== undefined) return fromSite(name, site, dataset, config);
  const recipe = source && findRecipe(source);
  if (recipe) return fromRecipe(name, recipe, dataset, config);
  if (source !== undefined && isPageSource(source) && !findOwnFormat(dataset, config))
    return fromSavedPages(name, source, dataset, config);
  // Translation is the one costly stage that comes before the split.
  const reading = dataset.translateTo ? dataset : { ...dataset, codec: "zstd" as const };
  return { ...ingestTables(name, [name], reading, config), filtered: false, mayBePublished: true };
}

export function readOrigin(name: string, dataset: DatasetConfig, config: Config): Origin {
  const [origin, { inheritSplits }] = [findPairs(name, dataset, config), dataset];
  if (inheritSplits === undefined) return origin;
  const location = typeof inheritSplits === "string" ? { source: inheritSplits } : inheritSplits;
  if (location.source === undefined && !location.files) {
    throw new InputError({ message: `datasets.${name}.inheritSplits names no dataset. Give it a source, or files.` });
  }
  const { pairs: published } = ingestTables(`${name}.inheritSplits`, [name, "published"], location, config);
  const { assigned } = step(inherit, [name], { pairs: origin.pairs, published }, {}).outputs;
  return { ...origin, assigned: { ...origin.assigned, inherited: assigned } };
}
