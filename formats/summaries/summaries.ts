/** A file of predictions and a file of references, as pairs to score. */
import { resolve } from "node:path";
import { InputError } from "../../schemas/errors.ts";
import type { Summaries } from "../../text/evaluation.ts";
import { usualNames } from "../columns.ts";
import { refuse } from "../decoding.ts";
import type { Format } from "../format.ts";
import { readLanguage } from "../languages.ts";
import { limits } from "../limits.ts";
import { chooseColumns, readColumns, readTextTable, type TextTable } from "../texts.ts";
import { nameKey, type Side } from "./keys.ts";
import { pairRows, requireAllPaired } from "./pairing.ts";
import { selectPredictions } from "./predictions.ts";
import type { PairedTables } from "./ratings.ts";
import { checkReferences, describeColumns } from "./references.ts";

export interface SummaryFiles {
  readonly predictions: string;
  readonly references: string;
  readonly predictionColumn?: string;
  readonly referenceColumn?: string;
  readonly pairBy?: string;
  readonly encoding?: string;
  /** The user's own, from `pickFormats`. */
  readonly formats?: readonly Format[];
  /** By default the references' `language` column, where they have one. */
  readonly language?: string;
  /** For metrics that read only the article: the references' table then needs no column of references. */
  readonly withoutReferences?: boolean;
}

/** `notes` say how the rows were paired, and what else affects the score. */
export async function readSummaries(
  files: SummaryFiles,
): Promise<{ summaries: Summaries[]; tables: PairedTables; notes: string[] }> {
  const { encoding, formats } = files;
  const [ours, theirs] = [
    { encoding, formats, column: files.predictionColumn, columnFlag: "--prediction-column " },
    { encoding, formats, column: files.referenceColumn },
  ];
  const listed = await readTextTable(files.predictions, "prediction", ours);
  const table = dropSurplus(
    await readTextTable(files.references, "reference", theirs),
    dropSurplus(listed, 0).rows.length,
  );
  const isOneFile = resolve(files.predictions) === resolve(files.references);
  const isBare =
    files.withoutReferences && (isOneFile || !usualNames.target.some((name) => table.columns.includes(name)));
  const scored = isBare ? [] : chooseColumns(table, "reference", theirs);
  const texts = isBare ? table.rows.map(() => [""]) : readColumns(table, "reference", scored);
  const references = { ...table, scored, texts };
  const predictions = selectPredictions(dropSurplus(listed, table.rows.length), references, ours);
  const isOneColumn = isOneFile && scored.includes(predictions.scored[0]);
  if (isOneColumn && files.predictionColumn !== undefined && files.referenceColumn === undefined) {
    const cause = `"${predictions.scored[0]}" would be scored against itself`;
    throw refuse(table.file, null, `${cause}. Name the references' column with --reference-column COLUMN.`);
  }

  const [sides, byFlag] = [[predictions, references] as const, "--pair-by "];
  const pairing = pairRows(sides, { by: files.pairBy, byFlag });
  requireAllPaired(sides, pairing, byFlag);
  if (references.rows.length === 0) {
    throw new InputError({ message: `${files.predictions} and ${files.references}: there is nothing to score.` });
  }
  checkReferences(sides, pairing);
  // The bootstrap draws by position, so the references' order is kept whatever the predictions' is.
  const summaries = references.rows.map(({ values }, at) => ({
    prediction: predictions.texts[pairing.partners[at] as number][0],
    references: references.texts[at],
    language: files.language ?? readLanguage(values),
  }));
  checkSizes(summaries, references);
  const reason = files.pairBy ? "as asked" : "since the files share no key such as an id";
  const paired = pairing.key ? `by ${nameKey(pairing.key, 0)}` : `by position, ${reason}`;
  const notes = [
    `Rows are paired ${paired}.${describeColumns(sides)}`,
    ...noteEmpty(predictions, "predictions"),
    ...(files.withoutReferences ? [] : noteEmpty(references, "references")),
  ];
  const rows = pairing.partners.map((at) => predictions.rows[at as number]);
  return { summaries, tables: [references, { ...predictions, rows }], notes };
}

/** ROUGE-L takes time in proportion to the product of the two lengths. */
function checkSizes(summaries: readonly Summaries[], { rows }: Side): void {
  const large = summaries.findIndex(({ prediction, references }) =>
    references.some(({ length }) => length * prediction.length > limits.source * limits.target),
  );
  if (large < 0) return;
  const most = [limits.source, limits.target].map((limit) => limit.toLocaleString("en")).join(" × ");
  const cause = `its characters times those of its prediction are over ${most}`;
  throw refuse(rows[large].file, rows[large].place, `${cause}. Shorten or remove that row.`);
}

/** Blank lines at the end of a file are empty texts only as far as the other file has rows for them. */
function dropSurplus(table: TextTable, wanted: number): TextTable {
  const last = table.rows.findLastIndex(({ values }) =>
    Object.values(values).some((value) => String(value ?? "").trim()),
  );
  return { ...table, rows: table.rows.slice(0, Math.max(last + 1, wanted)) };
}

function noteEmpty({ rows, texts }: Side, name: string): string[] {
  const empty = rows.filter((_, at) => texts[at][0] === "");
  if (empty.length === 0) return [];
  return [
    `${empty.length} of ${rows.length} ${name} are empty and score 0, as in ${empty[0].file.name}, ${empty[0].place}.`,
  ];
}
