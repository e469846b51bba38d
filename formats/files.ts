/** A user's file of rows, and the words that mark its published split. */
import { stat } from "node:fs/promises";
import { InputError } from "../schemas/errors.ts";
import type { SplitName } from "../schemas/pair.ts";

/** From `start` up to `end`, in a text file's bytes or a Parquet file's rows. `first` is the number of its first line or row. */
export type Piece = { readonly start: number; readonly end: number; readonly first: number };

export type DataFile = {
  readonly path: string;
  /** Relative to the folder that the user named, for messages. */
  readonly name: string;
  readonly split: SplitName | null;
  /** It was found in a folder, so nobody has said that it is data. */
  readonly isFound?: boolean;
  /** Only this much of it is read. */
  readonly piece?: Piece;
  /** For a file of an article a line, the file of their summaries. */
  readonly summaries?: DataFile;
  /** The files that its rows refer to, by DUC's document number. */
  readonly documents?: Readonly<Record<string, DataFile>>;
};

// The words by which `datasets` knows each split.
const splitWords: [SplitName, RegExp][] = [
  ["train", /^train(ing)?$/i],
  ["validation", /^(validation|valid|val|dev)$/i],
  ["test", /^(test|testing|eval|evaluation)$/i],
];

export const parseSplit = (word: string): SplitName | null =>
  splitWords.find(([, pattern]) => pattern.test(word))?.[0] ?? null;

const otherSplitWords: [SplitName, RegExp][] = [
  ["train", /^(trn|addestramento|entrenamiento)$/i],
  ["validation", /^(devel|development|validate|validazione|validaci[oó]n)$/i],
  ["test", /^(tst|prueba)$/i],
];

/** Also as people write them: `trainset`, `devData`, `validazione`. */
export function parseLooseSplit(word: string): SplitName | null {
  const stem = word.replace(/[-_ ]?(data|(data)?set|split)$/i, "");
  return parseSplit(stem) ?? otherSplitWords.find(([, pattern]) => pattern.test(stem))?.[0] ?? null;
}

/** Hidden files, `_SUCCESS`, `__MACOSX` and Office's `~$` locks hold no rows. */
export const isHidden = (part: string): boolean => /^([._]|~\$)/.test(part);

export async function isFolder(path: string): Promise<boolean> {
  try {
    return (await stat(path)).isDirectory();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === "ENOENT" ? "there is no such file or folder" : message;
    throw new InputError({ message: `Cannot read ${path}: ${cause}. Check the path.` });
  }
}
