/** Which stored work a step may use: that of its own key, that of an earlier release, and that which --trust keeps. */
import { rename } from "node:fs/promises";
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import { listFolder, unless } from "../../artifacts/files.ts";
import { hashValue } from "../../artifacts/hashes.ts";
import { isHeld } from "../../artifacts/locks.ts";
import { attempt, type Problem } from "../../schemas/errors.ts";
import type { Task } from "../executors/task.ts";
import type { Step } from "../graph/pipeline.ts";
import { isBuiltIn } from "../graph/stage.ts";
import type { Code } from "./code.ts";
import { describeDifferences, type RunContext, surround } from "./ingredients.ts";
import { describeSettings, type Ingredients, keyName, keyOf } from "./keys.ts";
import { addNamedReads } from "./named-reads.ts";
import { confirm, placeOf } from "./reads.ts";
import type { Release } from "./releases.ts";
import { findByKey, isWhole, listAlike, type Result } from "./results.ts";

/** The first of the results whose files are all there, and whose reads still hold. */
const findUsable = Effect.fnUntraced(function* (
  context: RunContext,
  step: Step,
  results: readonly Result[],
  trust = false,
) {
  const place = placeOf(step.stage.module);
  for (const result of results) {
    const before = result.ingredients.trace;
    const trace = before && (yield* attempt(async () => confirm(before, place, surround(context, step), trust)));
    if (!result.redacted && (trace || !before) && (yield* isWhole(context, result))) return { result, trace };
  }
});

/** The stored result of these ingredients. A user's stage may have several, for different things that it read. */
export const findResult = Effect.fnUntraced(function* (
  context: RunContext,
  step: Step,
  ingredients: Ingredients,
): Effect.fn.Return<Result | undefined, Problem> {
  const key = keyOf(ingredients);
  const stored = isBuiltIn(step.stage)
    ? [yield* findByKey(context.store, keyName(key))].filter((result) => result !== undefined)
    : (yield* listAlike(context.store, key)).filter(
        (result) => keyOf({ ...result.ingredients, trace: undefined }).code === key.code,
      );
  const found = yield* findUsable(context, step, stored);
  return found && { ...found.result, ingredients: { ...found.result.ingredients, trace: found.trace } };
});

/** The first release left no setting out of its keys. Those that have come since must be neutral. */
function asUnversioned(ingredients: Ingredients, release: Release | undefined): Ingredients {
  const known = release?.unversioned?.settings?.split(" ");
  return { ...ingredients, neutral: ingredients.neutral?.filter((name) => known && !known.includes(name)) };
}

/** The name under which the first release kept this work, if its code was what is now version 1. */
function nameUnversioned(ingredients: Ingredients, release: Release | undefined): string | undefined {
  const code = release?.version === 1 && release.unversioned?.keys[ingredients.libraries.device ?? "cpu"];
  return code ? keyName({ ...keyOf(asUnversioned(ingredients, release)), code }) : undefined;
}

const isTrusting = ({ selection }: RunContext, step: Step): boolean =>
  selection.trusted.has(step) && !selection.forced.has(step);

/** A result of the same work under another key, relabelled with these ingredients. */
export const findKept = Effect.fnUntraced(function* (
  context: RunContext,
  step: Step,
  ingredients: Ingredients,
): Effect.fn.Return<Result | undefined, Problem> {
  const [{ release }, trust] = [context.code.get(step) as Code, isTrusting(context, step)];
  if (context.selection.forced.has(step) || !(trust || release?.version === 1)) return undefined;
  // Under --trust the code may be edited, and so have no release, and still be that of a released stage.
  const known = release ?? context.releases.stages.find(({ module }) => step.stage.module.endsWith(`/${module}`));
  const works = [ingredients, asUnversioned(ingredients, known), { ...ingredients, neutral: [] }].map(keyOf);
  const alike = (yield* Effect.forEach(new Map(works.map((key) => [key.work, key])).values(), (key) =>
    listAlike(context.store, key),
  ))
    .flat()
    .filter((result) => describeSettings(result.ingredients, ingredients).length === 0);

  const isFirstVersion = ({ ingredients: { code, modules, libraries } }: Result): boolean =>
    code === undefined &&
    release?.version === 1 &&
    libraries.device === ingredients.libraries.device &&
    hashValue(Object.values(modules).sort()).startsWith(release.unversioned?.modules ?? "none");
  const released = yield* findUsable(context, step, alike.filter(isFirstVersion));
  if (released) return { ...released.result, ingredients };

  const hasOutputs = ({ outputs }: Result): boolean =>
    Object.entries(step.stage.outputs).every(
      ([name, port]) =>
        name in outputs &&
        hashValue([outputs[name].columns]) === hashValue([port.kind === "table" ? port.columns : null]),
    );
  const found = trust ? yield* findUsable(context, step, alike.filter(hasOutputs), true) : undefined;
  if (!found) return undefined;
  const trusted = describeDifferences(context, step, found.result.ingredients, ingredients).join("; ");
  if (isBuiltIn(step.stage)) return { ...found.result, ingredients, trusted };
  const [modules, place] = [Object.keys((context.code.get(step) as Code).paths), placeOf(step.stage.module)];
  const trace = yield* attempt(async () => addNamedReads(found.trace, modules, place, context));
  return { ...found.result, ingredients: { ...ingredients, trace }, trusted };
});

export const locateMemos = Effect.fnUntraced(function* (
  context: RunContext,
  step: Step,
  whole: Ingredients,
): Effect.fn.Return<Pick<Task, "memoFolder" | "otherMemos" | "isTrusted">, Problem> {
  const [{ store }, { stage }, isTrusted] = [context, step, isTrusting(context, step)];
  const inputs = Record.filter(whole.inputs, (_, name) => !stage.shardBy?.includes(name));
  const scope = stage.memoScope?.(whole.settings);
  const { hash, release } = scope
    ? yield* attempt(async () => context.readCode([scope.module]))
    : (context.code.get(step) as Code);
  const narrowed = scope && { stage: "", settings: scope.settings, neutral: [], code: hash, version: release?.version };
  const ingredients = { ...whole, ...narrowed, inputs, shards: 0 };

  const [own, works] = [keyName(keyOf(ingredients)), [ingredients, { ...ingredients, neutral: [] }].map(keyOf)];
  const earlier = nameUnversioned(ingredients, release);
  const isKept = (name: string): boolean =>
    name !== own && (name === earlier || (isTrusted && works.some(({ work }) => name.startsWith(work))));
  const otherMemos = (isTrusted || earlier ? yield* listFolder(store.path("memo")) : []).filter(isKept);
  return {
    memoFolder: store.path("memo", own),
    otherMemos: otherMemos.map((name) => store.path("memo", name)),
    isTrusted,
  };
});

/** A training that the first release left unfinished goes on from its checkpoint. */
export const inheritCheckpoints = Effect.fnUntraced(function* (
  context: RunContext,
  step: Step,
  ingredients: Ingredients,
  workFolder: string,
): Effect.fn.Return<void, Problem> {
  const name = nameUnversioned(ingredients, context.code.get(step)?.release);
  if (!name || (yield* isHeld(context.store.path("locks", name)))) return;
  yield* attempt(() => unless(["ENOENT", "ENOTEMPTY", "EEXIST"], rename(context.store.path("work", name), workFolder)));
});
