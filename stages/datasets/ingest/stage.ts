/** Reads a dataset's files into pairs. A row that cannot be a pair is rejected, with its place in the file. */
import { inRounds } from "../../../engine/graph/rounds.ts";
import { defineStage } from "../../../engine/graph/stage.ts";
import { fitShards, listReadingRounds } from "./rounds.ts";
import { ingestion, ReadSettings } from "./settings.ts";

export const ingest = defineStage({
  name: "ingest",
  module: import.meta.url,
  ...ingestion,
  settings: ReadSettings,
  fitShards,
  ...inRounds(listReadingRounds<typeof ReadSettings.Type>(() => [])),
});
