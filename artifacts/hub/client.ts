/**
 * Models and datasets from the Hugging Face Hub, by commit. What was listed or downloaded once needs no network again.
 * Honours HF_ENDPOINT, HF_TOKEN, HF_HOME, HF_HUB_CACHE, HF_HUB_OFFLINE, TRANSFORMERS_OFFLINE and HF_DATASETS_OFFLINE.
 */
import { join } from "node:path";
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { attempt, HubRefusedError, HubUnreachableError, InputError, type Problem } from "../../schemas/errors.ts";
import * as cache from "./cache.ts";
import { fetchBlob } from "./download.ts";
import { describeRepo, findEndpoint, Hub, nameEndpoint, refuseGated, unlessSilent } from "./requests.ts";

export type Repo = cache.Repo;
export type RepoFile = { readonly path: string; readonly size: number };
export type OnProgress = (doneBytes: number, totalBytes: number) => void;

const commitPattern = /^[0-9a-f]{40}$/;
const Revision = Schema.Struct({ sha: Schema.String.check(Schema.isPattern(commitPattern)) });
const TreePage = Schema.Array(
  Schema.Struct({
    type: Schema.String,
    path: Schema.String,
    size: Schema.optional(Schema.Number),
    oid: Schema.optional(Schema.String),
    lfs: Schema.optional(Schema.NullOr(Schema.Struct({ oid: Schema.String, size: Schema.optional(Schema.Number) }))),
    xetHash: Schema.optional(Schema.NullOr(Schema.String)),
  }),
);

/** The variable that keeps a repository to the cache, if one does. */
function findOfflineVariable({ type }: Repo): string | undefined {
  // As in huggingface_hub, the older variable counts only where the newer one is not set.
  const general = process.env.HF_HUB_OFFLINE ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
  const names = type === "dataset" ? [general, "HF_DATASETS_OFFLINE"] : [general];
  return names.find((name) => /^(1|on|yes|true)$/i.test(process.env[name] ?? ""));
}

const isOffline = (repo: Repo): boolean => findOfflineVariable(repo) !== undefined;
const staysInside = (path: string): boolean => path.split(/[/\\]/).every((part) => !/^\.{0,2}$/.test(part));
const apiOf = (repo: Repo): string => `${findEndpoint()}/api/${repo.type}s/${repo.name}`;

/** Whether the Hub withheld a repository or did not answer, which says nothing of what the repository holds. */
export const isUnreachable = ({ _tag }: Problem): boolean =>
  _tag === "HubRefusedError" || _tag === "HubUnreachableError";

/** The commit that a branch or tag names now or, without the Hub, when it was last looked up. */
export const resolveCommit = Effect.fnUntraced(function* (
  repo: Repo,
  revision = "main",
): Effect.fn.Return<string, Problem> {
  yield* checkNames(repo, revision);
  if (commitPattern.test(revision)) return revision;
  const what = `${describeRepo(repo)} at ${revision}`;
  const known = (yield* attempt(() => cache.readRef(repo, revision)))?.match(commitPattern)?.[0];
  if (isOffline(repo)) return known ?? (yield* refuseOffline(repo, what));

  const commit = yield* getJson(repo, what, `${apiOf(repo)}/revision/${encodeURIComponent(revision)}`, Revision).pipe(
    Effect.map(({ value }) => value.sha),
    Effect.catchTag("HubUnreachableError", (error) => {
      if (!known) return Effect.fail(error);
      const cached = `the cached commit ${known.slice(0, 7)} of ${describeRepo(repo)}, which may be old`;
      if (error.isBarred)
        return Effect.fail(new HubUnreachableError({ message: `${error.message} HF_HUB_OFFLINE=1 takes ${cached}.` }));
      return Effect.as(Console.error(`${nameEndpoint()} is out of reach: taking ${cached}.`), known);
    }),
  );
  yield* attempt(() => cache.writeRef(repo, revision, commit));
  return commit;
});

/** The files of a commit, sorted by path. */
export const listRepoFiles = Effect.fnUntraced(function* (
  repo: Repo,
  commit: string,
): Effect.fn.Return<RepoFile[], Problem> {
  yield* checkNames(repo, commit);
  // `from_pretrained` caches a model without its listing. Part of a dataset, though, would pass for the whole.
  const listCached = Effect.fnUntraced(function* (problem: Problem) {
    const isRefusedByHub = !isOffline(repo) && (problem._tag === "HubRefusedError" || problem._tag === "InputError");
    const files =
      repo.type === "model" && !isRefusedByHub ? yield* attempt(() => cache.listSnapshot(repo, commit)) : [];
    return files.length > 0 ? files : yield* problem;
  });
  const files = yield* loadTree(repo, commit).pipe(
    Effect.map((tree) => Array.from(tree, ([path, { size }]) => ({ path, size }))),
    Effect.catch(listCached),
  );
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
});

