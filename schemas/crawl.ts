/** What a crawl is told: a site's definition, its own options, and the URLs to fetch. config/crawling.ts explains each. */
import * as Schema from "effect/Schema";
import { Count, Day, NonNegative, Positive } from "./numbers.ts";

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

/** A user and password would be stored with every page's address, and exported. */
const isAddress = (value: string): boolean => /^https?:\/\/(?![^/?#]*@)/i.test(value) && URL.canParse(value);

/** A regular expression, searched for in a whole URL. */
const Pattern = text(isPattern, "a regular expression");
/** A path on the origin, or a whole URL. */
const Location = text(
  (value) => value.startsWith("/") || isAddress(value),
  "a path that starts with /, or a URL with no password",
);

export const Section = Schema.Struct({
  topic: optional(Schema.String),
  listing: optional(Location),
  feed: optional(Location),
  urls: optional(Pattern),
});

export const SiteCrawl = Schema.Struct({
  origin: text(isAddress, "a URL such as https://www.example.org, with no user or password"),
  hosts: optional(
    Schema.Array(text((value) => /^(\*\.)?[^\s/*]+$/.test(value), "a host such as example.org or *.example.org")),
  ),
  articles: optional(Pattern),
  exclude: optional(Pattern),
  keepQuery: optional(Schema.Boolean),
  sitemaps: optional(Schema.Array(Location)),
  feeds: optional(Schema.Array(Location)),
  sections: optional(Schema.Record(Schema.String, Section)),
  paging: optional(text((value) => value.includes("{page}"), "a suffix that holds {page}, such as page/{page}/")),
  followLinks: optional(Schema.Boolean),
  mirror: optional(
    text((value) => isAddress(value) || /^sample:./.test(value), "a URL with no password, or sample:NAME"),
  ),
});
export type SiteCrawl = typeof SiteCrawl.Type;

/** Whether Sunto itself serves the site, on loopback. */
export const isBundled = ({ mirror }: SiteCrawl): boolean => mirror?.startsWith("sample:") ?? false;

/** Which articles a crawl takes. */
export const CrawlSelection = Schema.Struct({
  topics: Schema.Array(Schema.String),
  from: Schema.NullOr(Day),
  until: Schema.NullOr(Day),
  limit: Schema.NullOr(Count),
});
export type CrawlSelection = typeof CrawlSelection.Type;

/** How a crawl asks. None of this enters a cache key. */
export const CrawlManners = Schema.Struct({
  contact: Schema.NullOr(text((value) => /^[ -~]+$/.test(value), "an email address or a URL, in ASCII")),
  delay: NonNegative,
  timeout: Positive,
  retries: Schema.Natural,
  maxBytes: Count,
  browser: Schema.NullOr(Schema.String),
});
export type CrawlManners = typeof CrawlManners.Type;

/** Why a publisher's reservation of text and data mining does not bind the user. */
export const LegalBasis = Schema.Literals(["permission", "research"]);
export type LegalBasis = typeof LegalBasis.Type;

export const CrawlOptions = Schema.Struct({
  ...CrawlSelection.fields,
  ...CrawlManners.fields,
  render: Schema.Boolean,
  legalBasis: Schema.NullOr(LegalBasis),
});
export type CrawlOptions = typeof CrawlOptions.Type;

/** A URL to fetch. The table has no `id`, so it is one file and keeps its order. */
export const Candidate = Schema.Struct({ url: Schema.String, section: Schema.NullOr(Schema.String) });
export type Candidate = typeof Candidate.Type;

/** A URL that was asked for, and the id of the page that it led to by a redirect or a canonical link. */
export const Alias = Schema.Struct({ url: Schema.String, page: Schema.String });
export type Alias = typeof Alias.Type;
