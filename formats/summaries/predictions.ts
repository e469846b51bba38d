/** Another program's predictions, read beside their references so that a copy of those is never taken for them. */
import type { Pair } from "../../schemas/pair.ts";
import { cleanText, stripEscapes } from "../../text/cleaning.ts";
import { stripSpecialTokens } from "../../text/special-tokens.ts";
import { isKeyName, quote, usualNames } from "../columns.ts";
import { refuse } from "../decoding.ts";
import { chooseColumns, readColumns, type TextOptions, type TextTable } from "../texts.ts";
import { foldText } from "./copies.ts";
import type { Side } from "./keys.ts";
import { liftPath } from "./nested.ts";

export const testColumns = ["id", "url", "title", "source", "target"] as const;

/** A test set, as the table of references that `pipeline export` would write. */
export function toReferences(name: string, pairs: readonly Pick<Pair, (typeof testColumns)[number]>[]): Side {
  const file = { path: name, name, split: null };
  const rows = pairs.map((values) => ({ file, place: `the pair ${values.id}`, values }));
  return { file, columns: testColumns, rows, scored: ["target"], texts: pairs.map(({ target }) => [target]) };
}

export function selectPredictions(
  read: TextTable,
  references: Side,
  options: TextOptions & { columnFlag: string },
): Side {
  const table = options.column === undefined ? read : liftPath(read, options.column, options.columnFlag);
  // What the references' table holds too is no output of a system.
  const scored = chooseColumns(table, "prediction", options, references.columns);
  const texts = readColumns(table, "prediction", scored);
  const [column] = scored;
  const others = table.columns.filter((name) => name !== column && !isKeyName(name));
  // Only a bare table of ids and summaries says by itself that its summaries are a system's.
  const isInDoubt =
    options.column === undefined && usualNames.target.includes(column) && (column !== "summary" || others.length > 0);
  if (isInDoubt && areCopies(texts.flat(), references.texts.flat())) {
    const cause = `"${column}" holds the references, and no column is called "prediction". Its columns are ${quote(table.columns)}`;
    throw refuse(table.file, null, `${cause}. Name that of the predictions with ${options.columnFlag}COLUMN.`);
  }
  return { ...table, scored, texts };
}

/** As a dataset's references were. Special tokens are read first, since `<s>` is an HTML tag too. */
export const tidyPrediction = (text: string, clean: boolean): string =>
  clean ? cleanText(stripSpecialTokens(text)) : stripEscapes(text);

/** Whether half of the shorter list is in the other, whatever was done to markup, case, spaces and punctuation. */
function areCopies(some: readonly string[], others: readonly string[]): boolean {
  const [ours, theirs] = [some, others].map((texts) => new Set(texts.map((text) => foldText(cleanText(text)))));
  return 2 * ours.intersection(theirs).size >= Math.min(ours.size, theirs.size);
}
