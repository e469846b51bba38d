/** Gathers what keys are made of: each step's code and sources before a run starts, and its inputs as they appear. */
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import { hashValue } from "../../artifacts/hashes.ts";
import type { Artifact } from "../../artifacts/store.ts";
import { attempt, InputError, type Problem } from "../../schemas/errors.ts";
import { listNeutral, type Resolved, type Source, type SourceTools, type Step } from "../graph/pipeline.ts";
import type { Selection } from "../graph/selection.ts";
import { type Code, createCodeReader, engineVersion } from "./code.ts";
import { describeChanges, type Ingredients, listSome } from "./keys.ts";
import { describeRead, hashVariables, placeOf, retrace, type Surroundings } from "./reads.ts";
import type { Releases } from "./releases.ts";
import { findLatest, type Result } from "./results.ts";

const defaultShards = 8;

export interface Workspace extends SourceTools {
  /** What tensor stages run on, for their keys: libtensorflow's version and the kind of device. */
  readonly tensorRuntime: Readonly<Record<string, string>>;
  readonly releases: Releases;
  /** The variables that the executor gives only to a stage that needs the network. */
  readonly withheld?: RegExp;
}

/** All that is known of a run before it starts. */
export interface RunContext extends Workspace, Surroundings {
  readonly selection: Selection;
  readonly code: ReadonlyMap<Step, Code>;
  readCode(modules: readonly string[]): Code;
  readonly sources: ReadonlyMap<Source, Resolved>;
}

/** Fails, before anything runs, on a missing file or a repository that cannot be had. */
export const prepareRun = Effect.fnUntraced(function* (
  workspace: Workspace,
  selection: Selection,
): Effect.fn.Return<RunContext, Problem> {
  const readCode = createCodeReader(workspace.hashes, workspace.releases);
  const [code, sources] = [new Map<Step, Code>(), new Map<Source, Resolved>()];
  for (const step of selection.needed) {
    code.set(
      step,
      yield* attempt(async () =>
        step.wiring
          ? readCode([step.stage.module, step.wiring.module])
          : readCode([step.stage.module], step.stage.part),
      ),
    );
    for (const wire of Object.values(step.inputs)) {
      if ("resolve" in wire && !sources.has(wire)) sources.set(wire, yield* wire.resolve(workspace));
    }
  }
  return { ...workspace, selection, code, readCode, sources, variables: hashVariables() };
});

/** What a step's tasks can see. */
export function surround({ hashes, variables, withheld }: RunContext, { stage }: Step): Surroundings {
  if (!withheld || stage.resources?.network) return { hashes, variables };
  return { hashes, variables: Record.filter(variables, (_, name) => !withheld.test(name)) };
}

/** Pins hold for one step under the settings that it had when they were chosen. */
export function pinName(step: Step): string {
  const neutral = listNeutral(step);
  // Lock files that users have committed name their pins with the nulls, and without any later setting's default.
  const settings = Record.filter(
    step.settings as Record<string, unknown>,
    (value, name) => value === null || !neutral.includes(name),
  );
  return `${step.id}@${hashValue(settings).slice(0, 8)}`;
}

export interface Work {
  /** Of the step's own result, which for a sharded stage joins those of `parts`. */
  readonly whole: Ingredients;
  /** One for each shard or member, if the stage runs by those. */
  readonly parts: readonly Ingredients[];
  /** The inputs that come from other steps. */
  readonly artifacts: Readonly<Record<string, Artifact>>;
}

