/** Any number of distinct pairs of Fanpage's size, made from the real ones. */
import { writeFile } from "node:fs/promises";
import { readRows } from "../tests/text/corpora.ts";
import { createRandom } from "../text/random.ts";

/** A copy of a real pair has a third of its long words exchanged for others, alike in its article and its summary. */
export async function writeCorpus(path: string, count: number): Promise<void> {
  const [rows, random, longWord] = [readRows("italian/fanpage-2020.jsonl"), createRandom(1), /\p{L}{5,}/gu];
  const words = rows.flatMap(({ source }) => source.match(longWord) ?? []);
  function* writeLines(): Generator<string> {
    for (let id = 0; id < count; id++) {
      const [row, others] = [rows[id % rows.length], new Map<string, string>()];
      const exchange = (word: string): string => {
        if (!others.has(word)) others.set(word, random() < 1 / 3 ? words[Math.floor(random() * words.length)] : word);
        return others.get(word) as string;
      };
      yield `${JSON.stringify({ id: `${id}`, source: row.source.replace(longWord, exchange), target: row.target.replace(longWord, exchange) })}\n`;
    }
  }
  await writeFile(path, writeLines());
}

const drawWord = (random: () => number): string => Math.floor(2e5 * random() ** 2).toString(36);
const drawWords = (random: () => number, length: number): string =>
  Array.from({ length }, () => drawWord(random)).join(" ");

async function writeRows(path: string, count: number, makeRow: (number: number) => object): Promise<void> {
  function* writeBlocks(): Generator<string> {
    for (let first = 0; first < count; first += 1000) {
      const lines = Array.from({ length: Math.min(1000, count - first) }, (_, at) =>
        JSON.stringify(makeRow(first + at)),
      );
      yield `${lines.join("\n")}\n`;
    }
  }
  await writeFile(path, writeBlocks());
}

/** Articles of six made-up words and summaries of one, with no ids. */
export function writeShortPairs(path: string, count: number): Promise<void> {
  const random = createRandom(1);
  return writeRows(path, count, () => ({ source: drawWords(random, 6), target: drawWord(random) }));
}

/** Rows that share one body, as a paywall's notice makes them. */
export function writeAlikePairs(path: string, count: number): Promise<void> {
  const body = drawWords(createRandom(1), 160);
  return writeRows(path, count, (number) => ({ source: `${body}. Codice ${number}.`, target: `Titolo ${number}` }));
}
