/** Which site a page is on, and which URL it goes by. */
import type { SiteSelectors } from "../../schemas/layout.ts";
import { compileSite, normaliseUrl } from "../scrape/urls.ts";

export function findSite(url: string, sites: Readonly<Record<string, SiteSelectors>>): string | null {
  return Object.keys(sites).find((name) => compileSite(sites[name]).owns(url)) ?? null;
}

/** A canonical link counts unless it leaves the site, or is the home page, as a careless template makes it. */
export function resolveCanonical(url: string, link: string | undefined, site: SiteSelectors = { origin: url }): string {
  const canonical = normaliseUrl(link, url);
  if (!canonical || canonical === new URL("/", canonical).href) return url;
  // A page saved without its address has only this link to tell it.
  return !/^https?:/.test(url) || compileSite(site).owns(canonical) ? canonical : url;
}
