/** What `import … from "sunto"` offers. docs/library.md explains it, and entry.js lists the same names. */
import { baseline } from "../stages/baseline/stage.ts";
import { evaluate } from "../stages/evaluate/stage.ts";
import { filter } from "../stages/filter/stage.ts";
import { ingest } from "../stages/ingest/stage.ts";
import { oracle } from "../stages/oracle/stage.ts";
import { predict } from "../stages/predict/stage.ts";
import { fingerprint } from "../stages/split/fingerprint.ts";
import { split } from "../stages/split/stage.ts";
import { train } from "../stages/train/stage.ts";
import { tokenize } from "../stages/train/tokenize.ts";

export * as Effect from "effect/Effect";
export * as Schema from "effect/Schema";
export * as Stream from "effect/Stream";
export { type Pipeline, step } from "../engine/pipeline.ts";
export { files, many, table } from "../engine/ports.ts";
export { Checkpoints, Memo } from "../engine/services.ts";
export { fileSource } from "../engine/sources.ts";
export { defineRowStage, defineStage } from "../engine/stage.ts";
export type { Config } from "../pipelines/config.ts";
export { InputError } from "../schemas/errors.ts";
export { Pair, Rejected } from "../schemas/pair.ts";
export { Prediction, Score } from "../schemas/prediction.ts";
export { dataSource } from "../stages/ingest/source.ts";
export { modelSource } from "../stages/train/source.ts";
export { type RougeOptions, rouge } from "./rouge.ts";
export { loadSummarizer, type Summarizer, type SummarizerOptions } from "./summarizer.ts";

export const stages = { ingest, filter, fingerprint, split, baseline, oracle, tokenize, train, predict, evaluate };
