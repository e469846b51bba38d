/** The Hub cache in huggingface_hub's layout (refs, trees, blobs, snapshots), so each reuses the other's downloads. */
import { randomUUID } from "node:crypto";
import { copyFile, mkdir, readdir, readFile, rename, stat, symlink, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";

export type Repo = { readonly type: "model" | "dataset"; readonly name: string };

/** A file's size, its git hash and, if it is kept in LFS, its SHA-256. */
export type Entry = { size: number; blob_id: string; lfs_sha256?: string; lfs_size?: number; xet_hash?: string };
export type Tree = ReadonlyMap<string, Entry>;

const expandPath = (path: string): string => resolve(path.replace(/^~(?=$|\/)/, homedir()));

export function locateHome(): string {
  return expandPath(process.env.HF_HOME || join(process.env.XDG_CACHE_HOME || "~/.cache", "huggingface"));
}

function locate(repo: Repo, ...parts: string[]): string {
  const cache = process.env.HF_HUB_CACHE || process.env.HUGGINGFACE_HUB_CACHE || join(locateHome(), "hub");
  return join(expandPath(cache), `${repo.type}s--${repo.name.replace("/", "--")}`, ...parts);
}

export const locateSnapshot = (repo: Repo, commit: string): string => locate(repo, "snapshots", commit);
export const locateBlob = (repo: Repo, entry: Entry): string =>
  locate(repo, "blobs", entry.lfs_sha256 ?? entry.blob_id);

export const readIfPresent = (file: string): Promise<string | undefined> =>
  readFile(file, "utf8").then(
    (text) => text.trim(),
    () => undefined,
  );

export const measureIfPresent = (file: string): Promise<number | undefined> =>
  stat(file).then(
    (found) => (found.isFile() ? found.size : undefined),
    () => undefined,
  );

export const readRef = (repo: Repo, revision: string): Promise<string | undefined> =>
  readIfPresent(locate(repo, "refs", revision));

export async function writeRef(repo: Repo, revision: string, commit: string): Promise<void> {
  // A cache that is already right may be read-only.
  if ((await readRef(repo, revision)) === commit) return;
  await place(locate(repo, "refs", revision), (draft) => writeFile(draft, commit));
}

export async function readTree(repo: Repo, commit: string): Promise<Tree | undefined> {
  try {
    const saved = JSON.parse(await readFile(locate(repo, "trees", `${commit}.json`), "utf8"));
    return saved.format_version === 1 ? new Map(Object.entries(saved.files)) : undefined;
  } catch {
    return undefined;
  }
}

export function writeTree(repo: Repo, commit: string, tree: Tree): Promise<void> {
  const text = JSON.stringify({ format_version: 1, files: Object.fromEntries(tree) }, null, 1);
  return place(locate(repo, "trees", `${commit}.json`), (draft) => writeFile(draft, text));
}

/** The files that a snapshot holds so far, which may be fewer than its commit has. */
export async function listSnapshot(repo: Repo, commit: string): Promise<{ path: string; size: number }[]> {
  const folder = locateSnapshot(repo, commit);
  const files = [];
  for (const path of await readdir(folder, { recursive: true }).catch(() => [])) {
    const size = await measureIfPresent(join(folder, path));
    if (size !== undefined) files.push({ path, size });
  }
  return files;
}

export function linkBlob(blob: string, file: string): Promise<void> {
  // Like Python, copy where the file system has no links.
  return place(file, (draft) => symlink(relative(dirname(file), blob), draft).catch(() => copyFile(blob, draft)));
}

async function place(file: string, create: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${file}.${randomUUID()}.tmp`;
  await mkdir(dirname(file), { recursive: true });
  await create(draft);
  await rename(draft, file);
}
