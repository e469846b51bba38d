/** Keys made of an article or a reference that the predictions' table repeats, however it was changed on the way. */

import { cleanText } from "../../text/cleaning.ts";
import { isKeyName, usualNames } from "../columns.ts";
import type { TableRow } from "../texts.ts";
import { findOriginals, foldText, measureShare } from "./copies.ts";
import type { Key, Side, Sides } from "./keys.ts";
import { listOwnTexts } from "./nested.ts";
import { findOwnArticles } from "./prompts.ts";

export interface TextKey extends Key {
  /** Whether two rows' texts are alike enough for one to be a copy, though another row may be closer. */
  agrees(prediction: number, reference: number): boolean;
}

/** Some prompts do not show which of their articles is their own. */
export interface Crowding {
  readonly key: TextKey;
  readonly rows: readonly number[];
}

interface Prose {
  readonly name: string;
  readonly family?: "source" | "target" | "title";
  readonly texts: readonly string[];
}

/** A dataset's texts are cleaned, and the user's copy of them is not. */
const readFolded = ({ values }: TableRow, name: string): string =>
  foldText(cleanText(listOwnTexts(values[name]).join(" ")));

/** Labels and names are too short to tell a copy from a coincidence. */
function readProse({ rows, columns }: Side, skipped: readonly string[]): Prose[] {
  const isLong = (name: string): boolean =>
    rows
      .values()
      .filter(({ values }) => values[name])
      .take(100)
      .some((row) => readFolded(row, name).length >= 30);
  return columns
    .filter((name) => !skipped.includes(name) && !isKeyName(name) && isLong(name))
    .map((name) => {
      const family = (["source", "target", "title"] as const).find((part) => usualNames[part].includes(name));
      let texts: string[] | undefined;
      return {
        name,
        family,
        get texts() {
          texts ??= rows.map((row) => readFolded(row, name));
          return texts;
        },
      };
    });
}

function relateTexts(copy: Prose, original: Prose, sides: Sides) {
  const [prompts, articles] = [copy, original].map(({ texts }, side) => ({
    texts,
    summaryOf: (row: number): string => foldText(cleanText(sides[side].texts[row][0] ?? "")),
  }));
  const isOfSummary = sides[1].scored.includes(original.name);
  const own = isOfSummary ? new Map<number, string[]>() : findOwnArticles(prompts, articles);
  const plain = copy.texts.map((text, row) => (own.has(row) ? "" : text));
  const matches = findOriginals(plain, original.texts);
  const crowded: number[] = [];
  for (const [row, [article, rival]] of own) {
    if (rival) crowded.push(row);
    else matches[row] = article;
  }
  const key: TextKey = {
    columns: [[copy.name], [original.name]],
    values: [copy.texts.map((text, at) => matches[at] ?? text), original.texts],
    declared: false,
    identifies: true,
    agrees: (prediction, reference) =>
      matches[prediction] === original.texts[reference] ||
      measureShare(copy.texts[prediction], original.texts[reference]) >= 0.3,
  };
  const matched = matches.filter(Boolean).length;
  const isOfArticle = original.family === "source";
  const areArticles = isOfArticle && copy.family === "source";
  return { key, matched, several: own.size, crowded, isOfSummary, isOfArticle, areArticles };
}

/**
 * `copies` has a key for each column of the predictions' table that mostly repeats one of the references', and `partial`
 * for each that does so in a twentieth of the rows. `articles` has those of the columns that both tables name as the
 * article, whether or not they agree, and `crowded` those of prompts that may be about any of several articles. `skipped` need no key.
 */
export function listTextKeys(
  sides: Sides,
  skipped: readonly string[],
): Record<"copies" | "partial" | "articles", TextKey[]> & { crowded: Crowding[] } {
  const ours = readProse(sides[0], [...sides[0].scored, ...skipped]);
  const theirs = ours.length > 0 ? readProse(sides[1], []) : [];
  const fewest = Math.min(...sides.map(({ rows }) => rows.length));
  const related = ours.map((copy) =>
    theirs
      .filter(({ family }) => !family || !copy.family || family === copy.family)
      .map((original) => relateTexts(copy, original, sides))
      // The summaries in prompts of several articles are those of solved examples.
      .filter(({ isOfSummary, matched }, _, all) => !isOfSummary || all.every(({ several }) => 2 * several <= matched))
      .sort((a, b) => b.matched - a.matched || Number(b.isOfArticle) - Number(a.isOfArticle)),
  );
  return {
    copies: related.flatMap(([best]) => (best && 2 * best.matched >= fewest ? best.key : [])),
    partial: related.flatMap(([best]) =>
      best && 2 * best.matched < fewest && best.matched >= Math.max(2, fewest / 20) ? best.key : [],
    ),
    crowded: related.flat().flatMap(({ key, crowded }) => (crowded.length > 0 ? { key, rows: crowded } : [])),
    articles: related.flat().flatMap(({ key, areArticles }) => (areArticles ? key : [])),
  };
}
