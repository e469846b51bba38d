/** Made-up pairs of seeded nonsense words, each unlike the others. */
import { createRandom } from "../../text/random.ts";

const vocabulary = [..."bcdfglmnprst"].flatMap((a) => [..."aeiou"].map((b) => `${a}${b}${a}o`));

export function makePair(number) {
  const random = createRandom(number);
  const pick = () => vocabulary[Math.floor(random() * vocabulary.length)];
  const sentence = (length) => `Il ${Array.from({ length }, pick).join(" ")}.`;
  return {
    id: `n${number}`,
    source: [8, 9, 10, 11].map(sentence).join(" "),
    target: sentence(7),
    date: new Date(Date.UTC(2020, 0, 1 + number)).toISOString().slice(0, 10),
  };
}

export const makePairs = (count, first = 0) => Array.from({ length: count }, (_, i) => makePair(first + i));

export const toJsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
