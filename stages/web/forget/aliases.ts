/** A row may have an id that is no address. Tables that are made from it keep only that id, which other datasets may use too. */
import * as Effect from "effect/Effect";
import type { Store } from "../../../artifacts/store.ts";
import type { Problem } from "../../../schemas/errors.ts";
import { type StoredResult, visitRows } from "./results.ts";

/** By a row's id, the article's address. */
export type Aliases = ReadonlyMap<string, string>;

/** `found` has the aliases that each file states, by its hash. The result adds the tables that follow from those files. */
export const inheritAliases = Effect.fnUntraced(function* (
  store: Store,
  results: readonly StoredResult[],
  found: ReadonlyMap<string, Aliases>,
): Effect.fn.Return<Map<string, Aliases>, Problem> {
  const sought = new Set<unknown>([...found.values()].flatMap((aliases) => [...aliases.keys()]));
  const held = new Map<string, Set<unknown>>();
  yield* visitRows(store, results, ({ id }, file) => {
    if (!held.has(file)) held.set(file, new Set());
    if (sought.has(id)) held.get(file)?.add(id);
  });

  const all = new Map<string, Map<string, string>>();
  let hasGrown = true;
  const add = (hash: string, aliases: readonly (readonly [string, string])[]): void => {
    const own = all.get(hash) ?? new Map();
    const { size } = own;
    for (const [id, url] of aliases) own.set(id, url);
    all.set(hash, own);
    hasGrown ||= own.size > size;
  };
  const list = (hashes: readonly string[]) => hashes.flatMap((hash) => [...(all.get(hash) ?? [])]);
  for (const [hash, aliases] of found) add(hash, [...aliases]);

  while (hasGrown) {
    hasGrown = false;
    for (const { result } of results) {
      const inherited = list(Object.values(result.ingredients.inputs));
      for (const [name, { hash, columns, files }] of Object.entries(result.outputs)) {
        if (!columns?.some((column) => column.name === "id")) continue;
        // Two datasets may have a file in common, so each passes on only its own ids. A damaged one may have had any.
        const shards = files.flatMap((file) => (file.rows ? file.hash : []));
        for (const shard of shards)
          add(
            shard,
            inherited.filter(([id]) => held.get(shard)?.has(id) ?? true),
          );
        // Later stages name a table by the hash that it had before any article was forgotten.
        add(result.redacted?.[name]?.hash ?? hash, list(shards));
      }
    }
  }
  return all;
});
