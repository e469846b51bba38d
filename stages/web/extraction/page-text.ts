/** A whole page as lines of text, each with what its markup says of it, and the line that is the headline. */
import { isTextless } from "./clutter.ts";
import {
  type Element,
  endsLikeSentence,
  fold,
  isHeading,
  layOut,
  type ParsedPage,
  type Run,
  type Span,
} from "./document.ts";
import type { Metadata } from "./metadata.ts";
import { isGated, isRemarks, longestName, namesOf, type Role, roleOf } from "./roles.ts";

export interface Line extends Run {
  readonly index: number;
  /** How much running text it has outside links: none for a heading, a label or a link. */
  readonly weight: number;
}

export interface Box extends Span {
  readonly element: Element;
  readonly parent?: Box;
  readonly names: string;
  /** Its tag and class, less what only numbers it or is generated for it alone. */
  readonly look: string;
  readonly role?: Role;
  /** The nearest box with a role, which may be this one. None holds the headline. */
  readonly margin?: Box;
}

export interface PageText {
  readonly lines: readonly Line[];
  readonly headline?: Box;
  boxOf(line: Line): Box;
  linesIn(span: Span): readonly Line[];
  weightOf(span: Span): number;
}

export const holds = ({ from, to }: Span, index: number): boolean => from <= index && index < to;
export const isLink = ({ linked, size }: Run): boolean => linked >= 0.8 * size;

/** The box itself, or the nearest around it, that passes the test. */
export function closest(start: Box | undefined, test: (box: Box) => boolean): Box | undefined {
  let box = start;
  while (box && !test(box)) box = box.parent;
  return box;
}

function weigh(run: Run): number {
  if (run.size < 25 || run.linked > 0.6 * run.size || isHeading(run.holder)) return 0;
  return (run.size - run.linked) * (endsLikeSentence(run.text) ? 1 : 0.4);
}

export function readPageText({ $ }: ParsedPage, metadata: Metadata): PageText {
  const root = { name: "html", attribs: {}, children: $.root()[0].children } as Element;
  const { runs, spans } = layOut(root, isTextless);
  const lines = runs.map((run, index): Line => {
    run.text = run.text.trim();
    return Object.assign(run, { index, weight: weigh(run) });
  });
  const sums = [0];
  for (const { weight } of lines) sums.push(sums[sums.length - 1] + weight);
  const linesIn = ({ from, to }: Span): Line[] => lines.slice(from, to);
  const weightOf = ({ from, to }: Span): number => sums[to] - sums[from];

  const title = findHeadline(spans, lines, metadata, weightOf);
  const titleAt = title ? (spans.get(title) as Span).from : -1;
  const judge = (element: Element, span: Span, names: string): Role | undefined => {
    if (holds(span, titleAt) || /^(?:html|body|main)$/.test(element.name)) return undefined;
    const role = roleOf(element, names) ?? (isCard(span, lines) ? "marginal" : undefined);
    const weight = weightOf(span);
    if (!role || weight < 250 || element.name === "figure" || isRemarks(element)) return role;
    const paragraphs = linesIn(span).filter((line) => line.weight >= 50).length;
    const isText = paragraphs >= Math.max(3, (span.to - span.from) / 2);
    if (role === "marginal") return isText && weight >= 600 && isGated(element, names) ? undefined : role;
    // It holds the first text after the headline, so it may be the body's wrapper.
    const isFirst = span.from > titleAt && weightOf({ ...span, from: titleAt + 1, to: span.from }) < 200;
    return isText && isFirst ? "marginal" : role;
  };
  const classesOf = ({ attribs }: Element): string[] =>
    attribs.class
      ?.slice(0, longestName)
      .replace(/[-_]\d+\b/g, "")
      .match(/\S+/g) ?? [];
  const uses = Map.groupBy([...spans.keys()].flatMap(classesOf), (name) => name);
  const isGenerated = (name: string): boolean => uses.get(name)?.length === 1 && /\d/.test(name);
  const lookOf = (element: Element): string => {
    const classes = classesOf(element);
    const shared = classes.filter((name) => !isGenerated(name));
    return `${element.name}.${(shared.some((name) => uses.get(name)?.length !== 1) ? shared : classes).join(" ")}`;
  };

  const boxes = new Map<Element, Box>();
  const around: Box[] = [];
  for (const [element, span] of [...spans].reverse()) {
    while (around.length > 0 && !holds(around[around.length - 1], span.from)) around.pop();
    const [parent, names] = [around.at(-1), namesOf(element)];
    const role = judge(element, span, names);
    const box: { -readonly [Key in keyof Box]: Box[Key] } = {
      ...span,
      element,
      parent,
      names,
      look: lookOf(element),
      role,
    };
    box.margin = role ? box : parent?.margin;
    boxes.set(element, box);
    around.push(box);
  }
  const boxOf = ({ holder }: Line): Box => boxes.get(holder) as Box;
  return { lines, headline: title && boxes.get(title), boxOf, linesIn, weightOf };
}

/** A card for another article: a link that is a heading or has a picture, and at most one paragraph after it. */
function isCard(span: Span, all: readonly Line[]): boolean {
  if (span.to - span.from > 8) return false;
  const lines = all.slice(span.from, span.to);
  const title = lines.findIndex((line) => line.size >= 15 && isLink(line) && (span.hasMedia || isHeading(line.holder)));
  const paragraphs = lines.filter((line) => line.weight >= 40);
  if (title < 0 || lines.length === 1 || paragraphs.length > 1) return false;
  return paragraphs.every(({ index, size }) => index > span.from + title && size < 350);
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** The share of a text's words that another has too. */
export function shareIn(text: string, other: string): number {
  const [words, known] = [wordsOf(text), new Set(wordsOf(other))];
  return words.filter((word) => known.has(word)).length / (words.length || 1);
}

/** Each heading is compared with so many characters of a title. */
const longestTitle = 500;

/** The heading that is most like the page's titles. An `h1` need not be, since those are often written for search. */
function findHeadline(
  spans: ReadonlyMap<Element, Span>,
  lines: readonly Line[],
  { headline, pageTitle }: Metadata,
  weightOf: (span: Span) => number,
): Element | undefined {
  const titles = [headline, pageTitle].filter(Boolean).map((title) => title.slice(0, longestTitle));
  let [best, bestScore] = [undefined as Element | undefined, 0];
  for (const [element, { from, to }] of spans) {
    if (!/^h[1-3]$/.test(element.name) || to - from > 4) continue;
    const own = lines.slice(from, to);
    const text = own.map((line) => line.text).join(" ");
    const likeness = Math.max(0, ...titles.map((title) => Math.sqrt(shareIn(text, title) * shareIn(title, text))));
    const isFirstLevel = element.name === "h1";
    if (!isFirstLevel && likeness < 0.6) continue;
    const isName = fold(text).length < 15;
    // A bar at the top of the window may repeat the headline, far from the text.
    const nearness = Math.min(1, weightOf({ from: to, to: Math.min(to + 50, lines.length), hasMedia: false }) / 500);
    const score = likeness + nearness + (isFirstLevel ? 0.7 : 0) - (own.every(isLink) ? 0.25 : 0) - (isName ? 0.5 : 0);
    if (score > bestScore) [best, bestScore] = [element, score];
  }
  return best;
}
