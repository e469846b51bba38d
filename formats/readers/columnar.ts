/** Parquet and Arrow files, of which only the wanted columns are read. */
import { readArrow } from "../../artifacts/arrow/reader.ts";
import { readParquet } from "../../artifacts/parquet/reader.ts";
import { InputError } from "../../schemas/errors.ts";
import { type FileRecord, foldHeader } from "../cells.ts";
import { refuse } from "../decoding.ts";
import type { DataFile } from "../files.ts";

export async function* readColumnar(
  file: DataFile,
  format: "parquet" | "arrow",
  wanted?: readonly string[],
): AsyncGenerator<FileRecord[]> {
  let columns: (readonly [name: string, folded: string])[] = [];
  const choose = (names: readonly string[]): readonly string[] => {
    columns = foldHeader(file, null, names, wanted).map((folded, at) => [names[at], folded] as const);
    const chosen = columns.filter(([, folded]) => wanted?.includes(folded) ?? true).map(([name]) => name);
    return chosen.length > 0 ? chosen : names.slice(0, 1);
  };
  let count = file.piece?.start ?? 0;
  try {
    for await (const rows of format === "parquet"
      ? readParquet(file.path, choose, file.piece)
      : readArrow(file.path, choose)) {
      yield rows.map((row) => ({
        place: `row ${++count}`,
        values: Object.fromEntries(columns.map(([name, folded]) => [folded, row[name]])),
      }));
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw refuse(
      file,
      count > 0 ? `after row ${count}` : null,
      `cannot be read as ${format} (${(error as Error).message}). If it is cut short or a Git LFS pointer, fetch it again; else save it again.`,
    );
  }
}
