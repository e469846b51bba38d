/**
 * The store: plain files under one folder. An artifact is a folder named by the hash of its content,
 * and enters by one rename, so it is there whole or not at all. docs/caching.md describes the layout.
 */
import { randomUUID } from "node:crypto";
import { copyFile, link, mkdir, open, readdir, rename, stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import * as Effect from "effect/Effect";
import type { Column } from "../schemas/columns.ts";
import { attempt, InputError, type Problem } from "../schemas/errors.ts";
import { readJson, unless, writeJson } from "./files.ts";
import { hashFile, hashValue } from "./hashes.ts";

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
      const found = await unless(["ENOENT"], hashFile(path));
      if (found === hash) return "sound";
      if (found === undefined) return "missing";
      await this.setAside(path);
      return "damaged";
    });
  }

  async setAside(path: string): Promise<void> {
    await mkdir(this.path("damaged"), { recursive: true });
    await unless(["ENOENT"], rename(path, this.path("damaged", `${randomUUID().slice(0, 8)}-${basename(path)}`)));
  }

  /** Reads all of an artifact, as before any use of it. */
  isSound(artifact: Artifact): Effect.Effect<boolean, Problem> {
    const checks = artifact.files.map(({ name, hash }) => this.check(join(this.pathOf(artifact), name), hash));
    return Effect.map(Effect.all(checks), (states) => states.every((state) => state === "sound"));
  }

  /** Moves a finished folder in. For a table, `rows` gives the row count of each shard. */
  add(
    folder: string,
    table?: { readonly columns: readonly Column[]; readonly rows: Readonly<Record<string, number>> },
  ): Effect.Effect<Artifact, Problem> {
    return attempt(async () => {
      const entries = await readdir(folder, { recursive: true, withFileTypes: true });
      const names = entries.filter((entry) => entry.isFile()).map((e) => relative(folder, join(e.parentPath, e.name)));
      const files: StoredFile[] = [];
      for (const name of names.sort()) {
        const path = join(folder, name);
        await using handle = await open(path, "r+");
        await handle.sync();
        files.push({ name, hash: await hashFile(path), bytes: (await stat(path)).size, rows: table?.rows[name] });
      }
      return this.#enter(folder, files, table?.columns);
    });
  }

  /** Joins stored shards into one table, by way of the new folder `scratch`, without copying where links work. */
  join(parts: readonly Artifact[], scratch: string): Effect.Effect<Artifact, Problem> {
    return attempt(async () => {
      await mkdir(scratch, { recursive: true });
      for (const part of parts) {
        for (const { name } of part.files) {
          const [from, to] = [join(this.pathOf(part), name), join(scratch, name)];
          await link(from, to).catch(() => copyFile(from, to));
        }
      }
      return this.#enter(
        scratch,
        parts.flatMap((part) => part.files),
        parts[0].columns,
      );
    });
  }

  async #enter(folder: string, files: readonly StoredFile[], columns?: readonly Column[]): Promise<Artifact> {
    const artifact: Artifact = {
      hash: hashValue(files.map(({ name, hash }) => [name, hash])),
      rows: columns && files.reduce((sum, file) => sum + (file.rows ?? 0), 0),
      columns,
      files,
    };
    const home = this.pathOf(artifact);
    await mkdir(dirname(home), { recursive: true });
    if (
      await unless(
        ["ENOTEMPTY", "EEXIST"],
        rename(folder, home).then(() => true),
      )
    )
      return artifact;
    // The same content was there already. Put back any file that is lost or damaged.
    for (const { name, hash } of files) {
      if ((await unless(["ENOENT"], hashFile(join(home, name)))) === hash) continue;
      await mkdir(dirname(join(home, name)), { recursive: true });
      await rename(join(folder, name), join(home, name));
    }
    return artifact;
  }
}

/** Refuses a store of a newer format. With `create` false it writes nothing, and a missing store reads as empty. */
export const openStore = Effect.fnUntraced(function* (
  root: string,
  options: { readonly create: boolean },
): Effect.fn.Return<Store, Problem> {
  const store = new Store(root);
  const format = yield* readJson<{ version: number }>(store.path("format.json"));
  if (format !== undefined && format.version !== formatVersion) {
    const versions = `has format version ${format.version}, and this Sunto reads version ${formatVersion}`;
    return yield* new InputError({ message: `The store ${store.root} ${versions}. Upgrade, or name another --store.` });
  }
  if (format === undefined && options.create) yield* writeJson(store.path("format.json"), { version: formatVersion });
  return store;
});
