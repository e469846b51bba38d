/** Which rows of a user's file, or of an export, are a forgotten article's. */
import { join } from "node:path";
import * as Effect from "effect/Effect";
import { lookUpTombstones, readTombstones } from "../artifacts/archive/ledger.ts";
import { readJson, writeJson } from "../artifacts/files.ts";
import { hashText } from "../artifacts/hashes.ts";
import { holdLock } from "../artifacts/locks.ts";
import type { Row } from "../schemas/columns.ts";
import { cleanText } from "../text/cleaning.ts";

export const isAddress = (id: unknown): id is string => typeof id === "string" && /^(https?|file):\/\//.test(id);

/** A rejected row has no column for its URL, which therefore ends its `detail`. */
export const addAddress = (detail: string, url: string): string => `${detail}, with the URL ${url}`;

export function listAddresses({ id, url, detail }: Row): string[] {
  const names = [id, url ?? (typeof detail === "string" && /, with the URL (.+)$/.exec(detail)?.[1])];
  return names.filter((name) => typeof name === "string");
}

const textsFile = (archive: string): string => join(archive, "forgotten-texts.json");
/** A dataset may or may not be cleaned. */
const hashForgotten = (text: string): string => hashText(cleanText(text)).slice(0, 32);

/** Keeps the hashes of rows' articles, which a user's file may hold without their address. */
export const addForgottenTexts = Effect.fnUntraced(function* (archive: string, texts: Iterable<string>) {
  yield* holdLock(join(archive, "forgotten.lock"));
  const known = (yield* readJson<string[]>(textsFile(archive))) ?? [];
  yield* writeJson(textsFile(archive), [...new Set([...known, ...Array.from(texts, hashForgotten)])].sort());
}, Effect.scoped);

/** Gives a test of a row: by its address or, if its id is none, by its text. */
export const readForgottenRows = Effect.fnUntraced(function* (archive: string) {
  const tombstones = yield* readTombstones(archive);
  const [tombstoneOf, hasTombstones] = [lookUpTombstones(tombstones), Object.keys(tombstones).length > 0];
  const texts = new Set(yield* readJson<string[]>(textsFile(archive)));
  const hasText = ({ id, source }: Row): boolean =>
    !isAddress(id) && typeof source === "string" && texts.has(hashForgotten(source));
  return (row: Row): boolean =>
    (hasTombstones && listAddresses(row).some(tombstoneOf)) || (texts.size > 0 && hasText(row));
});
