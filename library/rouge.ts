/** ROUGE for programs. */
import { InputError } from "../schemas/errors.ts";
import { type CorpusScores, createScorer, type Dialect, rougeSignature, summarizeScores } from "../text/rouge.ts";

export interface RougeOptions {
  /** `rouge-score` by default. */
  readonly dialect?: Dialect;
  /** True by default. */
  readonly stem?: boolean;
  /** For `unicode`'s stemmer; `en` by default. */
  readonly language?: string;
  /** For the intervals: 42 and 1,000 by default. */
  readonly seed?: number;
  readonly resamples?: number;
}

/** Means from 0 to 100, with 95% intervals of `f`. A pair may have several references. Line breaks end sentences. */
export function rouge(
  predictions: readonly string[],
  references: readonly (string | readonly string[])[],
  { dialect = "rouge-score", stem = true, language = "en", seed = 42, resamples = 1000 }: RougeOptions = {},
): CorpusScores & { signature: string } {
  if (predictions.length !== references.length) {
    throw new InputError({
      message: `There are ${predictions.length} predictions, but ${references.length} references.`,
    });
  }
  const settings = { dialect, stem, language, seed, resamples };
  const scorer = createScorer(settings);
  const scores = predictions.map((prediction, at) => scorer.score(prediction, [references[at]].flat()));
  return { ...summarizeScores(scores, settings), signature: rougeSignature({ ...settings, sentences: "lines" }) };
}