/** Gives the snapshot folder, in which each of `paths` then exists. */
export const downloadFiles = Effect.fnUntraced(function* (
  repo: Repo,
  commit: string,
  paths: readonly string[],
  onProgress?: OnProgress,
): Effect.fn.Return<string, Problem> {
  const sizes = new Map((yield* listRepoFiles(repo, commit)).map((file) => [file.path, file.size]));
  const snapshot = cache.locateSnapshot(repo, commit);
  const missing: string[] = [];
  for (const path of new Set(paths)) {
    if (!sizes.has(path)) {
      return yield* new InputError({
        message: `The ${repo.type} ${repo.name} has no file ${path} at commit ${commit}.`,
      });
    }
    if ((yield* attempt(() => cache.measureIfPresent(join(snapshot, path)))) !== sizes.get(path)) missing.push(path);
  }
  if (missing.length === 0) return snapshot;
  if (isOffline(repo)) return yield* refuseOffline(repo, `${missing[0]} of ${describeRepo(repo)}`);

  const tree = yield* loadTree(repo, commit);
  const downloads = missing.map((path) => ({ repo, commit, path, entry: tree.get(path) as cache.Entry }));
  const total = downloads.reduce((sum, { entry }) => sum + entry.size, 0);
  let done = 0;
  for (const download of downloads) {
    const blob = yield* fetchBlob(download, (bytes) => onProgress?.(done + bytes, total));
    yield* attempt(() => cache.linkBlob(blob, join(snapshot, download.path)));
    done += download.entry.size;
    onProgress?.(done, total);
  }
  return snapshot;
});

const loadTree = Effect.fnUntraced(function* (repo: Repo, commit: string): Effect.fn.Return<cache.Tree, Problem> {
  const known = yield* attempt(() => cache.readTree(repo, commit));
  if (known) return known;
  const what = `the list of files of ${describeRepo(repo)}`;
  if (isOffline(repo)) return yield* refuseOffline(repo, what);

  const tree = new Map<string, cache.Entry>();
  let url: string | undefined = `${apiOf(repo)}/tree/${commit}?recursive=true&expand=false`;
  while (url) {
    const page: Page<typeof TreePage.Type> = yield* getJson(repo, what, url, TreePage);
    for (const { path, size, oid = "", lfs, xetHash } of page.value.filter(({ type }) => type === "file")) {
      // The Hub masks the hashes of a gated repository's files.
      if (lfs?.oid.startsWith("*")) return yield* refuseGated(repo);
      if (!staysInside(path) || size === undefined || !/^[0-9a-f]{40,64}$/.test(lfs?.oid ?? oid)) {
        const message = `In ${what}, "${path}" has a bad name, size or hash. Check HF_ENDPOINT.`;
        return yield* new HubUnreachableError({ message });
      }
      tree.set(path, { size, blob_id: oid, lfs_sha256: lfs?.oid, lfs_size: lfs?.size, xet_hash: xetHash ?? undefined });
    }
    url = page.next;
  }
  yield* attempt(() => cache.writeTree(repo, commit, tree));
  return tree;
});

/** An answer of the API, with the address of its next page if it has one. */
type Page<A> = { readonly value: A; readonly next: string | undefined };

const getJson = Effect.fnUntraced(function* <A>(
  repo: Repo,
  what: string,
  url: string,
  schema: Schema.Codec<A, unknown>,
): Effect.fn.Return<Page<A>, Problem> {
  const hub = yield* Hub;
  const readPage = Effect.gen(function* () {
    const response = yield* hub.get(repo, url, { accept: "application/json" });
    const text = yield* unlessSilent(response.text);
    const value = yield* Schema.decodeUnknownEffect(Schema.fromJsonString(schema))(text).pipe(
      Effect.mapError(
        () =>
          new HubUnreachableError({ message: `${nameEndpoint()} did not answer as a Hub does. Check HF_ENDPOINT.` }),
      ),
    );
    return { value, next: /<([^>]+)>;\s*rel="next"/.exec(response.headers.link ?? "")?.[1] };
  });
  return yield* hub.retry(what, readPage);
});

/** Both names become paths in the cache. */
const checkNames = Effect.fnUntraced(function* (repo: Repo, revision: string) {
  if (!/^(\w[\w.-]*\/)?\w[\w.-]*$/.test(repo.name)) {
    const message = `"${repo.name}" is not the name of a ${repo.type} on the Hub. Write owner/name.`;
    return yield* new InputError({ message });
  }
  if (!staysInside(revision)) {
    return yield* new InputError({ message: `"${revision}" is not a branch, a tag or a commit.` });
  }
});

function refuseOffline(repo: Repo, what: string): HubRefusedError {
  return new HubRefusedError({
    message: `${findOfflineVariable(repo)} is set, and the Hub cache lacks ${what}. Run once with a network and without that variable.`,
  });
}
