/** One page's article: by its site's selectors, else by the generic extractor, else from JSON-LD. No I/O. */
import { parseDate } from "../../../formats/dates.ts";
import { limits } from "../../../formats/limits.ts";
import { InputError } from "../../../schemas/errors.ts";
import type { Era, SiteSelectors } from "../../../schemas/layout.ts";
import { compileSite, normaliseUrl } from "../crawl/urls.ts";
import { findShownDate, findStatedDate } from "./dates.ts";
import { decodePage, findDamage } from "./decoding.ts";
import {
  type Block,
  type Element,
  endsLikeSentence,
  fold,
  type ParsedPage,
  parseDocument,
  readBlocks,
  readLine,
  removeAll,
  selectAll,
  selectOne,
  splitBlocks,
  toBlock,
} from "./document.ts";
import { type Core, findBody, findCore } from "./generic.ts";
import { type Metadata, readMetadata } from "./metadata.ts";
import { type Line, type PageText, readPageText } from "./page-text.ts";
import { type Article, noArticle } from "./rows.ts";
import { chooseDescription, findStandfirst, type Standfirst } from "./standfirst.ts";

export interface SavedPage {
  readonly url: string;
  readonly body: Uint8Array;
  readonly contentType?: string | null;
}

export type Sites = Readonly<Record<string, SiteSelectors>>;

// A page that no selector matches must have this many characters in sentences: more, unless it says that it is an article.
const leastProse = { declared: 80, undeclared: 200 };

export async function extractArticle(page: SavedPage, sites: Sites): Promise<Article> {
  let site = findSite(page.url, sites);
  const refuse = (reason: string, detail: string): Article => ({ ...noArticle(page.url, reason, detail), site });
  const { encoding, html } = decodePage(page.body, page.contentType);
  if (html === undefined) return refuse("undecodable", `its bytes are not ${encoding}`);
  const document = parseDocument(html);
  if (document.isTooDeep) return refuse("unreadable", `its tags are nested over ${limits.markup} deep`);
  if (document.isCutShort) return refuse("cut short", "its HTML stops before its elements are closed");
  const metadata = readMetadata(document);
  const statedUrl = page.url.startsWith("file:") ? normaliseUrl(metadata.canonical) : undefined;
  if (statedUrl) site = findSite(statedUrl, sites);
  const selectors = site === null ? undefined : sites[site];

  const [eraName, era] = findEra(document, selectors) ?? [];
  if (!era) {
    const { pathname, search } = new URL(page.url);
    if (metadata.kind === "listing") return refuse("no article", "the page lists other pages");
    if (metadata.kind === "unknown" && pathname === "/" && search === "") return refuse("no article", "a home page");
  }
  if (metadata.kind === "live blog" || selectOne(document, selectors?.liveBlog)) {
    return refuse("live blog", "the page is a series of updates");
  }
  if (metadata.paywalled || selectOne(document, selectors?.paywall)) {
    return refuse("paywalled", "the page says that its text is for subscribers");
  }

  const section = readLine(selectOne(document, era?.section)) || metadata.section || null;
  const selected = selectOne(document, era?.summary);
  const heading = era && selectOne(document, era.title ?? "h1");
  const statedDate = readDate(selectOne(document, era?.date)) ?? findStatedDate(page.url, metadata);
  const layout = selected && statedDate ? undefined : readLayout(document, metadata);
  const title = readLine(heading) || (layout?.title ?? "");
  const date = statedDate ?? (layout && findShownDate(document, layout.page, layout.body)) ?? null;
  // Where the summary's selector finds nothing, the article most likely has none.
  const standfirst = !selected && (!era?.summary || layout?.standfirst?.isSure) ? layout?.standfirst : undefined;
  const shown = selected ? readLine(selected) : (standfirst?.text ?? "");

  if (era) document.$([heading, selected].filter((element) => element !== undefined)).remove();
  const [bodySource, blocks] = era ? [null, readEra(document, era)] : chooseBody(layout as Layout, metadata, shown);
  const shownLines = standfirst?.lines.map(({ text }) => text) ?? [];
  const apart = new Set([title, shown, ...shownLines].map(fold));
  const body = blocks.filter(({ text }) => text.length > 1000 || !apart.has(fold(text)));
  const prose = body.reduce((sum, { text }) => sum + (endsLikeSentence(text) ? text.length : 0), 0);
  const declared = metadata.kind === "article";
  if (era ? body.every((block) => block.heading) : prose < leastProse[declared ? "declared" : "undeclared"]) {
    if (era || declared) return refuse("empty", "the article has no text");
    return refuse("no article", "the page has no running text");
  }

  const summary = shown || (layout?.isInDoubt && !era ? "" : chooseDescription(metadata.descriptions, title, body));
  const damage = findDamage([title, summary, ...body.map(({ text }) => text)].join("\n"));
  if (damage) return refuse("undecodable", damage);
  if (isTeaser(document, body)) return refuse("paywalled", "its text breaks off at a paywall");
  const borrowed = era?.summary !== undefined && !selected && summary !== "";
  return {
    url: resolveCanonical(page.url, metadata.canonical, selectors),
    site,
    statedHost: statedUrl ? new URL(statedUrl).host : null,
    extractor: bodySource ?? `${site}:${eraName}${borrowed ? "+metadata" : ""}`,
    matched: era !== undefined && !borrowed,
    title,
    summary,
    lines: body.map((block) => block.text),
    headings: body.flatMap((block, index) => (block.heading ? [index] : [])),
    date,
    section,
    reason: null,
    detail: "",
  };
}

