/** What a crawler needs of an HTML page, read in one pass, with no tree and no knowledge of its layout. */
import { decodeBuffer } from "encoding-sniffer";
import { readTags } from "../markup.ts";

export interface Link {
  readonly href: string;
  /** In a headline, or in the menus and margins that every page repeats. */
  readonly place: "heading" | "frame" | "content";
}

export interface Outline {
  readonly links: Link[];
  readonly feeds: string[];
  base?: string;
  canonical?: string;
  /** From og:url, or the comment that a browser adds on saving. */
  statedUrl?: string;
  next?: string;
  /** YYYY-MM-DD. */
  date?: string;
  title: string;
  /** The text of its `h1` elements. */
  headline: string;
  /** The text of its paragraphs, less links and the frame. */
  prose: string;
  /** How many characters of text it has in any element, less links and the frame. */
  textLength: number;
  hasHeadline: boolean;
  hasScripts: boolean;
  /** It asks robots not to follow its links. */
  noFollow: boolean;
  /** It asks robots not to use it for AI. */
  noAi?: boolean;
  tdmReservation?: string;
}

type Attributes = Readonly<Record<string, string | undefined>>;

const unseen = new Set(["script", "style", "noscript", "template", "svg", "title"]);
const frames = new Set(["nav", "aside", "footer", "header"]);
const leastProse = 150;
const leastText = 600;

export const isHtml = (contentType = ""): boolean => contentType === "" || /html/i.test(contentType);
export const hasProse = ({ prose, textLength }: Outline): boolean =>
  prose.length >= leastProse || textLength >= leastText;
/** Next to no text, but scripts that could bring it. */
export const needsBrowser = (outline: Outline): boolean => outline.hasScripts && !hasProse(outline);

const dayOf = (text: string | undefined): string | undefined => /^\d{4}-\d\d-\d\d/.exec(text ?? "")?.[0];

function readMetadata(outline: Outline, tag: string, attributes: Attributes): void {
  const { href, content, type = "" } = attributes;
  const rel = attributes.rel?.toLowerCase().split(/\s+/) ?? [];
  const name = (attributes.property ?? attributes.name)?.toLowerCase();
  if (rel.includes("next")) outline.next ??= href;
  if (tag === "base") outline.base ??= href;
  if (tag === "link" && rel.includes("canonical")) outline.canonical ??= href;
  if (tag === "link" && href && rel.includes("alternate") && /rss|atom/i.test(type)) outline.feeds.push(href);
  if (name === "og:url") outline.statedUrl = content;
  if (name === "article:published_time") outline.date ??= dayOf(content);
  if (name === "robots" && /\b(nofollow|none)\b/i.test(content ?? "")) outline.noFollow = true;
  if ((name === "robots" || name === "sunto") && /\bnoai\b/i.test(content ?? "")) outline.noAi = true;
  if (name === "tdm-reservation") outline.tdmReservation ??= content;
}

export function outlinePage(body: Uint8Array, contentType = ""): Outline {
  const html = decodeBuffer(Buffer.from(body.buffer, body.byteOffset, body.length), {
    transportLayerEncodingLabel: /charset=["']?([\w-]+)/i.exec(contentType)?.[1],
    defaultEncoding: "utf-8",
  });
  const outline: Outline = {
    ...{ links: [], feeds: [], title: "", headline: "", prose: "", textLength: 0 },
    ...{ hasHeadline: false, hasScripts: false, noFollow: false },
  };
  const depth = { unseen: 0, frame: 0, heading: 0, a: 0, p: 0, article: 0, title: 0, h1: 0 };
  let [structuredData, inStructuredData] = ["", false];
  let firstTime: string | undefined;

  const track = (tag: string, step: number): void => {
    if (unseen.has(tag)) depth.unseen += step;
    // An article's own header holds its headline.
    if (frames.has(tag) && (tag !== "header" || depth.article === 0)) depth.frame += step;
    if (/^h[1-4]$/.test(tag)) depth.heading += step;
    if (tag === "a" || tag === "p" || tag === "article" || tag === "title" || tag === "h1") depth[tag] += step;
  };
  const onopentag = (tag: string, attributes: Attributes): void => {
    track(tag, 1);
    if (tag === "a" || tag === "link" || tag === "meta" || tag === "base") readMetadata(outline, tag, attributes);
    if (tag === "a" && attributes.href && !/\bnofollow\b/i.test(attributes.rel ?? "")) {
      const place = depth.frame > 0 ? "frame" : depth.heading > 0 ? "heading" : "content";
      outline.links.push({ href: attributes.href, place });
    }
    if (tag === "h1") outline.hasHeadline = true;
    if (tag === "time" && depth.frame === 0) firstTime ??= dayOf(attributes.datetime);
    inStructuredData = tag === "script" && /ld\+json/i.test(attributes.type ?? "");
    if (tag === "script" && /^$|script|module/i.test(attributes.type ?? "")) outline.hasScripts = true;
  };
  const ontext = (text: string): void => {
    if (inStructuredData && depth.unseen > 0) structuredData += text;
    if (depth.title > 0) outline.title += text;
    if (depth.h1 > 0) outline.headline += text;
    if (depth.unseen + depth.frame + depth.a > 0) return;
    const words = text.trim();
    outline.textLength += words.length;
    if (depth.p > 0) outline.prose += words;
  };
  const oncomment = (comment: string): void => {
    outline.statedUrl ??= /saved from url=\(\d+\)(\S+)/.exec(comment)?.[1];
  };
  readTags(html, { onopentag, onclosetag: (tag) => track(tag, -1), ontext, oncomment });

  outline.date ??= dayOf(/"datePublished"\s*:\s*"([^"]*)/.exec(structuredData)?.[1]) ?? firstTime;
  outline.textLength += /"articleBody"\s*:\s*"(.*?)(?<!\\)"/s.exec(structuredData)?.[1].length ?? 0;
  return outline;
}
