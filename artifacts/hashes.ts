/** SHA-256 of values and files. Equal JSON values hash alike, whatever the order of their keys. */
import { createHash, hash } from "node:crypto";
import * as Predicate from "effect/Predicate";
import { breathe, OpenFile } from "./reading.ts";

export function hashText(text: string): string {
  return hash("sha256", text);
}

export function hashValue(value: unknown): string {
  const sortKeys = (_key: string, part: unknown): unknown =>
    Predicate.isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part;
  return hashText(JSON.stringify(value, sortKeys));
}

export async function hashFile(path: string): Promise<string> {
  using file = new OpenFile(path);
  const digest = createHash("sha256");
  for (const chunk of file.readChunks()) {
    digest.update(chunk);
    await breathe();
  }
  return digest.digest("hex");
}

export function hashFileSync(path: string): string {
  using file = new OpenFile(path);
  return file
    .readChunks()
    .reduce((digest, chunk) => digest.update(chunk), createHash("sha256"))
    .digest("hex");
}
