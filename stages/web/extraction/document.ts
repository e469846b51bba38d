/** From a page's HTML to its text: the HTML tree, and its paragraphs as a browser would lay them out. */
import { type CheerioAPI, load } from "cheerio/slim";
import { limits } from "../../../formats/limits.ts";
import { cleanText } from "../../../text/cleaning.ts";
import { readTags } from "../markup.ts";
import { isClutter, isClutterText, isInline, isTextless } from "./clutter.ts";

export type Node = ReturnType<CheerioAPI["root"]>[number]["children"][number];
export type Element = Extract<Node, { attribs: unknown }>;

export interface ParsedPage {
  readonly $: CheerioAPI;
  /** The text of each JSON-LD script. */
  readonly linkedData: readonly string[];
  /** Whether it stops with elements open that HTML wants closed, as half a download does. */
  readonly isCutShort: boolean;
  /** Whether its tags are nested beyond the limit. Its tree is then empty. */
  readonly isTooDeep: boolean;
}

export const isElement = (node: Node): node is Element => "attribs" in node;

/** Scripts, styles and drawings are most of a news page, and are cut out before parsing. */
export function parseDocument(html: string): ParsedPage {
  const kept: string[] = [];
  const linkedData: string[] = [];
  const unclosed = new Set<string>();
  const openings = /<!--|<(script|style|svg)(?:\s[^<>]*)?(?<!\/)>/gi;
  let from = 0;
  for (let opening = openings.exec(html); opening; opening = openings.exec(html)) {
    const name = (opening[1] ?? "comment").toLowerCase();
    if (unclosed.has(name)) continue;
    closings[name].lastIndex = openings.lastIndex;
    const closing = closings[name].exec(html);
    if (!closing) {
      unclosed.add(name);
      continue;
    }
    if (opening[0].includes("ld+json")) linkedData.push(html.slice(openings.lastIndex, closing.index));
    kept.push(html.slice(from, opening.index));
    from = openings.lastIndex = closings[name].lastIndex;
  }
  const markup = kept.join("") + html.slice(from);
  const isTooDeep = (markup.match(/<[a-z]/gi)?.length ?? 0) > limits.markup && !readTags(markup);
  return { $: load(isTooDeep ? "" : markup), linkedData, isTooDeep, isCutShort: isCutShort(markup) };
}

function isCutShort(markup: string): boolean {
  if (/<\/(?:body|html)\s*>/i.test(markup)) return false;
  const count = (tags: RegExp): number => markup.match(tags)?.length ?? 0;
  return count(/<(?:div|article|main|section)[\s>]/gi) > count(/<\/(?:div|article|main|section)\s*>/gi);
}

const closings: Record<string, RegExp> = {
  comment: /-->/g,
  script: /<\/script\s*>/gi,
  style: /<\/style\s*>/gi,
  svg: /<\/svg\s*>/gi,
};

/** cheerio compares each place where a search starts with each other one, so it gets only so many at once. */
const mostStarts = 256;

/** The elements that match, in the page or inside the given ones. */
export function selectAll({ $ }: ParsedPage, selector: string, within?: readonly Element[]): Element[] {
  const roots: readonly Node[] = within ?? $.root().toArray();
  const found: Element[][] = [];
  // After a first part that names :scope, and matches nothing, a search starts at a root and not at each of its children.
  for (let at = 0; at < roots.length; at += mostStarts)
    found.push(
      $(roots.slice(at, at + mostStarts))
        .find(`:scope:not(*), ${selector}`)
        .toArray(),
    );
  const outside = new Set(roots);
  return found.flat().filter((element) => !outside.has(element));
}

/** The first element that matches. */
export function selectOne(page: ParsedPage, selector: string | undefined): Element | undefined {
  return selector === undefined ? undefined : selectAll(page, selector)[0];
}

/** cheerio's own `remove` goes through all the siblings of each element. */
export function removeAll(elements: readonly Element[]): void {
  const removed = new Set<Node>(elements);
  for (const parent of new Set(elements.map(({ parent }) => parent))) {
    if (parent) parent.children = parent.children.filter((child) => !removed.has(child));
  }
}

export interface Block {
  readonly text: string;
  readonly heading: boolean;
}

export const tidyLine = (text: string): string => cleanText(text.replace(/\s+/g, " ")).replaceAll("\n", " ");

/** Letters and digits only, since metadata often has other quotation marks than the page. */
export const fold = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");

