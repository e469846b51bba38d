/** A lock between processes, also on a file system that several machines share. A dead owner's lock frees itself. */
import { mkdir, mkdtemp, readdir, rename, rm, rmdir, stat, utimes, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const heartbeatMilliseconds = 5_000;
const silenceMilliseconds = 120_000;

/**
 * Runs `work` while holding the lock, a folder with one file that is named after its owner. A rename replaces an empty
 * folder but not a full one, so of all who remove a dead owner's file only one becomes the next owner.
 * @param {string} lock
 * @param {() => void} onWait called once, if another process has the lock
 * @param {() => Promise<void>} work
 */
export async function holdLock(lock, onWait, work) {
  const owner = `${process.pid}@${hostname()}`;
  await mkdir(dirname(lock), { recursive: true });
  let hasWaited = false;
  while (!(await takeLock(lock, owner))) {
    if (await removeDeadOwner(lock)) continue;
    if (!hasWaited) onWait();
    hasWaited = true;
    await sleep(200);
  }
  const mark = join(lock, owner);
  const heartbeat = setInterval(() => utimes(mark, new Date(), new Date()).catch(() => {}), heartbeatMilliseconds);
  try {
    await work();
  } finally {
    clearInterval(heartbeat);
    await rm(mark, { force: true });
    // This fails when the next owner has already moved in.
    await rmdir(lock).catch(() => {});
  }
}

/** @param {string} lock @param {string} owner */
async function takeLock(lock, owner) {
  const claim = await mkdtemp(`${lock}-`);
  await writeFile(join(claim, owner), "");
  try {
    await rename(claim, lock);
    return true;
  } catch (error) {
    await rm(claim, { recursive: true });
    if (hasCode(error, "ENOTEMPTY") || hasCode(error, "EEXIST")) return false;
    throw error;
  }
}

/** Tells whether the lock may now be free. @param {string} lock */
async function removeDeadOwner(lock) {
  try {
    const [owner] = await readdir(lock);
    if (!owner) return true;
    const [pid, host] = owner.split("@");
    const isSilent = Date.now() - (await stat(join(lock, owner))).mtimeMs > silenceMilliseconds;
    if (!isSilent && (host !== hostname() || isRunning(Number(pid)))) return false;
    await rm(join(lock, owner));
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
  return true;
}

/** @param {number} pid */
function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

/** @param {unknown} error @param {string} code */
const hasCode = (error, code) => /** @type {NodeJS.ErrnoException} */ (error).code === code;
