/** Refuses a folder in which a second table of the same articles, such as a model's output, would pass for data. */
import { hash } from "node:crypto";
import { InputError } from "../schemas/errors.ts";
import type { Pair } from "../schemas/pair.ts";
import { findFormat } from "./catalogue.ts";
import type { DataFile } from "./files.ts";
import { findSplit } from "./folders.ts";

const outputName = /(?<![a-z])(pred(s|ict|icted|ictions?)?|outputs?|generat(ed|ions?)|hypo?s?|hypothes[ie]s)(?![a-z])/i;
const shardName = /\d+-of-\d+/;

/** Training may well see an article twice, and files that the user lists one by one are meant. */
const isWatched = ({ name, split, isFound }: DataFile): boolean =>
  isFound === true && (split ?? findSplit(name)) !== "train" && !findFormat(name)?.isNamedRow;

/** What the check needs of a pair. Here and below a file is its index among the dataset's. */
export interface Opening extends Pick<Pair, "split"> {
  readonly key: string;
  readonly file: number;
  readonly target: string;
}

/** How many articles stand in two files, by "EARLIER LATER". */
export type Overlaps = Map<string, number>;

export interface OverlapCheck {
  watches(file: number): boolean;
  describe(file: number, pair: Pair): Opening;
  check(pairsByFile: ReadonlyMap<number, number>, counted: Iterable<Overlaps>): void;
}

/** `flag` starts the settings that messages suggest. It throws at once where the names alone tell. */
export function watchOverlap(files: readonly DataFile[], flag: string): OverlapCheck {
  const refuse = (first: DataFile, second: DataFile, cause: string): InputError => {
    const both = `${first.name} and ${second.name} would both be read as ${first.split ? `the ${first.split} set` : "data"}`;
    const extra = first.name.length > second.name.length && !outputName.test(second.name) ? first : second;
    const remedy = `Leave one out, as with ${flag}.exclude='[${JSON.stringify(extra.name)}]'`;
    const meant = first.split ? `list both under the dataset's files.${first.split}` : "join them in one file";
    return new InputError({ message: `${both}, but ${cause}. ${remedy}, or if both hold references ${meant}.` });
  };
  const groups = [...Map.groupBy(files.filter(isWatched), ({ split }) => split).values()].filter(
    (group) => group.length > 1 && !group.every(({ name }) => shardName.test(name)),
  );
  for (const group of groups) {
    const [plain, output] = [false, true].map((is) => group.find(({ name }) => outputName.test(name) === is));
    if (plain?.split && output) throw refuse(plain, output, "the second is named as a model's output");
  }

  const inGroups = new Set(groups.flat());
  const digest = (text: string): string => hash("sha1", text, "base64");
  return {
    watches: (file) => inGroups.has(files[file]),
    describe(file, { source, target, split }) {
      // A copy may be cut or tokenised, so an article is known by its opening letters.
      const letters = source.slice(0, 400).replace(/[^\p{L}\p{N}]+/gu, "");
      return { key: digest(split + letters.toLowerCase().slice(0, 150)), file, target: digest(target), split };
    },
    check(pairsByFile, counted) {
      const overlaps: Overlaps = new Map();
      for (const part of counted)
        for (const [both, count] of part) overlaps.set(both, (overlaps.get(both) ?? 0) + count);
      const listed = Array.from(overlaps, ([both, count]) => [...both.split(" ").map(Number), count]);
      for (const [first, second, count] of listed.sort((a, b) => a[1] - b[1] || a[0] - b[0])) {
        if (count > 1 && 2 * count > Math.min(pairsByFile.get(first) ?? 0, pairsByFile.get(second) ?? 0))
          throw refuse(files[first], files[second], `${count} articles stand in both`);
      }
    },
  };
}

/** Adds to `overlaps`. The openings are in the files' order, and hold all that there are with their keys. */
export function countOverlaps(blocks: Iterable<readonly Opening[]>, overlaps: Overlaps): void {
  const seen = new Map<string, { readonly first: Opening; last: number }>();
  for (const openings of blocks)
    for (const opening of openings) {
      const known = seen.get(opening.key) ?? { first: opening, last: opening.file };
      // Without a published split, splitting drops a plain repeat.
      if (known.last !== opening.file && (opening.split !== null || known.first.target !== opening.target)) {
        const both = `${known.first.file} ${opening.file}`;
        overlaps.set(both, (overlaps.get(both) ?? 0) + 1);
      }
      seen.set(opening.key, { ...known, last: opening.file });
    }
}
