/**
 * Preloaded, it stands in for NFS's caches on the submitting host: a job's exit file shows LATE_SECONDS after it was
 * written and its outputs later still, and a pool's listing is as old.
 */
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { basename } from "node:path";

const late = 1000 * Number(process.env.LATE_SECONDS);
const { existsSync, statSync } = fs;
const [told, listings] = [new Set(), new Map()];

function isHidden(path) {
  const delay = /exit\.json$/.test(path) ? late : /objects\/.*part-/.test(path) ? 1.25 * late : 0;
  if (!delay || !existsSync(path) || Date.now() - statSync(path).mtimeMs > delay) return false;
  if (!told.has(path)) console.error(`Hid ${basename(path)}`);
  told.add(path);
  return true;
}

if (process.argv[1].endsWith("main.ts")) {
  fs.existsSync = (path) => !isHidden(path) && existsSync(path);
  for (const name of ["readFile", "stat", "open"]) {
    const original = fs.promises[name];
    fs.promises[name] = (path, ...rest) => original(isHidden(path) ? `${path}.hidden` : path, ...rest);
  }
  const { readdir } = fs.promises;
  fs.promises.readdir = (path, ...rest) => {
    if (basename(String(path)) !== "tasks") return readdir(path, ...rest);
    if (!(Date.now() - listings.get(path)?.at < 0.8 * late))
      listings.set(path, { at: Date.now(), names: readdir(path) });
    return listings.get(path).names;
  };
  syncBuiltinESMExports();
}
