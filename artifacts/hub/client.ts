/**
 * Models and datasets from the Hugging Face Hub, by commit. What was listed or downloaded once needs no network again.
 * Honours HF_ENDPOINT, HF_TOKEN, HF_HOME, HF_HUB_CACHE and HF_HUB_OFFLINE.
 */
import { join } from "node:path";
import type * as Effect from "effect/Effect";
import { attempt, InputError, type Problem, WorkError } from "../../schemas/errors.ts";
import * as cache from "./cache.ts";
import { fetchBlob } from "./download.ts";
import {
  describeRepo,
  findEndpoint,
  isOffline,
  persist,
  Refusal,
  refuseGated,
  refuseOffline,
  request,
} from "./requests.ts";

export type Repo = cache.Repo;
export type RepoFile = { readonly path: string; readonly size: number };
export type OnProgress = (doneBytes: number, totalBytes: number) => void;

const isCommit = (text: unknown): text is string => typeof text === "string" && /^[0-9a-f]{40}$/.test(text);
const staysInside = (path: string): boolean => path.split(/[/\\]/).every((part) => !/^\.{0,2}$/.test(part));

/** Whether the Hub withheld a repository or did not answer, which says nothing of what the repository holds. */
export const isUnreachable = (problem: Problem): boolean => problem instanceof Refusal || problem instanceof WorkError;

/** The commit that a branch or tag names now or, offline, when it was last looked up. */
export function resolveCommit(repo: Repo, revision = "main"): Effect.Effect<string, Problem> {
  return attempt(async (signal) => {
    checkNames(repo, revision);
    if (isCommit(revision)) return revision;
    const what = `${describeRepo(repo)} at ${revision}`;
    const known = await cache.readRef(repo, revision);
    if (isOffline()) {
      if (isCommit(known)) return known;
      throw refuseOffline(what);
    }
    const url = `${findEndpoint()}/api/${repo.type}s/${repo.name}/revision/${encodeURIComponent(revision)}`;
    const answer = await persist(what, signal, async () => (await request(repo, url, { signal })).text()).catch(
      (error) => {
        if (error instanceof WorkError && isCommit(known)) return JSON.stringify({ sha: known });
        throw error;
      },
    );
    const commit = answer.startsWith("{") ? JSON.parse(answer).sha : undefined;
    if (!isCommit(commit)) throw new WorkError({ message: `${url} did not answer as a Hub does. Check HF_ENDPOINT.` });
    await cache.writeRef(repo, revision, commit);
    return commit;
  });
}

export function listRepoFiles(repo: Repo, commit: string): Effect.Effect<RepoFile[], Problem> {
  return attempt(async (signal) => (await listFiles(repo, commit, signal)).sort((a, b) => (a.path < b.path ? -1 : 1)));
}

/** Gives the snapshot folder, in which each of `paths` then exists. */
export function downloadFiles(
  repo: Repo,
  commit: string,
  paths: readonly string[],
  onProgress?: OnProgress,
): Effect.Effect<string, Problem> {
  return attempt(async (signal) => {
    const sizes = new Map((await listFiles(repo, commit, signal)).map((file) => [file.path, file.size]));
    const snapshot = cache.locateSnapshot(repo, commit);
    const missing: string[] = [];
    for (const path of new Set(paths)) {
      if (!sizes.has(path)) {
        throw new InputError({ message: `The ${repo.type} ${repo.name} has no file ${path} at commit ${commit}.` });
      }
      if ((await cache.measureIfPresent(join(snapshot, path))) !== sizes.get(path)) missing.push(path);
    }
    if (missing.length === 0) return snapshot;
    if (isOffline()) throw refuseOffline(`${missing[0]} of ${describeRepo(repo)}`);

    const tree = await loadTree(repo, commit, signal);
    const downloads = missing.map((path) => ({ repo, commit, path, entry: tree.get(path) as cache.Entry }));
    const total = downloads.reduce((sum, { entry }) => sum + entry.size, 0);
    let done = 0;
    for (const download of downloads) {
      const blob = await fetchBlob(download, signal, (bytes) => onProgress?.(done + bytes, total));
      await cache.linkBlob(blob, join(snapshot, download.path));
      done += download.entry.size;
      onProgress?.(done, total);
    }
    return snapshot;
  });
}

async function listFiles(repo: Repo, commit: string, signal: AbortSignal): Promise<RepoFile[]> {
  checkNames(repo, commit);
  try {
    return Array.from(await loadTree(repo, commit, signal), ([path, { size }]) => ({ path, size }));
  } catch (error) {
    // `from_pretrained` caches a model without its listing. Part of a dataset, though, would pass for the whole.
    const usable = repo.type === "model" && (isOffline() || error instanceof WorkError);
    const present = usable ? await cache.listSnapshot(repo, commit) : [];
    if (present.length === 0) throw error;
    return present;
  }
}

async function loadTree(repo: Repo, commit: string, signal: AbortSignal): Promise<cache.Tree> {
  const known = await cache.readTree(repo, commit);
  if (known) return known;
  const what = `the list of files of ${describeRepo(repo)}`;
  if (isOffline()) throw refuseOffline(what);

  const hub = await import("@huggingface/hub");
  const send: typeof fetch = (url, init) => request(repo, String(url), { ...init, signal });
  const query = { repo, revision: commit, recursive: true, hubUrl: findEndpoint(), fetch: send };
  const tree = new Map<string, cache.Entry>();
  for (const item of await persist(what, signal, () => Array.fromAsync(hub.listFiles(query)))) {
    if (item.type !== "file") continue;
    const { path, size, oid = "", lfs, xetHash } = item;
    // The Hub masks the hashes of a gated repository's files.
    if (lfs?.oid.startsWith("*")) throw refuseGated(repo);
    if (!staysInside(path) || !/^[0-9a-f]{40,64}$/.test(lfs?.oid ?? oid)) {
      throw new WorkError({ message: `In ${what}, "${path}" has a bad name or hash. Check HF_ENDPOINT.` });
    }
    tree.set(path, { size, blob_id: oid, lfs_sha256: lfs?.oid, lfs_size: lfs?.size, xet_hash: xetHash });
  }
  await cache.writeTree(repo, commit, tree);
  return tree;
}

/** Both names become paths in the cache. */
function checkNames(repo: Repo, revision: string): void {
  if (!/^(\w[\w.-]*\/)?\w[\w.-]*$/.test(repo.name)) {
    throw new InputError({ message: `"${repo.name}" is not the name of a ${repo.type} on the Hub. Write owner/name.` });
  }
  if (!staysInside(revision)) throw new InputError({ message: `"${revision}" is not a branch, a tag or a commit.` });
}
