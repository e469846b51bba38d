/** Cache keys, and the difference between two of them in words. */
import * as Predicate from "effect/Predicate";
import * as Record from "effect/Record";
import { hashValue } from "../../artifacts/hashes.ts";
import type { Trace } from "./reads.ts";

type Hashes = Readonly<Record<string, string>>;

export interface Ingredients {
  readonly stage: string;
  readonly settings: object;
  /** The settings that are left at null or at their default, and so stay out of the key. */
  readonly neutral?: readonly string[];
  /** What pipeline.lock holds for the step. */
  readonly pins?: object;
  /** The run's settings, where the pipeline's file hands them to the stage through a variable. */
  readonly wiring?: object;
  readonly inputs: Hashes;
  /** How many shards its tables have, and which one this task is, if it is one. */
  readonly shards: number;
  readonly shard?: number;
  /** The stage may raise `shards` to suit its data. */
  readonly isFitted?: true;
  /** Its input tables have one shard each, so `shards` is the default. This is for reasons, and is in no key. */
  readonly dividesInputs?: true;
  /** The hash of its code. The first release recorded none, and keyed on the hashes of `modules`. */
  readonly code?: string;
  readonly modules: Hashes;
  readonly libraries: Hashes;
  /** The version of a costly stage's released code. It stands for the code and for all the libraries. */
  readonly version?: number;
  /** What a user's stage read beside its inputs. That is known only once it has run. */
  readonly trace?: Trace;
}

/** In two halves, so that --trust finds the results of the same work by other code. */
export interface Key {
  readonly work: string;
  readonly code: string;
}

export const keyPattern = /^[0-9a-f]{32}-[0-9a-f]{32}$/;

function listSignificant({ settings, neutral = [] }: Ingredients): object {
  return Record.filter(settings as Record<string, unknown>, (_, name) => !neutral.includes(name));
}

function identifyCode({ code, modules, libraries, version, trace }: Ingredients): unknown {
  if (version !== undefined) return { version, device: libraries.device };
  if (code === undefined) return [Object.values(modules).sort(), libraries];
  return { code, libraries, reads: trace?.reads.map(({ kind, name, hash }) => [kind, name, hash].join()).sort() };
}

export function keyOf(ingredients: Ingredients): Key {
  const { stage, pins, wiring, inputs, shards, shard, isFitted } = ingredients;
  const work = { stage, settings: listSignificant(ingredients), pins, wiring, inputs, shards, shard, isFitted };
  return { work: hashValue(work).slice(0, 32), code: hashValue(identifyCode(ingredients)).slice(0, 32) };
}

export function keyName(key: Key): string {
  return `${key.work}-${key.code}`;
}

export function parseKey(name: string): Key {
  const [work, code] = name.split("-");
  return { work, code };
}

export function changedNames(before: object, after: object): string[] {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const names = new Set([...now.keys(), ...old.keys()]);
  return [...names].filter((name) => hashValue({ value: old.get(name) }) !== hashValue({ value: now.get(name) }));
}

export function describeValues(before: unknown, after: unknown, path: string): string[] {
  if (Predicate.isObject(before) && Predicate.isObject(after)) {
    return changedNames(before, after).flatMap((name) =>
      describeValues(before[name], after[name], path ? `${path}.${name}` : name),
    );
  }
  // Null reads as "unset" too, unless that is all that changed.
  const hasValue = (before ?? after ?? null) !== null;
  function show(value: unknown): string {
    if (value === undefined || (value === null && hasValue)) return "unset";
    return typeof value === "string" && /^\S+$/.test(value) ? value : JSON.stringify(value);
  }
  const change = `${show(before)} → ${show(after)}`;
  return [change.length > 200 ? `${path} changed` : `${path}: ${change}`];
}

export function listSome(names: readonly string[]): string {
  return names.length > 4 ? `${names.slice(0, 3).join(", ")} and ${names.length - 3} more` : names.join(", ");
}

/** A setting that is new, or gone, makes no difference while it is neutral. */
export function describeSettings(before: Ingredients, after: Ingredients): string[] {
  const shared = (one: Ingredients, other: Ingredients): object =>
    Record.filter(
      one.settings as Record<string, unknown>,
      (_, name) => name in other.settings || !one.neutral?.includes(name),
    );
  return describeValues(shared(before, after), shared(after, before), "");
}

function describeCode(before: Ingredients, after: Ingredients): string[] {
  const device = describeValues({ device: before.libraries.device }, { device: after.libraries.device }, "");
  if (after.version !== undefined && (before.version !== undefined || before.code === undefined)) return device;
  if (before.code === undefined && after.code !== undefined) return ["made by an earlier Sunto", ...device];
  const modules = changedNames(before.modules, after.modules);
  return [
    ...(before.code === after.code ? [] : [`code changed: ${listSome(modules) || "its imports"}`]),
    ...describeValues(before.libraries, after.libraries, ""),
  ];
}

/** The number is named as the user set it: that of the inputs for a step that follows them, and none where it is fitted. */
function describeShards(before: Ingredients, after: Ingredients): string[] {
  if (before.shards === after.shards && before.isFitted === after.isFitted) return [];
  const [old, now] = [before, after].map(({ shards, isFitted, dividesInputs }) =>
    isFitted ? undefined : dividesInputs ? 1 : shards,
  );
  if (old !== now) return describeValues(old, now, "shards");
  // The step itself names a number where it named none, or the reverse.
  return old === undefined ? [] : describeValues(before.shards, after.shards, "shards");
}

/** Every difference but for versions and reads, such as `threshold: 0.95 → 0.9`. */
export function describeChanges(before: Ingredients, after: Ingredients): string[] {
  const inputs = changedNames(before.inputs, after.inputs);
  return [
    ...describeSettings(before, after),
    ...(before.wiring && after.wiring ? describeValues(before.wiring, after.wiring, "") : []),
    ...(!before.wiring === !after.wiring ? [] : ["the pipeline's file gives its variables other values"]),
    ...(changedNames(before.pins ?? {}, after.pins ?? {}).length > 0 ? ["pipeline.lock changed"] : []),
    ...describeShards(before, after),
    ...(inputs.length > 0 ? [`input changed: ${listSome(inputs)}`] : []),
    ...describeCode(before, after),
  ];
}