/** A site may have a paywall's markup on every page, so the text must also be short and break off. */
function isTeaser(document: ParsedPage, body: readonly Block[]): boolean {
  const isShort = body.reduce((sum, { text }) => sum + text.length, 0) < 1500;
  const breaksOff = /(?:…|\.\.\.)[\])]?$/.test(body.at(-1)?.text ?? "");
  return isShort && breaksOff && selectOne(document, "[class*=paywall i], [id*=paywall i]") !== undefined;
}

function findEra(document: ParsedPage, selectors: SiteSelectors | undefined): [string, Era] | undefined {
  return Object.entries(selectors?.eras ?? {})
    .sort(([a], [b]) => (a < b ? 1 : -1))
    .find(([, era]) => selectOne(document, era.title ?? "h1") && selectOne(document, era.body));
}

function readEra(document: ParsedPage, era: Era): Block[] {
  const matches = selectAll(document, era.body);
  const all = new Set<unknown>(matches);
  const outermost = matches.filter((match) => {
    let { parent } = match;
    while (parent && !all.has(parent)) parent = parent.parent;
    return !parent;
  });
  if (!era.drop) return readBlocks(outermost);
  removeAll(selectAll(document, era.drop, outermost));
  return readBlocks(document.$(outermost).not(era.drop).toArray());
}

/** Where the parts of an article are, as found without selectors. */
export interface Layout {
  readonly page: PageText;
  readonly title: string;
  readonly standfirst?: Standfirst;
  /** Whether the page may show a standfirst that was not taken. Its description is then likely to be another text. */
  readonly isInDoubt: boolean;
  readonly core?: Core;
  readonly body: readonly Line[];
}

export function readLayout(document: ParsedPage, metadata: Metadata): Layout {
  const page = readPageText(document, metadata);
  const title = chooseTitle(readLine(page.headline?.element), metadata);
  const core = findCore(page, metadata.body);
  const found = findStandfirst(page, core, metadata.descriptions, [title, metadata.pageTitle]);
  const standfirst = found === "doubtful" ? undefined : found;
  const body = (core ? findBody(page, core) : []).filter(
    ({ index }) => index > (standfirst?.lines.at(-1)?.index ?? -1),
  );
  return { page, title, standfirst, isInDoubt: found === "doubtful", core, body };
}

/** The heading that the page's metadata names, since the metadata itself may add the site's name. */
function chooseTitle(heading: string, { headline, pageTitle }: Metadata): string {
  const isNamed = pageTitle.startsWith(heading) && heading.length > pageTitle.length / 2;
  return (isNamed ? heading : headline) || heading || pageTitle;
}

/** JSON-LD's body often has captions in it and no paragraphs, so it counts only where the page shows much less. */
function chooseBody({ core, body }: Layout, { body: stated }: Metadata, shown: string): [string, Block[]] {
  const containers = new Set(core?.lines.map(({ holder }) => holder));
  const blocks = body.flatMap((line) => toBlock(line, containers.has(line.holder) ? line.holder : undefined) ?? []);
  while (blocks.at(-1)?.heading) blocks.pop();
  const lengthOf = (all: readonly Block[]): number => all.reduce((sum, { text }) => sum + text.length, 0);
  // Some sites put only a teaser there.
  if (stated.length < Math.max(200, 2 * lengthOf(blocks)) || /(?:…|\.\.\.)\]?\s*$/.test(stated.slice(-20))) {
    return ["generic", blocks];
  }
  const whole = splitBlocks(stated).map((block, index) =>
    index === 0 && block.text.startsWith(`${shown} `) ? { ...block, text: block.text.slice(shown.length + 1) } : block,
  );
  return lengthOf(whole) > 2 * lengthOf(blocks) ? ["json-ld", whole] : ["generic", blocks];
}

function readDate(element: Element | undefined): string | null {
  return element ? parseDate(element.attribs.datetime ?? element.attribs.content ?? readLine(element), "dmy") : null;
}

/** Refuses a selector that is no CSS, which would otherwise fail on some later page, without its name. */
export function checkSelectors(sites: Sites): void {
  const document = parseDocument("<p></p>");
  for (const [site, { eras = {}, paywall, liveBlog }] of Object.entries(sites)) {
    const ofEras = Object.entries(eras).flatMap(([name, era]) =>
      Object.entries(era).map(([part, selector]) => [`eras.${name}.${part}`, selector]),
    );
    for (const [path, selector] of [...ofEras, ...Object.entries({ paywall, liveBlog })]) {
      try {
        document.$.root().find(selector);
      } catch (error) {
        throw new InputError({
          message: `sites.${site}.${path} is "${selector}", which is not a CSS selector (${(error as Error).message}). Correct it.`,
        });
      }
    }
  }
}

export function findSite(url: string, sites: Sites): string | null {
  return Object.keys(sites).find((name) => compileSite(sites[name]).owns(url)) ?? null;
}

/** A canonical link counts unless it leaves the site or cannot be an article, as a careless template makes it. */
function resolveCanonical(url: string, link: string | undefined, site: SiteSelectors | undefined): string {
  const canonical = normaliseUrl(link, url);
  if (!canonical || !normaliseUrl(url)) return url;
  const { owns, mayBeArticle } = compileSite(site ?? { origin: new URL(url).origin });
  return owns(canonical) && mayBeArticle(canonical) ? canonical : url;
}
