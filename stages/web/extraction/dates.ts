/** The day on which an article was published, where no selector gives it. */
import { parseDate } from "../../../formats/dates.ts";
import { type Element, type ParsedPage, readLine, selectAll, selectOne, tidyLine } from "./document.ts";
import type { Metadata } from "./metadata.ts";
import { closest, type Line, type PageText } from "./page-text.ts";
import { namesOf } from "./roles.ts";

const isPlausible = (day: string | null): day is string => day !== null && day > "1800" && day < "2100";
const revised = /aggiorna|modific|actualiza|updat|modified/i;
const published = /pubblica|publish|publica|posted|edizione|articolo/i;
const labels = /(?=aggiorna|modific|actualiza|updat|modified|pubblicat|published|publicad|posted)/i;
/** As in "the vote of 8 June", or "open until 8 June". */
const ofEvent =
  /^\D*\b(?:(?:del|dal|al|(?:entro|verso|per|dopo) il|desde el|hasta el|since|until|from|of) |(?:de|da|a)ll['’])\d/i;

/** The URL has the publisher's own day, where metadata may be in UTC. */
export function findStatedDate(url: string, { dates }: Metadata): string | undefined {
  const written = [/\/(\d{4}\/\d\d\/\d\d)\//.exec(url)?.[1] ?? "", ...dates];
  return written.map((text) => parseDate(text)).find(isPlausible);
}

/** A date in a short line by the headline, or just after the body. One in a sentence, a teaser or the masthead is not it. */
export function findShownDate(document: ParsedPage, page: PageText, body: readonly Line[]): string | undefined {
  const { headline, boxOf } = page;
  const [first, last] = [body[0]?.index ?? headline?.to, body.at(-1)?.index ?? headline?.to];
  if (first === undefined || last === undefined) return undefined;
  const from = Math.min(headline?.to ?? first - 6, first);
  const story = closest(headline?.parent, (box) => box.to > last);
  const isOwnBox = story !== undefined && !/^(?:body|html)$/.test(story.element.name);
  const zones = [
    page.lines.slice(Math.max(from, 0), Math.min(first + 1, from + 60)),
    isOwnBox ? page.lines.slice(Math.max(story.from, from - 5), from).reverse() : [],
    page.lines.slice(last, Math.min(last + 4, story?.to ?? 0)),
  ];
  // 03/04/2021 is read only where the language settles it.
  const order = /^(?:it|es|fr|de|pt|en-gb)\b/i.test(selectOne(document, "html")?.attribs.lang ?? "")
    ? "dmy"
    : undefined;

  const readDays = (line: Line): Dated[] => {
    const { margin } = boxOf(line);
    const isElsewhere = margin && !/ (?:authors?|autore?|byline|timestamp|share|social|footer) /.test(margin.names);
    if (line.size > 120 || isElsewhere || boxOf(line) === headline) return [];
    const text = tidyLine(line.text);
    const times = line.inner.name === "time" ? [line.inner] : selectAll(document, "time", [line.holder]);
    const stated = readTimes(times, text);
    if (stated.length > 0 || (text.length > 40 && /\p{L}{2}[.!?]$/u.test(text)) || /^h[1-3]$/.test(line.holder.name))
      return stated;
    return readWords(text, order);
  };
  const dated = zones
    .flat()
    .flatMap(readDays)
    .filter(({ day }) => isPlausible(day));
  return (dated.find(({ isRevision }) => !isRevision) ?? dated[0])?.day ?? undefined;
}

interface Dated {
  readonly day: string | null;
  readonly isRevision: boolean;
}

/** A `time` is a revision's by its names, or by the words before it in the line. */
function readTimes(times: readonly Element[], text: string): Dated[] {
  let from = 0;
  return times.flatMap((time) => {
    const own = readLine(time);
    const at = Math.max(from, text.indexOf(own, from));
    const label = text.slice(from, at) + own.split(/\d/)[0];
    from = at + own.length;
    const [day, names] = [parseDate(time.attribs.datetime ?? ""), namesOf(time)];
    // WordPress marks an article that was never revised as both.
    return day ? [{ day, isRevision: revised.test(label) || (revised.test(names) && !published.test(names)) }] : [];
  });
}

/** One line may give both the day of publication and that of a revision. */
function readWords(text: string, order: "dmy" | undefined): Dated[] {
  return text.split(labels).flatMap((part) => {
    const isLabelled = revised.test(part) || published.test(part) || /\d:\d\d/.test(part);
    if (!isLabelled && ofEvent.test(part)) return [];
    const written = /\b(?:\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4}-\d\d-\d\d)\b/.exec(part)?.[0] ?? part.replace(/^\d+$/, "");
    return [{ day: parseDate(written, order), isRevision: revised.test(part.split(/\d/)[0]) }];
  });
}
