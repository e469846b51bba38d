/** Finds articles in sitemaps, sitemap indexes, RSS and Atom, each of which is a list of links with dates. */

import { gunzipSync } from "node:zlib";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { decodeBuffer } from "encoding-sniffer";
import type { SiteCrawl } from "../../../schemas/crawl.ts";
import type { Problem } from "../../../schemas/errors.ts";
import { readTags } from "../markup.ts";
import type { Catalog } from "./catalog.ts";
import type { Session } from "./session.ts";

interface IndexItem {
  /** Whether it is another sitemap. */
  readonly isSitemap: boolean;
  link?: string;
  /** YYYY-MM-DD, as is `modified`. */
  published?: string;
  modified?: string;
}

/** The limit that the sitemap protocol sets, once decompressed. */
const largestIndex = 52_428_800;

const itemTags = new Set(["url", "sitemap", "item", "entry"]);

/** The day as the site wrote it, whatever its time zone. */
function dayOf(text: string): string | undefined {
  const mailStyle = /\d{1,2} [a-z]{3} \d{4}/i.exec(text)?.[0];
  return /^\d{4}-\d\d-\d\d/.exec(mailStyle ? (new Date(`${mailStyle} UTC`).toJSON() ?? "") : text)?.[0];
}

/** Throws if the body is no such document. */
function parseIndex(body: Uint8Array): IndexItem[] {
  const isGzip = body[0] === 0x1f && body[1] === 0x8b;
  const bytes = isGzip ? gunzipSync(body, { maxOutputLength: largestIndex }) : Buffer.from(body);
  const xml = decodeBuffer(bytes, { defaultEncoding: "utf-8" });
  if (!/<(urlset|sitemapindex|rss|feed|rdf:RDF)\b/.test(xml)) {
    const lines = xml.trim().split(/\s+/);
    if (!lines.every((line) => /^https?:/.test(line))) throw new Error("neither a sitemap nor a feed");
    return lines.map((link) => ({ isSitemap: false, link }));
  }

  const items: IndexItem[] = [];
  let item: IndexItem | undefined;
  let [text, depth, itemDepth] = ["", 0, 0];
  const onopentag = (tag: string, { href, rel = "alternate" }: Record<string, string>): void => {
    [text, depth] = ["", depth + 1];
    if (!item && itemTags.has(tag)) [item, itemDepth] = [{ isSitemap: tag === "sitemap" }, depth];
    else if (item && tag === "link" && rel === "alternate") item.link ??= href;
  };
  const onclosetag = (tag: string): void => {
    const value = text.trim();
    if (item && depth === itemDepth) {
      items.push(item);
      item = undefined;
    } else if (item) {
      if ((tag === "loc" || tag === "link") && value) item.link ??= value;
      if (/^(pubDate|published|dc:date|\w+:publication_date)$/.test(tag) && !tag.startsWith("video:")) {
        item.published ??= dayOf(value);
      }
      if (tag === "lastmod" || tag === "updated") item.modified = dayOf(value);
    }
    depth--;
  };
  const ontext = (part: string): void => {
    text += part;
  };
  if (!readTags(xml, { onopentag, onclosetag, ontext }, { xmlMode: true })) throw new Error("nested too deeply");
  return items;
}

interface Index {
  readonly link: string;
  readonly section?: string;
  readonly isGuess?: boolean;
  readonly depth?: number;
}

/** The protocol allows no index of indexes. Some sites have one, and a chain without end is a trap. */
const deepestIndex = 3;

/** The month in a name such as sitemap-2021-03.xml. */
const monthOf = (link = ""): string | undefined => /\D(20\d\d-(0[1-9]|1[0-2]))(-\d+)?\.xml/.exec(link)?.[1];

export const readFeedsAndSitemaps = Effect.fnUntraced(function* (
  session: Session,
  definition: SiteCrawl,
  catalog: Catalog,
  round: number,
): Effect.fn.Return<void, Problem> {
  const { site } = session;
  const met = new Set<string>();

  const readIndex = Effect.fnUntraced(function* (index: Index): Effect.fn.Return<void, Problem> {
    const { section, isGuess, depth = 0 } = index;
    const url = site.resolve(index.link);
    if (!url) catalog.unread.set(index.link, "outside the site's hosts, or excluded");
    if (!url || met.has(url) || catalog.isFull()) return;
    met.add(url);
    const fetched = yield* catalog.read(url, { round, maxBytes: largestIndex }, isGuess);
    if (fetched.failure) return;
    const parsed = Result.try({ try: () => parseIndex(fetched.body), catch: (error) => (error as Error).message });
    if (Result.isFailure(parsed) && !isGuess) catalog.unread.set(url, parsed.failure);
    const items = Result.getOrElse(parsed, () => []);

    // Newest first, so that a page limit takes the latest articles. Nothing is published after its last change.
    const ageOf = (item: IndexItem): string =>
      item.published ?? (item.isSitemap ? monthOf(item.link) : site.dateOf(item.link ?? "")) ?? item.modified ?? "";
    const dated = items.filter((item) => !catalog.isTooOld(item.modified)).map((item) => ({ item, age: ageOf(item) }));
    for (const { item } of dated.sort((a, b) => Number(a.age < b.age) - Number(a.age > b.age))) {
      if (item.isSitemap) {
        const month = monthOf(item.link);
        const isWanted = depth < deepestIndex && !catalog.isTooOld(month) && !catalog.isTooNew(month);
        const link = item.link && URL.parse(item.link, fetched.url)?.href;
        if (isWanted && link) yield* readIndex({ link, depth: depth + 1 });
      } else {
        const article = site.resolvePage(item.link, fetched.url);
        if (!article || !site.mayBeArticle(article)) continue;
        yield* catalog.offer({ url: article, section, date: site.dateOf(article) ?? item.published }, round);
      }
    }
  });

  for (const section of catalog.sections) {
    const link = definition.sections?.[section].feed;
    if (link) yield* readIndex({ link, section });
  }
  if (!catalog.looksEverywhere || catalog.isFull()) return;

  const home = definition.feeds ? undefined : yield* catalog.read(site.home, { round });
  const announced = home?.outline?.feeds.flatMap((feed) => site.resolve(feed, home.url) ?? []);
  for (const link of definition.feeds ?? announced ?? []) yield* readIndex({ link });

  const archived = yield* session.robots.archived(site.home, round);
  const rules = archived ?? (session.isOffline ? undefined : yield* session.visitor.rulesFor(site.home));
  const sitemaps = [...(definition.sitemaps ?? []), ...(rules?.sitemaps ?? [])];
  for (const link of sitemaps) yield* readIndex({ link });
  if (sitemaps.length === 0) yield* readIndex({ link: "/sitemap.xml", isGuess: true });
});
