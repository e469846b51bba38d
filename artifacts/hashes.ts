/** SHA-256 of values and files. Equal JSON values hash alike, whatever the order of their keys. */
import { createHash, hash } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import * as Predicate from "effect/Predicate";
import { readChunks } from "./chunks.ts";

export function hashText(text: string): string {
  return hash("sha256", text);
}

export function hashValue(value: unknown): string {
  const sortKeys = (_key: string, part: unknown): unknown =>
    Predicate.isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part;
  return hashText(JSON.stringify(value, sortKeys));
}

export async function hashFile(path: string): Promise<string> {
  const digest = createHash("sha256");
  for await (const chunk of readChunks(path)) digest.update(chunk);
  return digest.digest("hex");
}

export function hashFileSync(path: string): string {
  const [digest, chunk, file] = [createHash("sha256"), Buffer.allocUnsafe(2 ** 18), openSync(path, "r")];
  try {
    for (let size = readSync(file, chunk); size > 0; size = readSync(file, chunk))
      digest.update(chunk.subarray(0, size));
    return digest.digest("hex");
  } finally {
    closeSync(file);
  }
}
