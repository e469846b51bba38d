/** Cache keys, and the difference between two of them in words. */
import * as Predicate from "effect/Predicate";
import { hashValue } from "../artifacts/hashes.ts";

type Hashes = Readonly<Record<string, string>>;

export interface Ingredients {
  readonly stage: string;
  readonly settings: object;
  readonly inputs: Hashes;
  /** How many shards its tables have, and which one this task is, if it is one. */
  readonly shards: number;
  readonly shard?: number;
  readonly modules: Hashes;
  readonly libraries: Hashes;
}

/** In two halves, so that --trust finds the results of the same work by other code. */
export interface Key {
  readonly work: string;
  readonly code: string;
}

export function keyOf({ modules, libraries, ...work }: Ingredients): Key {
  const code = [Object.values(modules).sort(), libraries];
  return { work: hashValue(work).slice(0, 32), code: hashValue(code).slice(0, 32) };
}

export function keyName(key: Key): string {
  return `${key.work}-${key.code}`;
}

export function changedNames(before: object, after: object): string[] {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const names = new Set([...now.keys(), ...old.keys()]);
  return [...names].filter((name) => hashValue([old.get(name)]) !== hashValue([now.get(name)]));
}

export function describeValues(before: unknown, after: unknown, path: string): string[] {
  if (Predicate.isObject(before) && Predicate.isObject(after)) {
    return changedNames(before, after).flatMap((name) =>
      describeValues(before[name], after[name], path ? `${path}.${name}` : name),
    );
  }
  const show = (value: unknown): string =>
    value == null ? "unset" : typeof value === "string" && /^\S+$/.test(value) ? value : JSON.stringify(value);
  const change = `${show(before)} → ${show(after)}`;
  return [change.length > 200 ? `${path} changed` : `${path}: ${change}`];
}

export function listSome(names: readonly string[]): string {
  return names.length > 4 ? `${names.slice(0, 3).join(", ")} and ${names.length - 3} more` : names.join(", ");
}

/** Every difference, such as `threshold: 0.95 → 0.9`. */
export function describeChanges(before: Ingredients, after: Ingredients): string[] {
  const inputs = changedNames(before.inputs, after.inputs);
  const modules = changedNames(before.modules, after.modules);
  return [
    ...describeValues(before.settings, after.settings, ""),
    ...(before.shards === after.shards ? [] : describeValues(before.shards, after.shards, "shards")),
    ...(inputs.length > 0 ? [`input changed: ${listSome(inputs)}`] : []),
    ...(modules.length > 0 ? [`code changed: ${listSome(modules)}`] : []),
    ...describeValues(before.libraries, after.libraries, ""),
  ];
}
