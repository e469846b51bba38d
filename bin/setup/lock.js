/**
 * The lock between processes, for set-up and for the store, also on a file system that several machines share.
 *
 * A lock is a folder holding one file, named uniquely for its owner. Renaming a folder onto another succeeds only if
 * that one is missing or empty, so one taker wins; and deleting a dead owner's file can never free a later owner's lock.
 * An owner on this machine is dead when its process is gone, and any other when its heartbeat has long been silent.
 */
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { readdir, readFile, readlink, stat, utimes } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { makeDurable } from "./durable.js";

/**
 * @typedef {object} Owner
 * @property {string} place Where `pid` has its meaning: the host, the user and, on Linux, the process namespace.
 * @property {number} pid
 * @property {string | undefined} started
 */

/**
 * Who has a lock: this very process, another on this machine, or one that cannot be seen from here.
 * @typedef {"self" | "here" | "elsewhere"} Holder
 */

/** How long an owner on another machine may be silent. It allows for clocks that differ and for cached attributes. */
export const silenceSeconds = 120;
const heartbeatSeconds = 10;
const pollMilliseconds = 200;
const hasProcFolder = existsSync("/proc/self/ns/pid");

/** @param {() => void} work */
const attempt = async (work) => work();

/**
 * Asks for a lock. `granted` resolves once it is held. `release` frees it, or gives up waiting for it, and never fails.
 * @param {string} folder
 * @param {(holder: Holder) => void} onWait called once, if a live process has the lock
 * @returns {{ granted: Promise<void>, release: () => Promise<void> }}
 */
export function requestLock(folder, onWait) {
  const name = randomUUID();
  const [draft, mine] = [`${folder}.${name}`, join(folder, name)];
  const released = new AbortController();
  /** @type {NodeJS.Timeout | undefined} */
  let heartbeat;

  /** The file is written anew at each try, so that a long wait does not count as silence. @param {Owner} self */
  async function take(self) {
    mkdirSync(draft, { recursive: true });
    await makeDurable(join(draft, name), JSON.stringify(self));
    return attempt(() => renameSync(draft, folder)).then(() => true, ignoring("ENOTEMPTY", "EEXIST"));
  }

  async function wait() {
    const self = await describeSelf();
    let hasWaited = false;
    while (!(await take(self))) {
      for (const { file, holder } of await listOwners(folder, self)) {
        if (holder === "dead") {
          rmSync(file, { force: true });
          continue;
        }
        if (!hasWaited) onWait(holder);
        hasWaited = true;
        await sleep(pollMilliseconds, undefined, { signal: released.signal });
      }
    }
    heartbeat = setInterval(() => utimes(mine, new Date(), new Date()).catch(() => {}), heartbeatSeconds * 1000);
  }

  const granted = wait();
  const settled = granted.catch(() => {});
  async function release() {
    released.abort();
    await settled;
    clearInterval(heartbeat);
    // The last fails when the next owner has already moved in.
    const steps = [() => rmSync(draft, { recursive: true, force: true }), () => rmSync(mine), () => rmdirSync(folder)];
    await Promise.allSettled(steps.map(attempt));
  }
  return { granted, release };
}

/**
 * Runs `work` while holding the lock.
 * @param {string} folder
 * @param {(holder: Holder) => void} onWait
 * @param {() => Promise<unknown>} work
 */
export async function withLock(folder, onWait, work) {
  const { granted, release } = requestLock(folder, onWait);
  await granted.then(work).finally(release);
}

/** Whether a live process has the lock. It writes nothing. @param {string} folder */
export async function hasLiveOwner(folder) {
  return (await listOwners(folder, await describeSelf())).some(({ holder }) => holder !== "dead");
}

/** @param {string} folder @param {Owner} self */
async function listOwners(folder, self) {
  const owners = [];
  for (const name of (await readdir(folder).catch(ignoring("ENOENT", "ENOTDIR"))) ?? []) {
    const file = join(folder, name);
    // Its owner may have let go since the listing.
    const holder = await identifyOwner(file, self).catch(ignoring("ENOENT"));
    if (holder) owners.push({ file, holder });
  }
  return owners;
}

/** @param {string} file @param {Owner} self @returns {Promise<Holder | "dead">} */
async function identifyOwner(file, self) {
  /** An owner whose file is damaged is judged by its silence. @type {Owner | undefined} */
  const owner = await readFile(file, "utf8")
    .then(JSON.parse)
    .catch(() => undefined);
  if (owner?.place !== self.place) {
    return Date.now() - (await stat(file)).mtimeMs > silenceSeconds * 1000 ? "dead" : "elsewhere";
  }
  if ((await readStartTime(owner.pid)) !== owner.started) return "dead";
  return owner.pid === self.pid ? "self" : "here";
}

/** @type {string | undefined} */
let ownStart;
/** @type {string | undefined} */
let namespace;

/** @returns {Promise<Owner>} */
async function describeSelf() {
  ownStart ??= await readStartTime(process.pid);
  namespace ??= hasProcFolder ? await readlink("/proc/self/ns/pid") : "";
  // Containers and users of one host may not see each other's processes.
  return { place: [hostname(), process.getuid?.(), namespace].join(" "), pid: process.pid, started: ownStart };
}

/**
 * When a live process began, which tells it from a later one with its number. Undefined for a dead one.
 * @param {number} pid
 */
async function readStartTime(pid) {
  if (!hasProcFolder) {
    const probe = async () => String(process.kill(pid, 0));
    return probe().catch(ignoring("ESRCH", "EPERM"));
  }
  const line = await readFile(`/proc/${pid}/stat`, "utf8").catch(ignoring("ENOENT", "ESRCH"));
  const fields = line?.slice(line.lastIndexOf(")") + 2).split(" ");
  const isZombie = fields?.[0] === "Z";
  return isZombie ? undefined : fields?.[19];
}

/**
 * A handler that turns a system error with one of these codes into undefined.
 * @param {...string} codes
 * @returns {(error: NodeJS.ErrnoException) => undefined}
 */
function ignoring(...codes) {
  return (error) => {
    if (!codes.includes(error.code ?? "")) throw error;
  };
}
