/** Which columns were scored, and whether one of the references is really the system's own output. */
import { itemColumn } from "../cells.ts";
import { quote } from "../columns.ts";
import { refuseReferences } from "../texts.ts";
import type { Pairing } from "./attempts.ts";
import type { Side, Sides } from "./keys.ts";

/** Beside "summary", a numbered column that the predictions repeat is no second reference. */
export function checkReferences([predictions, { file, rows, scored }]: Sides, { partners }: Pairing): void {
  if (!scored.includes("summary")) return;
  const isRepeated = (column: string): boolean => {
    const equal = rows.filter(({ values }, at) => {
      const [prediction] = predictions.texts[partners[at] as number];
      return prediction !== "" && String(values[column]).trim().normalize("NFC") === prediction;
    });
    return 2 * equal.length > rows.length;
  };
  const copy = scored.find((column) => column !== "summary" && isRepeated(column));
  if (copy === undefined || isRepeated("summary")) return;
  const cause = `would be the references, but "${copy}" holds the predictions`;
  throw refuseReferences(file, scored, cause, "--reference-column ");
}

function describeSide({ scored, rows, texts }: Side, role: string): string {
  if (scored.length === 0 || scored[0] === itemColumn) return "";
  const most = texts.reduce((most, { length }) => Math.max(most, length), 0);
  const isJoined = most === 1 && rows.some(({ values }) => Array.isArray(values[scored[0]]));
  const detail = most > 1 ? `, up to ${most} for a pair` : isJoined ? ", each list as one summary" : "";
  return ` ${role} are read from ${quote(scored)}${detail}.`;
}

/** Sentences to append, each after a space. */
export const describeColumns = ([predictions, references]: Sides): string =>
  describeSide(predictions, "Predictions") + describeSide(references, "References");
