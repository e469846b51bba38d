/** A row may have an id that is no address. Tables that are made from it keep only that id, which other datasets may use too. */
import type { StoredResult } from "./results.ts";

/** By a row's id, the article's address. */
export type Aliases = ReadonlyMap<string, string>;

/** `found` has the aliases that each file states, by its hash. The result adds the tables that follow from those files. */
export function inheritAliases(
  results: readonly StoredResult[],
  found: ReadonlyMap<string, Aliases>,
): Map<string, Aliases> {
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
        // An empty file is the same in every dataset.
        const shards = files.flatMap((file) => (file.rows ? file.hash : []));
        for (const shard of shards) add(shard, inherited);
        // Later stages name a table by the hash that it had before any article was forgotten.
        add(result.redacted?.[name]?.hash ?? hash, list(shards));
      }
    }
  }
  return all;
}
