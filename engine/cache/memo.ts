/** The memo: costly answers that outlive a run, as files that several tasks write at once. */
import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import * as Effect from "effect/Effect";
import { listFolder, readJson, readSealed, writeJson, writeSealed } from "../../artifacts/files.ts";
import { hashValue } from "../../artifacts/hashes.ts";
import { holdLock } from "../../artifacts/locks.ts";
import type { Store } from "../../artifacts/store.ts";
import type { Problem } from "../../schemas/errors.ts";
import type { Memo, SharedMemos } from "../graph/services.ts";
import type { Trace } from "./reads.ts";
import type { Recorder } from "./recorder.ts";

interface MemoOptions {
  /** These are only read. */
  readonly otherMemos?: readonly string[];
  readonly isTrusted?: boolean;
  readonly recorder?: Recorder;
  /** False once an answer may have come from an edited input. */
  mayKeep?(): boolean;
  onSaved?(): void;
}

export const keyOfItem = (item: unknown): string => hashValue(item).slice(0, 32);

/** Whether a file in a memo's folder is a batch of answers. */
export const isBatch = (name: string): boolean => /^([0-9a-f]{16}_)?[0-9a-f-]{36}\.json$/.test(name);

/** Each look-up earns the listing of so many batches: a large memo is listed seldom, and the cost stays linear. */
const listedPerLookUp = 200;

/** What is lost or damaged can be made again, so it counts as never stored. */
const readKeys = (path: string): Effect.Effect<string[] | undefined> =>
  Effect.orElseSucceed(readJson<string[]>(path), () => undefined);

/**
 * Each batch of answers is a file of its own, BATCH.json, so writers never meet. BATCH.keys.json follows it, and only
 * the keys are held in memory. Users' stores hold these files: the format must stay.
 * A batch of a user's stage is named READS_BATCH, and is used only while READS.reads.json holds.
 */
export function openMemo(folder: string, options: MemoOptions = {}): Memo["Service"] {
  const { otherMemos = [], isTrusted, recorder, mayKeep, onSaved } = options;
  const verdicts = new Map<string, boolean>();
  const batchesOf = new Map<string, string[]>();
  const known = new Set<string>();
  let credit = 0;

  const learn = (batch: string, keys: readonly string[]): void => {
    known.add(batch);
    for (const key of keys) batchesOf.set(key, [batch, ...(batchesOf.get(key) ?? [])]);
  };

  const holds = Effect.fnUntraced(function* (batch: string) {
    const file = batch.replace(/(\/[0-9a-f]{16})_[^/]+$/, "$1.reads.json");
    if (file === batch) return true;
    if (!verdicts.has(file)) {
      const trace = yield* readSealed<Trace>(file);
      verdicts.set(file, trace !== undefined && recorder?.inherit(trace, isTrusted) === true);
    }
    return verdicts.get(file);
  });

  const nameBatch = Effect.gen(function* () {
    const trace = recorder?.trace();
    if (!trace) return join(folder, randomUUID());
    const reads = join(folder, hashValue(trace).slice(0, 16));
    if (!verdicts.get(`${reads}.reads.json`)) yield* writeSealed(`${reads}.reads.json`, trace);
    verdicts.set(`${reads}.reads.json`, true);
    return `${reads}_${randomUUID()}`;
  });

  /** Finds the batches that other tasks have stored. */
  const refresh = Effect.gen(function* () {
    credit += listedPerLookUp;
    if (credit < known.size) return;
    credit = 0;
    for (const place of [...otherMemos, folder]) {
      for (const name of (yield* listFolder(place)).filter((file) => file.endsWith(".keys.json"))) {
        const batch = join(place, basename(name, ".keys.json"));
        if (!known.has(batch)) learn(batch, (yield* readKeys(`${batch}.keys.json`)) ?? []);
      }
    }
  });

  /** Adds to `answers`, reading each file once, and returns the keys that are still unanswered. */
  const recall = Effect.fnUntraced(function* <Answer>(wanted: readonly string[], answers: Map<string, Answer>) {
    yield* refresh;
    const places = wanted.flatMap((key) => (batchesOf.get(key) ?? []).map((batch) => ({ key, batch })));
    for (const [batch, held] of Map.groupBy(places, (place) => place.batch)) {
      if (!(yield* holds(batch))) continue;
      const stored = yield* readSealed<Record<string, Answer>>(`${batch}.json`);
      for (const { key } of held) if (stored && key in stored && !answers.has(key)) answers.set(key, stored[key]);
    }
    return wanted.filter((key) => !answers.has(key));
  });

  return {
    recall<Answer>(items: readonly unknown[]) {
      const [keys, answers] = [items.map(keyOfItem), new Map<string, Answer>()];
      return Effect.map(recall(keys, answers), () => keys.map((key) => answers.get(key)));
    },
    answer: Effect.fnUntraced(function* <Item, Answer, R>(
      items: readonly Item[],
      compute: (missing: readonly Item[]) => Effect.Effect<readonly Answer[], Problem, R>,
      batchSize = items.length,
    ) {
      const keys = items.map(keyOfItem);
      const itemOf = new Map(keys.map((key, i) => [key, items[i]]));
      const answers = new Map<string, Answer>();

      const unanswered = yield* recall([...itemOf.keys()], answers);
      for (let start = 0; start < unanswered.length; start += batchSize) {
        const missing = yield* recall(unanswered.slice(start, start + batchSize), answers);
        if (missing.length === 0) continue;
        const computed = yield* compute(missing.map((key) => itemOf.get(key) as Item));
        if (computed.length !== missing.length) {
          const message = `Memo.answer needs an answer for each item, and got ${computed.length} for ${missing.length}.`;
          return yield* Effect.die(new TypeError(message));
        }
        const fresh = missing.map((key, i) => [key, computed[i]] as const);
        for (const [key, answer] of fresh) answers.set(key, answer);
        if (mayKeep?.() === false) continue;
        const batch = yield* nameBatch;
        yield* writeSealed(`${batch}.json`, Object.fromEntries(fresh));
        yield* writeJson(`${batch}.keys.json`, missing);
        learn(batch, missing);
        onSaved?.();
      }
      return keys.map((key) => answers.get(key) as Answer);
    }),
  };
}

/** Each is named as a key is. With `write` false it is only for `recall`, and takes no lock. */
export function openSharedMemos(store: Store, { write }: { readonly write: boolean }): SharedMemos["Service"] {
  return {
    open(name, onWait) {
      const key = hashValue(name).replace(/^.{32}/, "$&-");
      const lock = write ? holdLock(store.path("locks", key), onWait) : Effect.void;
      return Effect.as(lock, openMemo(store.path("memo", key)));
    },
  };
}
