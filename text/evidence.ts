/** The sentences of an article from which a summary's sentence was most likely made, by the words that they share. */

/** Scripts without spaces count each character as a word. */
const findWords = (text: string): string[] =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .match(
      /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]|[\p{L}\p{M}\p{N}]+/gu,
    ) ?? [];

const listBigrams = (words: readonly string[]): string[] => words.slice(1).map((word, at) => `${words[at]} ${word}`);

const mostSentences = 3;
/** A further sentence must add so many words and bigrams. One stray word is no sign of a source. */
const leastGain = 3;

export interface Retrieved {
  /** Their positions, the closest first. None if the article has no word of the claim. */
  readonly sentences: readonly number[];
  /** The share of the claim's bigrams that they hold. */
  readonly share: number;
}

/** Greedy: each sentence is the one that adds most of the claim's words and bigrams. */
export function createRetriever(article: readonly string[]): (claim: string) => Retrieved {
  const holders = new Map<string, number[]>();
  for (const [at, sentence] of article.entries()) {
    const words = findWords(sentence);
    for (const gram of [...words, ...listBigrams(words)]) {
      const held = holders.get(gram);
      if (!held) holders.set(gram, [at]);
      else if (held.at(-1) !== at) held.push(at);
    }
  }
  const gains = new Int32Array(article.length);

  /** The first sentence that has most of the grams, and how many. */
  function findRichest(grams: readonly string[]): [number, number] {
    let [chosen, most] = [0, 0];
    const lists = grams.map((gram) => holders.get(gram) ?? []);
    for (const held of lists) {
      for (const at of held) {
        const gain = ++gains[at];
        if (gain < most || (gain === most && at > chosen)) continue;
        chosen = at;
        most = gain;
      }
    }
    for (const held of lists) for (const at of held) gains[at] = 0;
    return [chosen, most];
  }

  return (claim) => {
    const words = findWords(claim);
    const bigrams = listBigrams(words);
    let missing = [...new Set([...words, ...bigrams])];
    const sentences: number[] = [];
    while (sentences.length < mostSentences) {
      const [chosen, most] = findRichest(missing);
      if (most < (sentences.length > 0 ? leastGain : 1)) break;
      sentences.push(chosen);
      missing = missing.filter((gram) => !holders.get(gram)?.includes(chosen));
    }
    const lacking = new Set(missing);
    return { sentences, share: bigrams.filter((gram) => !lacking.has(gram)).length / Math.max(bigrams.length, 1) };
  };
}
