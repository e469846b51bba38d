/**
 * The store: plain files under one folder. An artifact is a folder named by the hash of its content,
 * and enters by one rename, so it is there whole or not at all. docs/caching.md describes the layout.
 */
import { randomUUID } from "node:crypto";
import { constants, mkdirSync, renameSync, statSync } from "node:fs";
import { access, copyFile, mkdir, rename, stat } from "node:fs/promises";
import { basename, dirname, extname, join, resolve } from "node:path";
import * as Effect from "effect/Effect";
import { makeDurable } from "../bin/setup/durable.js";
import type { Column } from "../schemas/columns.ts";
import { attempt, InputError, type Problem } from "../schemas/errors.ts";
import { hashAndRemember, linkKeepingCheck } from "./checks.ts";
import { listFiles, listFolder, readJson, readOnly, unless, writeJson } from "./files.ts";
import { hashFile, hashValue } from "./hashes.ts";
import { nameShard } from "./shards.ts";

const formatVersion = 1;

export interface StoredFile {
  readonly name: string;
  readonly hash: string;
  readonly bytes: number;
  /** Only for the shards of a table. */
  readonly rows?: number;
}

export interface Artifact {
  readonly hash: string;
  readonly files: readonly StoredFile[];
  /** Only for tables. */
  readonly rows?: number;
  readonly columns?: readonly Column[];
}

const hashArtifact = (files: readonly Pick<StoredFile, "name" | "hash">[]): string =>
  hashValue(files.map(({ name, hash }) => [name, hash]));

export class Store {
  readonly root: string;

  constructor(root: string) {
    this.root = resolve(root);
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  pathOf(artifact: Artifact): string {
    return this.path("objects", artifact.hash.slice(0, 2), artifact.hash);
  }

  /** Reads a stored file. One that is damaged moves to `damaged/`, and counts as missing from then on. */
  check(path: string, hash: string): Effect.Effect<"sound" | "missing" | "damaged", Problem> {
    return attempt(async () => {
      const found = await unless(["ENOENT"], hashAndRemember(path));
      if (found === hash) return "sound";
      if (found === undefined) return "missing";
      await this.setAside(path);
      return "damaged";
    });
  }

  async setAside(path: string): Promise<void> {
    const to = this.path("damaged", `${randomUUID().slice(0, 8)}-${basename(path)}.damaged`);
    await unless(
      ["ENOENT", ...readOnly],
      mkdir(dirname(to), { recursive: true }).then(() => rename(path, to)),
    );
  }

  /** Reads all of an artifact, as before any use of it. */
  isSound(artifact: Artifact): Effect.Effect<boolean, Problem> {
    const checks = artifact.files.map(({ name, hash }) => this.check(join(this.pathOf(artifact), name), hash));
    return Effect.map(Effect.all(checks), (states) => states.every((state) => state === "sound"));
  }

  /** Whether a folder under `objects/` holds just what it held when it entered. */
  isUntouched(folder: string): Effect.Effect<boolean, Problem> {
    return attempt(async () => {
      const files = [];
      for (const name of await listFiles(folder)) files.push({ name, hash: await hashFile(join(folder, name)) });
      return hashArtifact(files) === basename(folder);
    });
  }

  /** Moves a finished folder in. For a table, `rows` gives the row count of each shard. */
  add(
    folder: string,
    table?: { readonly columns: readonly Column[]; readonly rows: Readonly<Record<string, number>> },
  ): Effect.Effect<Artifact, Problem> {
    return attempt(async () => {
      const files: StoredFile[] = [];
      for (const name of await listFiles(folder)) {
        const path = join(folder, name);
        const [, hash] = await Promise.all([makeDurable(path), hashAndRemember(path)]);
        files.push({ name, hash, bytes: statSync(path).size, rows: table?.rows[name] });
      }
      return this.#enter(folder, files, table?.columns);
    });
  }

  /** Joins stored shards into one table, by way of the new folder `scratch`, without copying where links work. */
  join(parts: readonly Artifact[], scratch: string): Effect.Effect<Artifact, Problem> {
    return attempt(async () => {
      await mkdir(scratch, { recursive: true });
      const files: StoredFile[] = [];
      for (const part of parts) {
        for (const file of part.files) {
          const name = nameShard(files.length, extname(file.name).slice(1));
          const [from, to] = [join(this.pathOf(part), file.name), join(scratch, name)];
          files.push({ ...file, name });
          await linkKeepingCheck(from, to, file.hash).catch(() => copyFile(from, to));
        }
      }
      return this.#enter(scratch, files, parts[0].columns);
    });
  }

  async #enter(folder: string, files: readonly StoredFile[], columns?: readonly Column[]): Promise<Artifact> {
    const artifact: Artifact = {
      hash: hashArtifact(files),
      rows: columns && files.reduce((sum, file) => sum + (file.rows ?? 0), 0),
      columns,
      files,
    };
    const home = this.pathOf(artifact);
    mkdirSync(dirname(home), { recursive: true });
    const move = (): true => {
      renameSync(folder, home);
      return true;
    };
    if (await unless(["ENOTEMPTY", "EEXIST"], move)) return artifact;
    // The same content was there already. Put back any file that is lost or damaged.
    for (const { name, hash } of files) {
      if ((await unless(["ENOENT"], hashAndRemember(join(home, name)))) === hash) continue;
      await mkdir(dirname(join(home, name)), { recursive: true });
      await rename(join(folder, name), join(home, name));
    }
    return artifact;
  }
}

