/** What a run or a plan says of one step. This is the shape that --json prints and that a run's record keeps. */
import { hashValue } from "../artifacts/hashes.ts";
import type { Codec } from "../artifacts/parquet/codecs.ts";
import type { Store } from "../artifacts/store.ts";
import { keyName, keyOf } from "./cache/keys.ts";
import { describeRead, type Trace } from "./cache/reads.ts";
import type { Result } from "./cache/results.ts";
import type { Identity } from "./graph/identity.ts";
import { parentsOf, type Step } from "./graph/pipeline.ts";

export interface ShardCounts {
  readonly ran: number;
  readonly cached: number;
}

export interface StepReport {
  readonly id: string;
  readonly identity: Identity;
  readonly status: "ran" | "cached" | "failed" | "skipped" | "stale";
  readonly reason: string;
  /** In a plan, an estimate from earlier runs. */
  readonly seconds: number | null;
  readonly shards: ShardCounts | null;
  readonly outputs: Readonly<Record<string, { readonly hash: string; readonly rows?: number; readonly path: string }>>;
  readonly notes: readonly string[];
  readonly key?: string;
  /** The steps that it read, and the names of its inputs from outside the store. */
  readonly needs?: readonly string[];
  readonly sources?: readonly string[];
  /** The hash of all that it read from outside the store: those inputs, and for a user's stage files and variables. */
  readonly outside?: Readonly<Record<string, string>>;
  /** Set where its settings chose how its tables are compressed. */
  readonly codec?: Codec;
  /** Its outputs were made by other code, and kept by --trust. */
  readonly trusted?: true;
  /** It failed because of the user's files or settings. */
  readonly badInput?: true;
}

/** By a name for people, such as `input "data"` or `file stop.txt`. */
export function listOutside(
  { ingredients: { inputs, trace } }: Result,
  sources: readonly string[],
): Record<string, string> {
  const reads = Map.groupBy(trace?.reads.filter(({ kind }) => kind !== "cwd") ?? [], (read) =>
    describeRead(read, (trace as Trace).place).join(" "),
  );
  return Object.fromEntries([
    ...sources.map((name) => [`input "${name}"`, inputs[name]]),
    ...[...reads].map(([name, all]) => [name, hashValue(all.map(({ hash }) => hash).sort()).slice(0, 16)]),
  ]);
}

export function reportStep(store: Store, step: Step, result: Result, shards: ShardCounts, reason: string): StepReport {
  const described = step.stage.describe?.(result.counts, result.ingredients.settings);
  const sources = Object.keys(step.inputs).filter((name) => "resolve" in step.inputs[name]);
  const outputs = Object.entries(result.outputs).map(([name, artifact]) => [
    name,
    { hash: artifact.hash, rows: artifact.rows, path: store.pathOf(artifact) },
  ]);
  return {
    id: step.id,
    identity: step.identity,
    status: shards.ran > 0 ? "ran" : "cached",
    reason,
    seconds: 0,
    shards,
    outputs: Object.fromEntries(outputs),
    notes: described ? [...result.notes, described] : result.notes,
    key: keyName(keyOf(result.ingredients)),
    needs: parentsOf(step).map(({ id }) => id),
    sources,
    outside: listOutside(result, sources),
    codec: step.stage.chooseCodec?.(result.ingredients.settings),
    trusted: result.trusted === undefined ? undefined : true,
  };
}

export function withoutResult(step: Step, status: "failed" | "skipped", reason: string): StepReport {
  return {
    id: step.id,
    identity: step.identity,
    status,
    reason,
    seconds: 0,
    shards: { ran: 0, cached: 0 },
    outputs: {},
    notes: [],
  };
}

export function notSelected(step: Step): StepReport {
  return withoutResult(step, "skipped", "not selected");
}
