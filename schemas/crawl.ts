/** What a crawl is told: a site's declarative definition, the options of one crawl, and the URLs that it fetches. */
import * as Schema from "effect/Schema";

const optional = Schema.optionalKey;
const text = (isValid: (value: string) => boolean, expected: string): Schema.String =>
  Schema.String.check(Schema.makeFilter((value: string) => isValid(value) || `Expected ${expected}`));

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const isAddress = (value: string): boolean => /^https?:\/\//i.test(value) && URL.canParse(value);
const isDay = (value: string): boolean => new Date(`${value}T00:00Z`).toJSON()?.slice(0, 10) === value;

/** A regular expression, searched for in a whole URL. */
const Pattern = text(isPattern, "a regular expression");
/** A path on the origin, or a whole URL. */
const Location = text((value) => value.startsWith("/") || isAddress(value), "a path that starts with /, or a URL");
const Day = text(isDay, "a date as YYYY-MM-DD");

const Section = Schema.Struct({
  /** Another name by which `topics` can choose it. */
  topic: optional(Schema.String),
  /** Its first listing page. */
  listing: optional(Location),
  feed: optional(Location),
  /** Tells its articles by their URL, wherever they were found. */
  urls: optional(Pattern),
});

export const SiteCrawl = Schema.Struct({
  /** Where the crawl starts. */
  origin: text(isAddress, "a URL such as https://www.example.org"),
  /** Its hosts besides the origin's, which counts with and without "www.". "*.example.org" is any subdomain. */
  hosts: optional(
    Schema.Array(text((value) => /^(\*\.)?[^\s/*]+$/.test(value), "a host such as example.org or *.example.org")),
  ),
  /** Tells articles by their URL. The named groups `year`, `month` and `day`, if it has them, give the date. */
  articles: optional(Pattern),
  /** URLs that are never asked for. */
  exclude: optional(Pattern),
  /** Whether a query string is part of a page's address. By default it is, less tracking parameters. */
  keepQuery: optional(Schema.Boolean),
  /** Read besides those that robots.txt names. If there is none of either, /sitemap.xml is tried. */
  sitemaps: optional(Schema.Array(Location)),
  /** RSS or Atom feeds. By default, those that the origin's page announces. */
  feeds: optional(Schema.Array(Location)),
  sections: optional(Schema.Record(Schema.String, Section)),
  /** What follows a listing's URL on its later pages, such as "page/{page}/". By default rel="next" is followed. */
  paging: optional(text((value) => value.includes("{page}"), "a suffix that holds {page}, such as page/{page}/")),
  /** Whether to follow links within the site. True by default. */
  followLinks: optional(Schema.Boolean),
  /** Sends the site's requests to this address, keeping its URLs. "sample:NAME" is a bundled site. */
  mirror: optional(text((value) => isAddress(value) || /^sample:./.test(value), "a URL, or sample:NAME")),
});
export type SiteCrawl = typeof SiteCrawl.Type;

/** Whether Sunto itself serves the site, on loopback. */
export const isBundled = ({ mirror }: SiteCrawl): boolean => mirror?.startsWith("sample:") ?? false;

const atLeast = (least: number) => Schema.isGreaterThanOrEqualTo(least);

/** Which articles a crawl takes. */
export const CrawlSelection = Schema.Struct({
  /** Sections, by name or by topic. None means the whole site. */
  topics: Schema.Array(Schema.String),
  from: Schema.NullOr(Day),
  until: Schema.NullOr(Day),
  /** The most article pages to ask for. Those found by earlier crawls come first. */
  limit: Schema.NullOr(Schema.Int.check(atLeast(1))),
});
export type CrawlSelection = typeof CrawlSelection.Type;

/** How a crawl asks. None of this enters a cache key. */
export const CrawlManners = Schema.Struct({
  /** An email address or URL, sent in the user agent. */
  contact: Schema.NullOr(text((value) => /^[ -~]+$/.test(value), "an email address or a URL, in ASCII")),
  /** Seconds between an answer and the next request. A longer Crawl-delay in robots.txt wins. */
  delay: Schema.Finite.check(atLeast(0)),
  /** Seconds for one whole answer. */
  timeout: Schema.Finite.check(Schema.isGreaterThan(0)),
  /** Further tries after a time-out, a lost connection, 429 or 5xx. */
  retries: Schema.Int.check(atLeast(0)),
  /** The size of the largest page, once decompressed. */
  maxBytes: Schema.Int.check(atLeast(1)),
  /** Chromium's path. By default SUNTO_BROWSER, or a Chromium on PATH. */
  browser: Schema.NullOr(Schema.String),
});
export type CrawlManners = typeof CrawlManners.Type;

export const CrawlOptions = Schema.Struct({
  ...CrawlSelection.fields,
  ...CrawlManners.fields,
  /** Whether a page whose HTML lacks its article is rendered in a browser. */
  render: Schema.Boolean,
});
export type CrawlOptions = typeof CrawlOptions.Type;

export const defaultCrawlOptions: CrawlOptions = {
  topics: [],
  from: null,
  until: null,
  limit: null,
  contact: null,
  delay: 1,
  timeout: 30,
  retries: 3,
  maxBytes: 10_000_000,
  browser: null,
  render: true,
};

/** A URL to fetch. The table has no `id`, so it is one file and keeps its order. */
export const Candidate = Schema.Struct({ url: Schema.String, section: Schema.NullOr(Schema.String) });
export type Candidate = typeof Candidate.Type;

/** A URL that was asked for, and the id of the page that it led to by a redirect or a canonical link. */
export const Alias = Schema.Struct({ url: Schema.String, page: Schema.String });
export type Alias = typeof Alias.Type;
