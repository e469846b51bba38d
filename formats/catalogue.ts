/** The built-in formats. */
import { type Format, matchesName, type OpenFile } from "./format.ts";
import { readColumnar } from "./readers/columnar.ts";
import { csvDelimiters, readCsv } from "./readers/csv.ts";
import { readDuc } from "./readers/duc.ts";
import { readJson } from "./readers/json.ts";
import { isMlsumTable, mlsumName, readMlsumTable } from "./readers/mlsum.ts";
import { readNitf } from "./readers/nitf.ts";
import { readParallel } from "./readers/parallel.ts";
import { readStory } from "./readers/story.ts";
import { readXlsx } from "./readers/xlsx.ts";

const gzippedToo = (...endings: string[]): string[] => endings.flatMap((ending) => [ending, `${ending}.gz`]);
const readValues = (file: OpenFile) => readJson(file, file.options, file.options.wanted);

/** Where a Hub dataset has the same rows in several formats, the earlier one is read. */
export const formats: readonly Format[] = [
  {
    name: "parquet",
    endings: [".parquet"],
    isColumnar: true,
    read: (file) => readColumnar(file, "parquet", file.options.wanted),
  },
  {
    name: "arrow",
    endings: [".arrow", ".feather"],
    isColumnar: true,
    read: (file) => readColumnar(file, "arrow", file.options.wanted),
  },
  { name: "jsonl", endings: gzippedToo(".jsonl", ".ndjson"), read: readValues },
  { name: "json", endings: gzippedToo(".json"), read: readValues },
  { name: "csv", endings: gzippedToo(".csv"), read: (file) => readCsv(file, file.options, csvDelimiters) },
  {
    name: "tsv",
    endings: gzippedToo(".tsv"),
    pattern: mlsumName,
    read: (file) => readCsv(file, file.options, ["\t", ",", ";"]),
  },
  { name: "xlsx", endings: [".xlsx"], read: (file) => readXlsx(file, file.options.wanted) },
  { name: "story", endings: [".story"], isNamedRow: true, read: (file) => readStory(file, file.options) },
  {
    name: "nitf",
    endings: [".xml", ".tgz", ".tar.gz"],
    isFallback: true,
    read: (file) => readNitf(file, file.options),
  },
  {
    name: "duc",
    endings: [],
    pattern: /(^|\/)perdocs$/i,
    isFallback: true,
    read: (file) => readDuc(file, file.options),
  },
  {
    name: "parallel",
    endings: [],
    claims: ({ summaries }) => summaries !== undefined,
    read: (file) => readParallel(file, file.summaries ?? file, file.options),
  },
  {
    name: "mlsum",
    endings: [],
    claims: (file) => findFormat(file.name)?.name === "tsv" && isMlsumTable(file, file.options),
    read: (file) => readMlsumTable(file, file.options),
  },
];

/** By a file's name alone. */
export const findFormat = (name: string, own: readonly Format[] = []): Format | undefined =>
  own.find((format) => matchesName(format, name)) ?? formats.find((format) => matchesName(format, name));

export async function chooseFormat(file: OpenFile): Promise<Format | undefined> {
  const named = findFormat(file.name, file.options.formats);
  if (named && !formats.includes(named)) return named;
  for (const format of formats) if (await format.claims?.(file)) return format;
  return named;
}

/** The endings that are read, for messages: ".arrow, .csv or .json". */
export function listEndings(own: readonly Format[] = []): string {
  const all = [...formats, ...own].flatMap(({ endings, isFallback }) => (isFallback ? [] : endings)).sort();
  const plain = all.filter((ending) => !all.some((other) => ending === `${other}.gz`));
  return `${plain.slice(0, -1).join(", ")} or ${plain.at(-1)}`;
}
