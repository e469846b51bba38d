/**
 * Which stored files have just been hashed on this machine, as they were read or written. For some minutes, to hash one
 * again would only read the same memory. A run's processes pass their checks on to each other.
 */
import { statSync } from "node:fs";
import { link } from "node:fs/promises";
import * as Struct from "effect/Struct";
import { hashFile } from "./hashes.ts";

/** By a file's hash: the stamp of the file that had it, and when. */
export type Checks = Record<string, { readonly stamp: string; readonly time: number }>;

const lastingMilliseconds = 5 * 60_000;

const checks: Checks = {};

/** No write leaves it as it was, even if the file's time is then put back. */
function stampFile(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return [stats?.size, stats?.ino, stats?.mtimeMs, stats?.ctimeMs].join(" ");
}

export async function hashAndRemember(path: string): Promise<string> {
  const stamp = stampFile(path);
  const hash = await hashFile(path);
  checks[hash] = { stamp, time: Date.now() };
  return hash;
}

export const isChecked = (path: string, hash: string): boolean =>
  checks[hash]?.stamp === stampFile(path) && Date.now() - checks[hash].time < lastingMilliseconds;

/** A new link changes a file's stamp, but not its content. */
export async function linkKeepingCheck(from: string, to: string, hash: string): Promise<void> {
  const check = isChecked(from, hash) && checks[hash];
  await link(from, to);
  if (check) checks[hash] = { ...check, stamp: stampFile(to) };
}

export const listChecks = (hashes: readonly string[]): Checks => Struct.pick(checks, hashes);

export const addChecks = (more: Checks = {}): void => void Object.assign(checks, more);
