/** Where a site's pages keep their articles, and how an article becomes a pair. Plain JSON, fit for a config file. */
import * as Schema from "effect/Schema";
import { SiteCrawl } from "./crawl.ts";
import { Count, Share } from "./numbers.ts";

const Selector = Schema.NonEmptyString;

/** One design of a site's article page. It applies to a page where both `title` and `body` match. */
export const Era = Schema.Struct({
  /** By default `h1`. */
  title: Schema.optionalKey(Selector),
  /** The subtitle or abstract. Without it, the page's metadata gives the summary. */
  summary: Schema.optionalKey(Selector),
  /** The body's container, or its paragraphs. */
  body: Selector,
  /** What to leave out of the body, beyond the clutter that all sites have. */
  drop: Schema.optionalKey(Selector),
  /** Its `datetime`, `content` or text is the date. */
  date: Schema.optionalKey(Selector),
  /** Its text is the name of the article's section. */
  section: Schema.optionalKey(Selector),
});
export type Era = typeof Era.Type;

/** The part of a layout that reading a page depends on. */
export const SiteSelectors = Schema.Struct({
  origin: SiteCrawl.fields.origin,
  hosts: SiteCrawl.fields.hosts,
  articles: SiteCrawl.fields.articles,
  /** By name. Where several apply, the name that sorts last wins, so years make good names. */
  eras: Schema.optionalKey(Schema.Record(Schema.String, Era)),
  /** Matches only on a paywalled page. */
  paywall: Schema.optionalKey(Selector),
  /** Matches only on a live blog. */
  liveBlog: Schema.optionalKey(Selector),
});
export type SiteSelectors = typeof SiteSelectors.Type;

/** The part of a layout that turns articles into pairs. Changing it reads no page again. */
export const SitePairing = Schema.Struct({
  /** From a section, subdomain or folder of the URL to the topic's name. */
  topicNames: Schema.optionalKey(Schema.Record(Schema.String, Schema.NonEmptyString)),
  /** The topic of all other articles. By default they keep the name of their section. */
  otherTopic: Schema.optionalKey(Schema.NonEmptyString),
  /** Whether the target starts with the title. By default it does not. */
  titleInTarget: Schema.optionalKey(Schema.Boolean),
  /** The least share of articles that the site's eras must match. By default 0.5. */
  minimumMatch: Schema.optionalKey(Share),
  /** How the site's published dataset was made, for `asPublished`. */
  published: Schema.optionalKey(
    Schema.Struct({
      /** How many of the opening paragraphs are the source. */
      paragraphs: Count,
      /** Whether pairs with a copied summary sentence were dropped. */
      filtered: Schema.Boolean,
    }),
  ),
});
export type SitePairing = typeof SitePairing.Type;

export const SiteLayout = Schema.Struct({ ...SiteSelectors.fields, ...SitePairing.fields });
export type SiteLayout = typeof SiteLayout.Type;

/** A site's whole definition. */
export const Site = Schema.Struct({ ...SiteCrawl.fields, ...SiteLayout.fields });
export type Site = typeof Site.Type;
