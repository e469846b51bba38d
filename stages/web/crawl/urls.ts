/** One spelling for each URL, and what a site's definition says about a URL. */
import type { SiteCrawl } from "../../../schemas/crawl.ts";

const tracking = /^(utm_\w+|fbclid|gclid|dclid|msclkid|igshid|mc_[ce]id|_ga|phpsessid|jsessionid)(=|$)/i;
const notPage = /\.(jpe?g|png|gif|webp|avif|svg|ico|css|js|json|xml|rss|pdf|zip|gz|mp[34]|m4a|webm|woff2?|ics)$/i;
/** Three or more words joined by hyphens, outside the usual index pages. */
const slug = /^(?!.*\/(tags?|categor[a-z]+|author|autor[ei]|page)\/).*\/[^/]*[a-z][^/]*-[^/]+-[^/]+\/?$/i;

/** RFC 3986's normal form: escapes in capitals, and none for characters that need none. */
export function normaliseEscapes(text: string): string {
  return text.replace(/%[\da-f]{2}/gi, (escaped) => {
    const character = String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : escaped.toUpperCase();
  });
}

/** Without fragment, credentials and tracking parameters. Undefined for anything but a web address. */
export function normaliseUrl(link: string | undefined, base?: string): string | undefined {
  const url = link === undefined ? null : URL.parse(link, base);
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  const query = url.search
    .slice(1)
    .split("&")
    .filter((part) => part && !tracking.test(part));
  return normaliseEscapes(`${url.origin}${url.pathname}${query.length > 0 ? `?${query.join("&")}` : ""}`);
}

export const isHomePage = (url: string): boolean => /^https?:\/\/[^/]+\/$/.test(url);

export interface SiteUrls {
  readonly home: string;
  /** Whether the definition has an article pattern. Without one, articles are guessed. */
  readonly hasPattern: boolean;
  owns(url: string): boolean;
  /** A link of the site's own that is not excluded, normalised; undefined for any other. */
  resolve(link: string | undefined, base?: string): string | undefined;
  /** As `resolve`, for a link to a web page. */
  resolvePage(link: string | undefined, base?: string): string | undefined;
  /** Whether the URL alone shows it to be an article. */
  isArticle(url: string): boolean;
  /** Whether it can be one, when something else says that it is. */
  mayBeArticle(url: string): boolean;
  /** YYYY-MM-DD, or as much of it as the URL has. */
  dateOf(url: string): string | undefined;
}

/** The paths or URLs at which a crawl may begin. */
export function listEntrances({ origin, sitemaps = [], feeds = [], sections = {} }: SiteCrawl): string[] {
  const ofSections = Object.values(sections).flatMap(({ listing, feed }) => listing ?? feed ?? []);
  return ["/", origin, ...sitemaps, ...feeds, ...ofSections, "/sitemap.xml"];
}

export function compileSite(site: SiteCrawl): SiteUrls {
  const home = normaliseUrl(site.origin) as string;
  const bare = new URL(home).host.replace(/^www\./, "");
  const hosts = [bare, `www.${bare}`, ...(site.hosts ?? []).map((host) => host.toLowerCase())];
  const [articles, exclude] = [site.articles, site.exclude].map((source) => (source ? new RegExp(source) : undefined));

  const owns = (url: string): boolean => {
    const host = URL.parse(url)?.host ?? "";
    return hosts.some((own) => (own.startsWith("*.") ? host.endsWith(own.slice(1)) : host === own));
  };
  const resolve: SiteUrls["resolve"] = (link, base = home) => {
    const url = normaliseUrl(link, base);
    return url && owns(url) && !exclude?.test(url) ? url : undefined;
  };
  return {
    home,
    hasPattern: articles !== undefined,
    owns,
    resolve,
    resolvePage: (link, base) => {
      const url = resolve(link, base);
      const path = url?.split("?")[0];
      return path === undefined || notPage.test(new URL(path).pathname)
        ? undefined
        : site.keepQuery === false
          ? path
          : url;
    },
    isArticle: (url) => (articles ? articles.test(url) : url !== home && slug.test(new URL(url).pathname)),
    mayBeArticle: (url) => (articles ? articles.test(url) : url !== home && !isHomePage(url)),
    dateOf: (url) => {
      const { year, month, day } = articles?.exec(url)?.groups ?? {};
      return year && [year, month?.padStart(2, "0"), month && day?.padStart(2, "0")].filter(Boolean).join("-");
    },
  };
}
