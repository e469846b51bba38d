/** Ranking sheets for people (Bae et al.'s Table 5). A sheet never names a system: only the key does. */
import * as Schema from "effect/Schema";
import { InputError } from "../../schemas/errors.ts";
import { createRandom, shuffle } from "../../text/random.ts";

export const criteria = ["relevance", "readability"] as const;

export const Key = Schema.Struct({
  systems: Schema.Array(Schema.String),
  /** By item: the pair, and which system each summary is from. */
  items: Schema.Record(Schema.String, Schema.Struct({ pair: Schema.String, order: Schema.Array(Schema.Natural) })),
});
export type Key = typeof Key.Type;

export const letters = [..."abcdefghijklmnopqrstuvwxyz"];

interface Pair {
  readonly id: string;
  readonly source: string;
  readonly target: string;
}

/** Each rater gets the same articles, in an order and with letters of their own. */
export function drawSheets(
  pairs: readonly Pair[],
  summaries: ReadonlyMap<string, ReadonlyMap<string, string>>,
  { samples, raters, seed }: Record<"samples" | "raters" | "seed", number>,
): { key: Key; sheets: Map<string, Record<string, string | null>[]> } {
  const [random, systems, texts] = [createRandom(seed), [...summaries.keys()], [...summaries.values()]];
  const common = pairs.filter(({ id }) => texts.every((byPair) => byPair.has(id)));
  if (common.length === 0)
    throw new InputError({ message: "These systems have no test pair in common. Compare them on one dataset." });
  const chosen = shuffle(common, random).slice(0, samples);
  const drawn = Array.from({ length: raters }, (_, rater) => ({
    name: `rater-${rater + 1}`,
    // An item's name holds its sheet's, so that a renamed sheet is still read rightly.
    items: shuffle(chosen, random).map((pair, at) => ({
      item: `r${rater + 1}i${at + 1}`,
      pair,
      order: shuffle([...systems.keys()], random),
    })),
  }));
  const toRow = ({ item, pair, order }: (typeof drawn)[number]["items"][number]) => ({
    item,
    article: pair.source,
    reference: pair.target,
    ...Object.fromEntries(
      order.map((system, at) => [`summary_${letters[at]}`, texts[system].get(pair.id)?.replace(/\s+/g, " ")]),
    ),
    ...Object.fromEntries(criteria.flatMap((criterion) => order.map((_, at) => [`${criterion}_${letters[at]}`, null]))),
  });
  const items = Object.fromEntries(
    drawn.flatMap((sheet) => sheet.items.map(({ item, pair, order }) => [item, { pair: pair.id, order }])),
  );
  return { key: { systems, items }, sheets: new Map(drawn.map(({ name, items }) => [name, items.map(toRow)])) };
}
