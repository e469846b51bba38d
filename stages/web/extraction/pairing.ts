/** What a pair takes from an article: its source and target, whole or as Landro et al. made them, and its topic. */
import type { SitePairing } from "../../../schemas/layout.ts";
import type { Article } from "./rows.ts";

/** The target is empty where the article has no summary. */
export function makeTexts(
  { title, summary, lines, headings }: Pick<Article, "title" | "summary" | "lines" | "headings">,
  { titleInTarget = false, published }: SitePairing,
  asPublished: boolean,
): { source: string; target: string } {
  const withTitle = titleInTarget && title !== "";
  if (asPublished && published) {
    const skipped = new Set(headings);
    const paragraphs = lines.filter((_, index) => !skipped.has(index)).slice(0, published.paragraphs);
    return { source: paragraphs.join(" "), target: withTitle ? joinAsPublished(title, summary) : summary };
  }
  return { source: lines.join("\n"), target: withTitle && summary ? joinSentences(title, summary) : summary };
}

function joinSentences(title: string, summary: string): string {
  const close = (text: string): string => (/[.!?…]["'”’»)]*$/.test(text) ? text : `${text}.`);
  // A title that ends in a comma or a colon runs on into its subtitle.
  return `${/[,:;]$/.test(title) ? title : close(title)} ${close(summary)}`;
}

/** Keeps the notebook's quirks, such as a stop after a question mark, since the published targets have them. */
function joinAsPublished(title: string, summary: string): string {
  const [closed, runsOn] = [/[?.]$/.test(title), title.endsWith(",")];
  if (summary === "") return closed ? title : `${runsOn ? title.slice(0, -1) : title}.`;
  const stopped = summary.endsWith(".");
  const rest = runsOn || (closed && !stopped) ? summary[0].toLowerCase() + summary.slice(1) : summary;
  return `${title}${closed || runsOn ? "" : "."} ${rest}${stopped ? "" : "."}`;
}

const fold = (name: string): string =>
  name
    .normalize("NFD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

interface Filing {
  readonly url: string;
  readonly section: string | null;
  readonly listedIn?: string | null;
}

/** From the most telling to the least: the URL's folders from the deepest, its subdomain, then the sections. */
function listPlaces({ url, section, listedIn }: Filing): string[] {
  const { hostname, pathname } = new URL(url);
  const folders = pathname.split("/").filter(Boolean).slice(0, -1).reverse();
  return [...folders, ...hostname.split(".").slice(0, -2), section ?? "", listedIn ?? ""].map(fold).filter(Boolean);
}

export function findTopic(filing: Filing, { topicNames = {}, otherTopic }: SitePairing = {}): string | null {
  const names = new Map(Object.entries(topicNames).map(([place, topic]) => [fold(place), topic]));
  const named = listPlaces(filing).find((place) => names.has(place));
  return names.get(named ?? "") ?? otherTopic ?? filing.section ?? filing.listedIn ?? null;
}

/** Whether an article is in one of the wanted topics, each given by its name or by a section's. */
export function isInTopics(filing: Filing, wanted: readonly string[], pairing?: SitePairing): boolean {
  const topic = findTopic(filing, pairing) ?? "";
  const own = new Set([fold(topic), ...listPlaces(filing)]);
  return wanted.some((name) => own.has(fold(name)));
}
