/** Puts a file on the disk. Only that wait is left to the thread pool, where each trip costs more than a small write. */
import { closeSync, fsync, openSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";

/**
 * @param {string} path
 * @param {string} [text] its new content, if any
 */
export async function makeDurable(path, text) {
  const file = openSync(path, text === undefined ? "r" : "w");
  try {
    if (text !== undefined) writeFileSync(file, text);
    await promisify(fsync)(file);
  } finally {
    closeSync(file);
  }
}