export const endsLikeSentence = (text: string): boolean => /[.!?。！？؟।]["'“”‘’«»)」]*$/.test(text.slice(-8));

/** Widgets leave their labels in bare elements such as `div`, but some sites write their paragraphs in them too. */
export const isProse = (text: string): boolean => text.length >= 40 && endsLikeSentence(text);

/** Text with no line break in it. */
export interface Run {
  text: string;
  /** How many characters it has besides white space, and how many of those are in links and in bold type. */
  size: number;
  linked: number;
  bold: number;
  /** Whether it has a letter outside its links. */
  hasOwnWords: boolean;
  /** The nearest element around it that is not inline. */
  readonly holder: Element;
  /** The innermost element around all of its text. */
  inner: Element;
}

/** The runs that an element holds: from the first, and up to the last plus one. */
export interface Span {
  readonly from: number;
  readonly to: number;
  /** Whether it holds a picture, a player or a control. */
  readonly hasMedia: boolean;
}

export interface Flow {
  readonly runs: readonly Run[];
  /** Of the elements that are not inline and hold text, inner ones first. */
  readonly spans: ReadonlyMap<Element, Span>;
}

const media = /^(?:img|picture|figure|video|audio|iframe|button|input|form)$/;

/** Ten to the third must not become 103. */
const raise = (text: string): string =>
  /^[-−]?\d+$/.test(text) ? text.replace(/./g, (sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(sign)] ?? "⁻") : text;

export function layOut(root: Element, isSkipped: (element: Element) => boolean): Flow {
  const [runs, spans] = [[] as Run[], new Map<Element, Span>()];
  let open: Run | undefined;
  let mediaMet = 0;
  // Reading the end of the open run would copy all of it.
  let lastText = "";

  const addText = (text: string, parent: Element, holder: Element, inLink: boolean, inBold: boolean): void => {
    lastText = text;
    if (!/\S/.test(text)) {
      if (open) open.text += text;
      return;
    }
    if (!open) {
      open = { text: "", size: 0, linked: 0, bold: 0, hasOwnWords: false, holder, inner: parent };
      runs.push(open);
    }
    const size = text.replace(/\s+/g, "").length;
    open.text += text;
    open.size += size;
    if (inLink) open.linked += size;
    else open.hasOwnWords ||= /\p{L}/u.test(text);
    if (inBold) open.bold += size;
    if (open.inner !== parent) open.inner = holder;
  };
  const visit = (element: Element, outer: Element, inLink: boolean, inBold: boolean): void => {
    const { name } = element;
    const isBlock =
      element === root || !(isInline(element) || name === "img" || (name.includes("-") && outer.name === "p"));
    const [from, mediaBefore, holder] = [runs.length, mediaMet, isBlock ? element : outer];
    if (media.test(name)) mediaMet++;
    if (isBlock) open = undefined;
    if (element === root || !isSkipped(element)) {
      const [linked, bold] = [
        inLink || (name === "a" && element !== root),
        inBold || name === "b" || name === "strong",
      ];
      for (const child of element.children) {
        if (isElement(child)) visit(child, holder, linked, bold);
        else if (child.type === "text") {
          const isExponent = name === "sup" && open !== undefined && /\d/.test(lastText.slice(-1));
          addText(isExponent ? raise(child.data) : child.data, element, holder, linked, bold);
        }
      }
    }
    if (!isBlock) return;
    open = undefined;
    if (runs.length > from) spans.set(element, { from, to: runs.length, hasMedia: mediaMet > mediaBefore });
  };
  visit(root, root, false, false);
  return { runs, spans };
}

/** All of an element's text on one line, as for a title. */
export function readLine(element: Element | undefined): string {
  return tidyLine((element ? layOut(element, isClutter).runs : []).map((run) => run.text).join(" "));
}

export const isHeading = ({ name }: Element): boolean => /^h[1-6]$/.test(name);
export const isParagraph = ({ name }: Element): boolean => /^(?:p|li|blockquote|dd|dt|pre)$/.test(name);

/** A run as a line of the body, unless it cannot be one. In a `container`, bare text is a paragraph however short. */
export function toBlock({ text: raw, linked, hasOwnWords, holder }: Run, container?: Element): Block | undefined {
  const text = tidyLine(raw);
  const heading = isHeading(holder);
  if (!/[\p{L}\p{N}]/u.test(text) || holder.name === "h1" || isClutterText(text, linked > 0)) return undefined;
  // A line that is only a link is the title of another article.
  if (!heading && linked > 0 && !hasOwnWords && !text.endsWith(".")) return undefined;
  return heading || holder === container || isParagraph(holder) || isProse(text) ? { text, heading } : undefined;
}

/** The paragraphs and subheadings in the given elements, none of which holds another. */
export function readBlocks(roots: readonly Element[]): Block[] {
  const read = (isSkipped: (element: Element) => boolean): Block[] =>
    roots.flatMap((root) => layOut(root, isSkipped).runs.flatMap((run) => toBlock(run, root) ?? []));
  const blocks = read(isClutter);
  if (blocks.some(({ text }) => isProse(text))) return blocks;

  // The body's own wrapper may have a name such as "subscription-content".
  const wrappers = new Set<Element>();
  for (const root of roots) {
    const { runs, spans } = layOut(root, (element) => isTextless(element) || element.name === "figure");
    const proseIn = ({ from, to }: Pick<Span, "from" | "to">): number =>
      runs.slice(from, to).filter((run) => run.hasOwnWords && isProse(run.text.trim())).length;
    const all = proseIn({ from: 0, to: runs.length });
    for (const [element, span] of spans) {
      if (isClutter(element) && proseIn(span) > Math.max(1, all / 2)) wrappers.add(element);
    }
  }
  return wrappers.size > 0 ? read((element) => isClutter(element) && !wrappers.has(element)) : blocks;
}

/** The blocks of a body that came as a string, as in JSON-LD. */
export function splitBlocks(body: string): Block[] {
  return cleanText(body)
    .split("\n")
    .filter((text) => text !== "" && !isClutterText(text, false))
    .map((text) => ({ text, heading: text.length < 100 && !/[.!?:;…]["'”’»)]*$/.test(text) }));
}
