/** A loopback stand-in for the Hugging Face Hub: revisions, paged listings, ranges, LFS redirects and refusals. */
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { scratchFolder } from "./folders.ts";

/** The one token that opens gated and private repositories. */
export const hubToken = "hf_standInToken";

const pageSize = 3;
const route =
  /^\/(?:api\/(models|datasets)\/|(datasets)\/)?([^/]+\/[^/]+)(?:\/(revision|tree|resolve)\/([^/]+)\/?(.*))?$/;
const digest = (algorithm, ...parts) => parts.reduce((h, part) => h.update(part), createHash(algorithm)).digest("hex");

function describeFile([path, content]) {
  const bytes = Buffer.from(content);
  const size = bytes.length;
  const lfs = size > 4096 ? { oid: digest("sha256", bytes), size, pointerSize: 130 } : undefined;
  return { bytes, entry: { type: "file", path, size, oid: digest("sha1", `blob ${size}\0`, bytes), lfs } };
}

async function listen(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { server, origin: `http://127.0.0.1:${server.address().port}` };
}

/**
 * Serves `{ "datasets/owner/name": { files: { path: content }, gated?, private? }, "models/owner/name": … }`.
 * `publish(key, files)` makes a new commit on main. Each of `faults` ("cut", "reset", "corrupt", "no-range" or a status)
 * spoils one download. Each of `limits` is the headers of one 429.
 */
export async function startHub(repos) {
  const commits = new Map();
  const requests = [];
  const [faults, limits] = [[], []];
  const blobs = new Map();

  function publish(key, contents, branch = "main") {
    const files = Object.entries(contents).map(describeFile);
    const sha = digest("sha1", key, JSON.stringify(files.map((file) => file.entry)));
    for (const revision of [branch, sha]) commits.set(`${key}@${revision}`, { sha, files });
    for (const { bytes, entry } of files) blobs.set(`/${entry.oid}`, bytes);
    return sha;
  }

  const record = ({ method, url, headers }) =>
    requests.push({ method, url, range: headers.range, authorization: headers.authorization });

  function sendBytes(request, response, bytes, headers = {}) {
    const fault = request.method === "GET" ? faults.shift() : undefined;
    if (typeof fault === "number") return response.writeHead(fault).end();
    const start = fault === "no-range" ? 0 : Number(/bytes=(\d+)-/.exec(request.headers.range)?.[1] ?? 0);
    const body = bytes.subarray(start);
    const range = start > 0 && { "content-range": `bytes ${start}-${bytes.length - 1}/${bytes.length}` };
    response.writeHead(range ? 206 : 200, { ...headers, ...range, "content-length": body.length });
    if (fault !== "cut" && fault !== "reset")
      return response.end(fault === "corrupt" ? body.map((byte) => byte ^ 1) : body);
    response.write(body.subarray(0, body.length >> 1), () =>
      setTimeout(() => (fault === "cut" ? response.destroy() : response.socket.resetAndDestroy()), 100),
    );
  }

  // Large files come from another origin, as they do on the Hub.
  const storage = await listen((request, response) => {
    record(request);
    sendBytes(request, response, blobs.get(request.url));
  });

  const hub = await listen((request, response) => {
    record(request);
    if (limits.length > 0) return response.writeHead(429, limits.shift()).end("Slow down");
    const sendJson = (value, headers = {}, status = 200) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
    const refuse = (status, code) => sendJson({ error: code }, { "x-error-code": code }, status);

    const url = new URL(request.url, hub.origin);
    const [, apiType, pageType, name, action, revision = "main", path] = route.exec(url.pathname) ?? [];
    const key = `${apiType ?? pageType ?? "models"}/${name}`;
    const allowed = request.headers.authorization === `Bearer ${hubToken}`;
    if (!repos[key] || (repos[key].private && !allowed)) return refuse(allowed ? 404 : 401, "RepoNotFound");
    const commit = commits.get(`${key}@${decodeURIComponent(revision)}`);
    if (!commit) return refuse(404, "RevisionNotFound");

    if (action === "tree") {
      const cursor = Number(url.searchParams.get("cursor"));
      url.searchParams.set("cursor", cursor + pageSize);
      const link = cursor + pageSize < commit.files.length && { link: `<${url}>; rel="next"` };
      const page = commit.files.slice(cursor, cursor + pageSize).map((file) => file.entry);
      return sendJson(page, { ...link });
    }
    if (action !== "resolve") {
      const siblings = commit.files.map((file) => ({ rfilename: file.entry.path }));
      return sendJson({ id: name, sha: commit.sha, siblings });
    }
    if (repos[key].gated && !allowed) return refuse(401, "GatedRepo");
    const { bytes, entry } = commit.files.find((file) => file.entry.path === decodeURIComponent(path)) ?? {};
    if (!entry) return refuse(404, "EntryNotFound");
    const headers = { "x-repo-commit": commit.sha, etag: `"${entry.oid}"` };
    if (!entry.lfs) return sendBytes(request, response, bytes, headers);
    const linked = { "x-linked-etag": `"${entry.lfs.oid}"`, "x-linked-size": entry.size };
    response.writeHead(302, { ...headers, ...linked, location: `${storage.origin}/${entry.oid}` }).end();
  });

  for (const [key, { files }] of Object.entries(repos)) publish(key, files);
  async function close() {
    for (const { server } of [hub, storage]) {
      const closed = new Promise((done) => server.close(done));
      server.closeAllConnections();
      await closed;
    }
  }
  return { endpoint: hub.origin, storage: storage.origin, requests, faults, limits, publish, close };
}

/** Starts a stand-in and points this process at it, with an empty cache and no token, until the test `t` ends. */
export async function useHub(t, repos) {
  const hub = await startHub(repos);
  t.after(hub.close);
  for (const name of Object.keys(process.env))
    if (/^(HF|HUGGING_?FACE|TRANSFORMERS)_/.test(name)) delete process.env[name];
  Object.assign(process.env, { HF_ENDPOINT: hub.endpoint, HF_HOME: scratchFolder(), HF_HUB_DISABLE_TELEMETRY: "1" });
  return hub;
}
