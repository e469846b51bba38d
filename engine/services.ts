/** What the engine keeps for a stage beyond one run: a memo for costly rows, checkpoints, and fetched pages. */
import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import { listFolder, readJson, readSealed, writeJson, writeSealed } from "../artifacts/files.ts";
import { hashValue } from "../artifacts/hashes.ts";
import type { Problem } from "../schemas/errors.ts";

/** How a task with a time limit is paused. */
export interface Deadline {
  /** The limit is near: save at the next chance. */
  isDue(): boolean;
  /** Says that the work so far is saved. When the limit is near, the task stops here, and resumes later. */
  onSaved(): void;
}

/** A folder that survives a killed or failed task, and goes once the task is done. */
export class Checkpoints extends Context.Service<Checkpoints, { readonly folder: string } & Deadline>()(
  "sunto/Checkpoints",
) {}

/** A folder for what people watch while a task runs. It is named after the step and its key, and may not exist yet. */
export class Logs extends Context.Service<Logs, { readonly folder: string }>()("sunto/Logs") {}

/** A folder outside the keyed store, for what cannot be made again. No key, --force or clean-up touches it. */
export class PageArchive extends Context.Service<PageArchive, { readonly folder: string }>()("sunto/PageArchive") {}

export class Memo extends Context.Service<
  Memo,
  {
    /**
     * Answers each item, calling `compute` only for those never answered under the same code, settings and unsharded
     * inputs (or the stage's `memoScope`), in any run or dataset. Items and answers are JSON. The missing items go to
     * `compute` in their order, at most `batchSize` at once, and each batch is stored before the next begins.
     */
    answer<Item, Answer, R>(
      items: readonly Item[],
      compute: (missing: readonly Item[]) => Effect.Effect<readonly Answer[], Problem, R>,
      batchSize?: number,
    ): Effect.Effect<Answer[], Problem, R>;
  }
>()("sunto/Memo") {}

/** Each look-up earns the listing of so many batches: a large memo is listed seldom, and the cost stays linear. */
const listedPerLookUp = 200;

/** What is lost or damaged can be made again, so it counts as never stored. */
const readKeys = (path: string): Effect.Effect<string[] | undefined> =>
  Effect.orElseSucceed(readJson<string[]>(path), () => undefined);

/**
 * Each batch of answers is a file of its own, BATCH.json, so writers never meet. BATCH.keys.json follows it, and only
 * the keys are held in memory. Users' stores hold these files: the format must stay. The `trusted` memos are only read.
 */
export function openMemo(folder: string, trusted: readonly string[] = [], onSaved = (): void => {}): Memo["Service"] {
  const batchesOf = new Map<string, string[]>();
  const known = new Set<string>();
  let credit = 0;

  const learn = (batch: string, keys: readonly string[]): void => {
    known.add(batch);
    for (const key of keys) batchesOf.set(key, [batch, ...(batchesOf.get(key) ?? [])]);
  };

  /** Finds the batches that other tasks have stored. */
  const refresh = Effect.gen(function* () {
    credit += listedPerLookUp;
    if (credit < known.size) return;
    credit = 0;
    for (const place of [...trusted, folder]) {
      for (const name of (yield* listFolder(place)).filter((file) => file.endsWith(".keys.json"))) {
        const batch = join(place, basename(name, ".keys.json"));
        if (!known.has(batch)) learn(batch, (yield* readKeys(`${batch}.keys.json`)) ?? []);
      }
    }
  });

  return {
    answer: Effect.fnUntraced(function* <Item, Answer, R>(
      items: readonly Item[],
      compute: (missing: readonly Item[]) => Effect.Effect<readonly Answer[], Problem, R>,
      batchSize = items.length,
    ) {
      const keys = items.map((item) => hashValue(item).slice(0, 32));
      const itemOf = new Map(keys.map((key, i) => [key, items[i]]));
      const answers = new Map<string, Answer>();

      /** Reads each file once, and returns the keys that are still unanswered. */
      const recall = Effect.fnUntraced(function* (wanted: readonly string[]) {
        yield* refresh;
        const places = wanted.flatMap((key) => (batchesOf.get(key) ?? []).map((batch) => ({ key, batch })));
        for (const [batch, held] of Map.groupBy(places, (place) => place.batch)) {
          const stored = yield* readSealed<Record<string, Answer>>(`${batch}.json`);
          for (const { key } of held) if (stored && key in stored && !answers.has(key)) answers.set(key, stored[key]);
        }
        return wanted.filter((key) => !answers.has(key));
      });

      const unanswered = yield* recall([...itemOf.keys()]);
      for (let start = 0; start < unanswered.length; start += batchSize) {
        const missing = yield* recall(unanswered.slice(start, start + batchSize));
        if (missing.length === 0) continue;
        const computed = yield* compute(missing.map((key) => itemOf.get(key) as Item));
        const fresh = missing.map((key, i) => [key, computed[i]] as const);
        const batch = join(folder, randomUUID());
        yield* writeSealed(`${batch}.json`, Object.fromEntries(fresh));
        yield* writeJson(`${batch}.keys.json`, missing);
        learn(batch, missing);
        onSaved();
        for (const [key, answer] of fresh) answers.set(key, answer);
      }
      return keys.map((key) => answers.get(key) as Answer);
    }),
  };
}
