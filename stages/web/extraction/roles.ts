/** What an element is for, on a site whose selectors are unknown, as far as its tag and its names tell. */
import { isHidden } from "./clutter.ts";
import { type Element, isHeading } from "./document.ts";

/** Matches any of the words, whole, in what `namesOf` gives. */
const anyOf = (words: string): RegExp =>
  new RegExp(` (?:${words.trim().split(/\s+/).join("|").replaceAll("_", " ")}) `);

const naming = /^(?:class|id|itemprop|role|data-(?:test-?id|test|qa|component|module|area|block|type|gu-name|cy))$/;
// They tell a state, a subject or a style, as in "has-sidebar", "tag-social" and "md:text-caption".
const aside = /(?<=^|\s)(?:(?:has|with|no|not|is|tag|category|format)-\S*|\S*[:[]\S*)/g;

/** So many characters of an attribute count, since every line in the element is judged by them. */
export const longestName = 2000;

/** An element's class, id and the like, as lower-case words with a space on each side. */
export function namesOf(element: Element): string {
  let names = "";
  for (const attribute in element.attribs) {
    // A heading's id is often made from its words.
    if (naming.test(attribute) && !(attribute === "id" && isHeading(element)))
      names += ` ${element.attribs[attribute].slice(0, longestName)}`;
  }
  if (element.name.includes("-")) names += ` ${element.name}`;
  const words = names.replace(aside, "").replace(/([a-z])(?=[A-Z][a-z]{2})/g, "$1 ");
  return `${words.toLowerCase().replace(/[^a-z]+/g, " ")} `;
}

const foreign = anyOf(`comments? commenti comentarios? kommentare? disqus captions? didascalia bildunterschrift credits?
  cookies? consent gdpr footer contentinfo navigation dialog modal popup sr_only visually_hidden screen_reader`);
const marginal = anyOf(`ads? adv advert(?:isement|ising)? banner promo(?:tion)?s? sponsored outbrain taboola
  related correlat[ei] relacionad[ao]s? recommend(?:ed|ations?)? recirc(?:ulation)? read_(?:also|more|next) readmore
  more_(?:stories|news|articles|on) most_(?:read|popular) trending leggi_anche teasers? newsletters? sign_?up subscribe
  subscription donat(?:e|ion) cta call_to_action share sharing social (?:jw)?player embed tweet instagram breadcrumbs?
  sidebar complementary authors? autore? byline bio biography tags copyright disclaimer gallery slider slideshow carousel
  info_?box fact_?box pull_?quote timestamp feedback toolbar toc (?:post|entry|article)_?meta(?:data)?`);
const gate = anyOf("subscribe subscription read_more readmore teaser");
const standfirst =
  anyOf(`stand_?first sub_?title sub_?head(?:line|er|ing)? de[c]?k strap(?:line)? summary abstract excerpt
  lead lede leadtext intro introduction introtext teaser(?:text)? description synopsis sommario sottotitolo sottit catenaccio
  subtitulo entradilla sumario bajada chapo chapeau vorspann untertitel unterzeile einleitung ingress perex`);
const picture = anyOf("image img photo foto picture bild immagine imagen video");
const signature = anyOf("authors? autore? byline bio date dateline time timestamp published kicker occhiello overline");

/** "foreign" text is never an article's. "marginal" text seldom is, but a body's wrapper may have any such name. */
export type Role = "foreign" | "marginal";

export function roleOf(element: Element, names: string): Role | undefined {
  if (/^(?:footer|nav|figure)$/.test(element.name) || foreign.test(names)) return "foreign";
  return /^(?:aside|form)$/.test(element.name) || isHidden(element) || marginal.test(names) ? "marginal" : undefined;
}

/** Whether it may be the part of an article that is for subscribers, or that a button unfolds. */
export const isGated = (element: Element, names: string): boolean =>
  element.name !== "aside" && (isHidden(element) || gate.test(names));
export const isRemarks = ({ attribs }: Element): boolean =>
  /(?:^|\s)comment(?:s|i)?(?:-area|-list)?(?:\s|$)/.test(`${attribs.class} ${attribs.id}`);
export const namesStandfirst = (names: string): boolean => standfirst.test(names);
export const namesPicture = (names: string): boolean => picture.test(names);
export const namesSignature = (names: string): boolean => signature.test(names);
export const namesBody = (names: string): boolean =>
  / (?:article|story|entry|post) ?(?:body|content|text) /.test(names);
