/** What a page says about itself, in JSON-LD and in meta tags. Malformed metadata counts as none. */
import { type ParsedPage, selectAll, tidyLine } from "./document.ts";

export interface Metadata {
  /** What the page declares itself to be. */
  readonly kind: "article" | "live blog" | "listing" | "unknown";
  readonly paywalled: boolean;
  readonly headline: string;
  /** The title for sharing or for the browser's tab, which may carry the site's name. */
  readonly pageTitle: string;
  /** From the likeliest to be whole to the least. */
  readonly descriptions: readonly string[];
  readonly body: string;
  readonly dates: readonly string[];
  readonly section: string;
  readonly canonical: string | undefined;
}

type Thing = Readonly<Record<string, unknown>>;

/** From the most exact in meaning to the least. */
const dateTags = `article:published_time datepublished og:article:published_time og:published_time article:published
  parsely-pub-date sailthru.date cxenseparse:recs:publishtime citation_publication_date citation_date dc.date.issued
  dcterms.issued dcterms.created dc.date.created pubdate publishdate publish-date publish_date published_time
  publication_date article.published originalpublicationdate dc.date dcterms.date date`.split(/\s+/);

export function readMetadata(document: ParsedPage): Metadata {
  const { $, linkedData } = document;
  const tags = new Map<string, string>();
  for (const element of selectAll(document, "meta, link[rel=canonical], title")) {
    const { property, name, itemprop, rel, content, href } = element.attribs;
    const key = (property ?? name ?? itemprop ?? rel ?? element.name).toLowerCase();
    if (!tags.get(key)) tags.set(key, content ?? href ?? $(element).text());
  }
  const things = linkedData.flatMap(parseThings);
  const findThing = (type: RegExp): Thing | undefined => things.find((thing) => type.test(String(thing["@type"])));
  const article = findThing(/Article|Posting/);
  const lines = (...values: unknown[]): string[] => values.map((value) => tidyLine(firstString(value))).filter(Boolean);

  let kind: Metadata["kind"] = tags.get("og:type") === "article" ? "article" : "unknown";
  // WordPress gives its section listings the og:type "article", so JSON-LD has the last word.
  if (findThing(/CollectionPage|SearchResultsPage|ProfilePage/)) kind = "listing";
  if (article) kind = findThing(/LiveBlogPosting/) ? "live blog" : "article";

  const parts = [article, findThing(/WebPage/), article?.hasPart].flat() as (Thing | undefined)[];
  return {
    kind,
    paywalled:
      parts.some((part) => /false$/i.test(String(part?.isAccessibleForFree))) ||
      tags.get("article:content_tier") === "locked",
    headline: lines(article?.headline)[0] ?? "",
    pageTitle: lines(tags.get("og:title"), tags.get("title"))[0] ?? "",
    descriptions: lines(
      article?.description,
      ...["twitter:description", "description", "og:description"].map((name) => tags.get(name)),
    ),
    body: firstString(article?.articleBody),
    dates: lines(
      article?.datePublished,
      ...dateTags.map((name) => tags.get(name)),
      findThing(/WebPage/)?.datePublished,
      article?.dateCreated,
    ),
    section: lines(article?.articleSection, tags.get("article:section"))[0] ?? "",
    canonical: tags.get("canonical") || tags.get("og:url") || undefined,
  };
}

function parseThings(json: string): Thing[] {
  try {
    // Sites leave raw line breaks inside strings.
    return flattenThings(JSON.parse(json.replace(/[\n\r\t]/g, " ")));
  } catch {
    return [];
  }
}

function flattenThings(value: unknown): Thing[] {
  if (Array.isArray(value)) return value.flatMap(flattenThings);
  if (typeof value !== "object" || value === null) return [];
  const thing = value as Thing;
  return [thing, ...flattenThings(thing["@graph"]), ...flattenThings(thing.mainEntity)];
}

function firstString(value: unknown): string {
  const first: unknown = Array.isArray(value) ? value[0] : value;
  return typeof first === "string" ? first : "";
}
