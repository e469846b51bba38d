/** The body of an article on a site that nothing is known about, by Mozilla's Readability. It alters the document. */
import { Readability } from "@mozilla/readability";
import { load } from "cheerio/slim";
import { parseHTML } from "linkedom";
import { type Block, readBlocks } from "./blocks.ts";
import { isClutter, isInline } from "./clutter.ts";
import { type Document, type Element, isElement, type Node } from "./document.ts";

export function findBody({ $ }: Document): Block[] {
  const root = $.root()[0];
  const prose = new Map<Node, number>();
  const total = measureProse(root, prose);

  // Readability's time grows with the tree, so it gets only what could be the article.
  const render = (node: Node): string => {
    if (!isElement(node)) return node.type === "text" ? escapeText(node.data) : "";
    // A wrapper of the whole page may be a form, or have a class such as "has-sidebar".
    const wrapper = (prose.get(node) ?? 0) > total / 2;
    if (!wrapper && (isClutter(node) || isTeaser(node, prose)))
      return isInline(node) || node.name === "img" ? "" : "<br>";
    if (node.name === "br") return "<br>";
    const inside = node.children.map(render).join("");
    if (!isInline(node) && !/\S/.test(inside.replaceAll("<br>", ""))) return inside === "" ? "" : "<br>";
    if (node.name === "a") return `<a href="/">${inside}</a>`;
    if (isInline(node)) return inside;
    const name = /^(?:html|body|form)$/.test(node.name) ? "div" : node.name;
    const names = `${node.attribs.class ?? ""} ${node.attribs.id ?? ""}`.replace(/[^\w -]/g, "");
    return `<${name} class="${wrapper ? "" : names}">${inside}</${name}>`;
  };

  const { document } = parseHTML(`<html><head></head><body>${root.children.map(render).join("")}</body></html>`);
  // Below this length Readability starts again with looser rules. Its default of 500 is more than a news brief has.
  const content = new Readability(document, { charThreshold: 140, disableJSONLD: true }).parse()?.content;
  return readBlocks(
    load(content ?? "")
      .root()
      .children()
      .toArray(),
  );
}

const escapeText = (text: string): string => text.replace(/\s+/g, " ").replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** Records for each element how much running text it holds outside links. */
function measureProse(node: Node, prose: Map<Node, number>): number {
  if (node.type === "text") {
    const length = node.data.trim().length;
    return length >= 40 ? length : 0;
  }
  if (!("children" in node) || (isElement(node) && /^(?:a|head|noscript|template)$/.test(node.name))) return 0;
  const length = node.children.reduce((sum, child) => sum + measureProse(child, prose), 0);
  prose.set(node, length);
  return length;
}

/** A short card for another article: its first heading is a link. */
function isTeaser(element: Element, prose: Map<Node, number>): boolean {
  if (!/^(?:article|li)$/.test(element.name) || (prose.get(element) ?? 0) > 500) return false;
  return findHeadingLink(element, false) ?? false;
}

function findHeadingLink(element: Element, inLink: boolean): boolean | undefined {
  const children = element.children.filter(isElement);
  if (/^h[1-6]$/.test(element.name)) {
    return element.name !== "h1" && (inLink || children.some((child) => child.name === "a"));
  }
  for (const child of children) {
    const found = findHeadingLink(child, inLink || child.name === "a");
    if (found !== undefined) return found;
  }
  return undefined;
}
