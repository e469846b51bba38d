/** Small files for the readers' tests, and what the readers make of them. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as Effect from "effect/Effect";
import { inRounds } from "../../engine/graph/rounds.ts";
import { findDataFiles } from "../../formats/folders.ts";
import { listReadingRounds } from "../../stages/datasets/ingest/rounds.ts";
import { ingestion } from "../../stages/datasets/ingest/settings.ts";
import { scratchFolder } from "../support/folders.ts";
import { runStage } from "../support/rounds.ts";

export function saveFolder(files) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const save = (name, content) => join(saveFolder({ [name]: content }), name);
export const toLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** `pieceBytes` makes a small file one that is cut, and read by several tasks. */
export async function ingestFiles(
  files,
  { formats = [], name = "NAME", pieceBytes = undefined, archive = undefined, ...settings } = {},
) {
  const stage = { ...ingestion, ...inRounds(listReadingRounds(() => formats, pieceBytes)) };
  const inputs = { data: { dataset: name, files } };
  const result = await runStage(stage, inputs, { clean: false, ...settings }, { shards: pieceBytes ? 3 : 1, archive });
  return { ...result, unreadDates: result.counts["unread dates"] };
}

export async function ingest(path, settings = {}) {
  const { pairs, rejected, unreadDates } = await ingestFiles(await Effect.runPromise(findDataFiles(path)), settings);
  return { pairs, rejected, unreadDates };
}
