/** What the engine keeps for a stage beyond one run: a memo for costly rows, checkpoints, and fetched pages. */
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import { listFolder, readJson, writeJson } from "../artifacts/files.ts";
import { hashValue } from "../artifacts/hashes.ts";
import type { Problem } from "../schemas/errors.ts";

/** A folder that survives a killed or failed task, and goes once the task is done. */
export class Checkpoints extends Context.Service<Checkpoints, { readonly folder: string }>()("sunto/Checkpoints") {}

/** A folder outside the keyed store, for what cannot be made again. No key, --force or clean-up touches it. */
export class PageArchive extends Context.Service<PageArchive, { readonly folder: string }>()("sunto/PageArchive") {}

export class Memo extends Context.Service<
  Memo,
  {
    /**
     * Answers each item, calling `compute` only for those never answered under the same code, settings and unsharded
     * inputs, in any run or dataset. Items and answers are JSON. Each call's new answers are stored before it returns.
     */
    answer<Item, Answer, R>(
      items: readonly Item[],
      compute: (missing: readonly Item[]) => Effect.Effect<readonly Answer[], Problem, R>,
    ): Effect.Effect<Answer[], Problem, R>;
  }
>()("sunto/Memo") {}

/**
 * Each batch of answers is a file of its own, so writers never meet. A file of its keys follows it,
 * and only those are held in memory.
 */
export function openMemo(folder: string): Memo["Service"] {
  const batchOf = new Map<string, string>();
  let loaded = false;
  const load = Effect.gen(function* () {
    for (const name of (yield* listFolder(folder)).filter((file) => file.endsWith(".keys.json"))) {
      const batch = name.replace(".keys", "");
      for (const key of (yield* readJson<string[]>(join(folder, name))) ?? []) batchOf.set(key, batch);
    }
    loaded = true;
  });
  return {
    answer: Effect.fnUntraced(function* <Item, Answer, R>(
      items: readonly Item[],
      compute: (missing: readonly Item[]) => Effect.Effect<readonly Answer[], Problem, R>,
    ) {
      if (!loaded) yield* load;
      const keys = items.map((item) => hashValue(item).slice(0, 32));
      const answers = new Map<string, Answer>();
      for (const [batch, wanted] of Map.groupBy(keys, (key) => batchOf.get(key))) {
        const stored = batch && (yield* readJson<Record<string, Answer>>(join(folder, batch)));
        if (stored) for (const key of wanted) answers.set(key, stored[key]);
      }

      const missing = new Map(keys.flatMap((key, i) => (answers.has(key) ? [] : [[key, items[i]] as const])));
      if (missing.size > 0) {
        const computed = yield* compute([...missing.values()]);
        const fresh = [...missing.keys()].map((key, i) => [key, computed[i]] as const);
        const name = randomUUID();
        yield* writeJson(join(folder, `${name}.json`), Object.fromEntries(fresh));
        yield* writeJson(join(folder, `${name}.keys.json`), [...missing.keys()]);
        for (const [key, answer] of fresh) {
          answers.set(key, answer);
          batchOf.set(key, `${name}.json`);
        }
      }
      return keys.map((key) => answers.get(key) as Answer);
    }),
  };
}