/** What a file system or git leaves in a folder that is empty to its user, and another run's draft of format.json. */
const isNothing = (name: string): boolean =>
  /^(lost\+found|\.DS_Store|\.git(keep|ignore)|format\.json(\..+\.tmp)?)$/.test(name);

/**
 * Refuses a store of a newer format, and a folder that holds something else. With `write` false it writes nothing, and
 * a missing store reads as empty.
 */
export const openStore = Effect.fnUntraced(function* (
  root: string,
  options: { readonly write: boolean },
): Effect.fn.Return<Store, Problem> {
  const store = new Store(root);
  const refuse = (cause: string): InputError => new InputError({ message: `${cause} name another --store.` });
  if ((yield* attempt(() => unless(["ENOENT", "ENOTDIR"], stat(store.root))))?.isDirectory() === false)
    return yield* refuse(`${store.root} is a file, and a store is a folder. Please`);
  // In this order, since a run that is just creating the store writes format.json before all else.
  const others = (yield* listFolder(store.root)).filter((name) => !isNothing(name));
  const format = yield* readJson<{ version?: unknown } | null>(store.path("format.json"));
  if (format === undefined ? others.length > 0 : typeof format?.version !== "number") {
    const held = [...others.slice(0, 3), ...(format === undefined ? [] : ["format.json"])].join(", ");
    return yield* refuse(
      `${store.root} is not a store, and is not empty: it holds ${held}. A store needs a folder of its own, so`,
    );
  }
  if (format && format.version !== formatVersion) {
    const versions = `has format version ${format.version}, and this Sunto reads version ${formatVersion}`;
    return yield* refuse(`The store ${store.root} ${versions}. Upgrade, or`);
  }
  if (!options.write) return store;

  const checkWritable = async (): Promise<true> => {
    await mkdir(store.root, { recursive: true });
    for (const name of ["", "locks", "live", "runs", "results", "objects"])
      await unless(["ENOENT"], access(store.path(name), constants.W_OK));
    return true;
  };
  if (!(yield* attempt(() => unless(readOnly, checkWritable()))))
    return yield* refuse(
      `The store ${store.root} is read-only. \`plan\`, \`show\` and \`export\` work on it; to write, copy it or`,
    );
  if (!format) yield* writeJson(store.path("format.json"), { version: formatVersion });
  return store;
});
