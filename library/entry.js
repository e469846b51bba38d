/** Node strips no types under node_modules, so the hook that does must be in place before index.ts is read. */
import "../bin/type-stripping.js";

export const {
  Checkpoints,
  Effect,
  InputError,
  Memo,
  Pair,
  Prediction,
  Rejected,
  Schema,
  Score,
  Stream,
  dataSource,
  defineRowStage,
  defineStage,
  fileSource,
  files,
  loadSummarizer,
  many,
  modelSource,
  rouge,
  stages,
  step,
  table,
} = await import("./index.ts");
