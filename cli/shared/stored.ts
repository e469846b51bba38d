/** Finds what steps last produced, and reads their tables in the order of the files that they came from. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { type Artifact, openStore, type Store } from "../../artifacts/store.ts";
import { readTableFile } from "../../artifacts/tables.ts";
import { findLatest, isSound, listLatest, type Result } from "../../engine/results.ts";
import type { Row } from "../../schemas/columns.ts";
import { InputError, type Problem } from "../../schemas/errors.ts";
import { suggest } from "../../schemas/suggestions.ts";

export interface Stored {
  readonly id: string;
  readonly result: Result;
}

export const requireStore = Effect.fnUntraced(function* (root: string): Effect.fn.Return<Store, Problem> {
  const store = yield* openStore(root, { create: false });
  if (existsSync(store.path("format.json"))) return store;
  return yield* new InputError({ message: `There is no store at ${store.root}. Name one with --store.` });
});

/** `name` is an id, or the start of just one: `train` finds `train:it5:fanpage` if nothing else was trained. */
export const findStored = Effect.fnUntraced(function* (store: Store, name: string): Effect.fn.Return<Stored, Problem> {
  const ids = yield* listLatest(store);
  const [id, ...others] = ids.includes(name) ? [name] : ids.filter((each) => each.startsWith(`${name}:`));
  if (ids.length === 0) {
    return yield* new InputError({
      message: `Nothing has run in ${store.root}. Run a pipeline, or name another --store.`,
    });
  }
  if (id === undefined)
    return yield* new InputError({ message: `No stage named ${name} has run. ${suggest(name, ids)}` });
  if (others.length > 0) {
    return yield* new InputError({ message: `${name} could be ${[id, ...others].join(", ")}. Name one of them.` });
  }
  const result = yield* findLatest(store, id);
  if (result && (yield* isSound(store, result))) return { id, result };
  return yield* new InputError({
    message: `The output of ${id} is damaged, or no longer in the store. Run its pipeline again.`,
  });
});

/** The named output, else the first. */
export function chooseOutput({ id, result }: Stored, name?: string): Effect.Effect<Artifact, Problem> {
  const names = Object.keys(result.outputs);
  if (name === undefined || names.includes(name)) return Effect.succeed(result.outputs[name ?? names[0]]);
  return Effect.fail(new InputError({ message: `${id} has no output ${name}. ${suggest(name, names)}` }));
}

async function* readRows(store: Store, table: Artifact, files = table.files): AsyncGenerator<Row> {
  for (const { name } of files) for await (const rows of readTableFile(join(store.pathOf(table), name))) yield* rows;
}

/** Each shard is in the source's order already, so the next row is always at the head of one of them. */
async function* mergeShards(store: Store, table: Artifact, order: Artifact | undefined): AsyncGenerator<Row> {
  const shards = table.files.map((file) => readRows(store, table, [file]));
  const heads = await Promise.all(shards.map((shard) => shard.next()));
  for await (const { pair } of order ? readRows(store, order) : []) {
    const shard = heads.findIndex((head) => head.value?.id === pair);
    if (shard < 0) continue;
    yield heads[shard].value;
    heads[shard] = await shards[shard].next();
  }
  for (const [shard, head] of heads.entries()) {
    if (!head.done) yield head.value;
    yield* shards[shard];
  }
}

/** A step's last subject is its dataset, whose `ingest` step recorded the order. */
export const readInOrder = Effect.fnUntraced(function* (
  store: Store,
  id: string,
  table: Artifact,
): Effect.fn.Return<AsyncIterable<Row>, Problem> {
  const ingested = yield* findLatest(store, `ingest:${id.split(":").at(-1)}`);
  const order = table.files.length > 1 ? ingested?.outputs.order : undefined;
  return mergeShards(store, table, order && (yield* store.isSound(order)) ? order : undefined);
});