/** Inputs whose steps have no result yet are left out. */
export function describeWork(context: RunContext, step: Step, results: ReadonlyMap<Step, Result>): Work {
  const artifacts: Record<string, Artifact> = {};
  const inputs: Record<string, string> = {};
  for (const [name, wire] of Object.entries(step.inputs)) {
    const artifact = "step" in wire ? results.get(wire.step)?.outputs[wire.name] : undefined;
    const hash = "step" in wire ? artifact?.hash : context.sources.get(wire)?.hash;
    if (artifact) artifacts[name] = artifact;
    if (hash) inputs[name] = hash;
  }

  const { shardBy = [], resources, name: stage } = step.stage;
  const sharded = shardBy.filter((name) => name in artifacts);
  const [byShard, ...others] = new Set(sharded.map((name) => artifacts[name].files.length));
  if (others.length > 0) {
    throw new InputError({ message: `${shardBy.join(" and ")} must have the same number of shards.` });
  }
  const tables = Object.values(artifacts).filter((input) => input.rows !== undefined);
  const shards = byShard ?? step.shards ?? tables.find((input) => input.files.length > 1)?.files.length;
  const { hash: code, modules, libraries, release } = context.code.get(step) as Code;
  const whole: Ingredients = {
    stage,
    settings: step.settings,
    neutral: listNeutral(step),
    pins: context.pins.get<object>(pinName(step)),
    wiring: step.wiring?.config,
    inputs,
    shards: shards ?? defaultShards,
    isFitted: step.stage.fitShards && step.shards === undefined ? true : undefined,
    dividesInputs: shards === undefined && tables.length > 0 ? true : undefined,
    code,
    modules,
    version: release?.version,
    libraries: { ...libraries, ...(resources?.tensors ? context.tensorRuntime : {}), engine: String(engineVersion) },
  };
  const parts = Array.from({ length: byShard ?? 0 }, (_, shard) => ({
    ...whole,
    shard,
    inputs: { ...inputs, ...Object.fromEntries(sharded.map((name) => [name, artifacts[name].files[shard].hash])) },
  }));
  return { whole, parts: step.stage.partBy ? listMemberParts(whole, step.stage.partBy) : parts, artifacts };
}

/** A part's key does not hold its place among the others, which a new member would change. */
function listMemberParts(whole: Ingredients, partBy: readonly string[]): Ingredients[] {
  const memberOf = (input: string): string | undefined =>
    partBy.flatMap((name) => (input.startsWith(`${name}/`) ? input.slice(name.length + 1) : [])).at(0);
  const members = [...new Set(Object.keys(whole.inputs).flatMap((input) => memberOf(input) ?? []))].sort();
  return [undefined, ...members].map((member) => ({
    ...whole,
    shard: 0,
    inputs: Record.filter(whole.inputs, (_, input) => [undefined, member].includes(memberOf(input))),
  }));
}

/** All that differs from what an earlier result of the step was made of. */
export function describeDifferences(context: RunContext, step: Step, before: Ingredients, now: Ingredients): string[] {
  const { release } = context.code.get(step) as Code;
  const isRaised = release && release.version > (before.version ?? (before.code ? release.version : 1));
  const isLowered = release && release.version < (before.version ?? 0);
  const place = placeOf(step.stage.module);
  const reads = before.trace ? retrace(before.trace, place, surround(context, step)).changed : [];
  const named = Map.groupBy(
    reads.map((read) => describeRead(read, place)),
    ([what]) => what,
  );
  return [
    ...describeChanges(before, now),
    ...(isRaised ? [`corrected by an upgrade: ${release.reason}`] : isLowered ? ["made by a later Sunto"] : []),
    ...[...named].map(([what, all]) => `${what} changed: ${listSome([...new Set(all.map(([, which]) => which))])}`),
  ];
}

/** Why a step with no stored result has to run. */
export const explainRun = Effect.fnUntraced(function* (
  context: RunContext,
  step: Step,
  now: Ingredients,
): Effect.fn.Return<string, Problem> {
  const latest = yield* findLatest(context.store, step.id);
  const changes = latest ? describeDifferences(context, step, latest.ingredients, now) : ["first run"];
  if (context.selection.forced.has(step)) return ["forced", ...changes].join("; ");
  if (changes.length > 0) return changes.join("; ");
  return latest?.redacted ? "an article in it was forgotten" : "its stored output is missing or damaged";
});

export function explainReuse(result: Result): string {
  return result.trusted === undefined ? "up to date" : `trusted: ${result.trusted}`;
}
