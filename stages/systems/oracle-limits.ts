/** An oracle compares each sentence of an article with the whole summary. A pair that is too large for that is refused. */
import { InputError } from "../../schemas/errors.ts";

/** Sentences times the summary's characters. The longest article and summary that a dataset takes stay below it in prose. */
const mostComparisons = 5e9;
/** Characters. Sentence matching may choose one sentence for each of the summary's. */
const longestExtract = 100e6;

const count = (number: number): string => number.toLocaleString("en");

export function checkOracleSize(
  id: string,
  search: string,
  { sentences, references }: Readonly<Record<"sentences" | "references", readonly string[]>>,
): InputError | undefined {
  const refuse = (cause: string): InputError =>
    new InputError({ message: `The pair ${id} is too large for an oracle: ${cause}. Shorten or remove it.` });
  const summary = references.reduce((sum, { length }) => sum + length, 0);
  if (sentences.length * summary > mostComparisons) {
    return refuse(
      `its ${count(sentences.length)} sentences times its summary's ${count(summary)} characters are over ${count(mostComparisons)}`,
    );
  }
  const longest = sentences.reduce((most, { length }) => Math.max(most, length), 0);
  if (search !== "matching" || longest * references.length <= longestExtract) return undefined;
  return refuse(
    `a sentence of ${count(longest)} characters could be chosen for each of its summary's ${count(references.length)}`,
  );
}
