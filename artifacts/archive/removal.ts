/** The one way that bytes leave the archive. A volume is replaced whole, so a kill leaves the old one or the new. */
import { open, rename, rm } from "node:fs/promises";
import * as Effect from "effect/Effect";
import { attempt, type Problem } from "../../schemas/errors.ts";
import { lockShelf, replaceIndex } from "./shelf.ts";
import { type Entry, endOf, indexOf, listVolumes, readBytes, readEntries } from "./volumes.ts";

async function rewriteVolume(volume: string, isUnwanted: (entry: Entry) => boolean): Promise<Entry[]> {
  const entries = await readEntries(volume);
  const kept = entries.filter((entry) => !isUnwanted(entry));
  await using old = await open(volume);
  // Torn or damaged bytes could be anyone's, so they go too.
  if (kept.reduce((bytes, entry) => bytes + entry.length, 0) === (await old.stat()).size) return [];

  const moved: Entry[] = [];
  await using draft = await open(`${volume}.tmp`, "w");
  for (const entry of kept) {
    await draft.writeFile(await readBytes(old, entry.offset, entry.length));
    moved.push({ ...entry, offset: endOf(moved) });
  }
  await draft.sync();
  await rm(indexOf(volume), { force: true });
  await rename(`${volume}.tmp`, volume);
  await replaceIndex(volume, moved);
  return entries.filter(isUnwanted);
}

/** Gives the records that it removed. It waits for a crawl that is writing to the shelf. */
export const removeRecords = Effect.fnUntraced(function* (
  shelf: string,
  isUnwanted: (entry: Entry) => boolean,
  onWait: () => void,
) {
  yield* lockShelf(shelf, onWait);
  const volumes = yield* attempt(() => listVolumes(shelf));
  const rewrite = (volume: string): Effect.Effect<Entry[], Problem> => attempt(() => rewriteVolume(volume, isUnwanted));
  return (yield* Effect.forEach(volumes, rewrite)).flat();
}, Effect.scoped);
