import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import * as Clock from "effect/Clock";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import { downloadFiles, resolveCommit } from "../../artifacts/hub/client.ts";
import { findProxy } from "../../artifacts/network/proxies.ts";
import { hubToken, useHub } from "../support/hub.ts";
import { startProxy, useProxyVariables } from "../support/proxy.ts";
import { needsPython, python } from "../support/python.ts";

const model = { type: "model", name: "acme/tiny" };
const repos = { "models/acme/tiny": { files: { "config.json": "{}", "model.bin": Buffer.alloc(50_000, 1) } } };
const download = Effect.flatMap(resolveCommit(model), (commit) =>
  downloadFiles(model, commit, ["config.json", "model.bin"]),
);

/** Skips every pause but the timeout of two minutes, and gives them in seconds. */
async function runWithoutPauses(effect) {
  const [clock, pauses] = [Effect.runSync(Clock.clockWith(Effect.succeed)), []];
  const sleep = (duration) => {
    const seconds = Duration.toSeconds(duration);
    return seconds > 100 && seconds <= 120 ? clock.sleep(duration) : Effect.sync(() => pauses.push(seconds));
  };
  await Effect.runPromise(Effect.provideService(effect, Clock.Clock, Object.assign(Object.create(clock), { sleep })));
  return pauses;
}

const exemptions = [
  ["https://news.example/", "news.example", true],
  ["https://www.news.example/", "other.example, news.example", true],
  ["https://www.news.example/", ".news.example", true],
  ["https://fakenews.example/", ".news.example", false],
  ["https://news.example/", "*", true],
  ["https://news.example/", "www.news.example,", false],
  ["http://gpu.example:8000/", "gpu.example:8000", true],
  ["http://gpu.example:8001/", "gpu.example:8000", false],
  ["http://192.0.2.7/", "192.0.2.8,192.0.3.0/24,192.0.2.0/99", false],
];

test("the variables choose a proxy", () => {
  const choose = (url, variables) => findProxy(new URL(url), variables)?.href;
  const both = { HTTP_PROXY: "a.example:3128", https_proxy: "http://b.example/", HTTPS_PROXY: "http://c.example" };
  assert.equal(choose("http://news.example", both), "http://a.example:3128/");
  assert.equal(choose("https://news.example", both), "http://b.example/");
  assert.equal(choose("https://news.example", { http_proxy: "a.example", https_proxy: "" }), undefined);
  assert.equal(choose("http://news.example", { http_proxy: "me:5%@x@a.example" }), "http://me:5%25%40x@a.example/");
  for (const url of ["http://localhost:8000", "http://127.0.0.1", "http://[::1]"])
    assert.equal(choose(url, both), undefined);
  const more = [
    ["http://192.0.2.7/", "192.0.2.0/24", true],
    ["https://news.example", "*.NEWS.example", true],
    ["https://fakenews.example", "news.example", false],
    ["http://[2001:db8::1]", "a 2001:db8::/32", true],
    ["http://[2001:db8::1]:81", "[2001:db8::1]:81", true],
  ];
  for (const [url, NO_PROXY, isDirect] of [...exemptions, ...more])
    assert.equal(choose(url, { ...both, NO_PROXY }) === undefined, isDirect, `${url} ${NO_PROXY}`);
  for (const HTTPS_PROXY of [
    "socks5://me:secret@a.example",
    "http://me:secret#1@a.example",
    "http://me:1/secret@a.example",
  ])
    assert.throws(
      () => choose("https://news.example", { HTTPS_PROXY }),
      ({ message }) => /^HTTPS_PROXY must/.test(message) && !/secret/.test(message),
    );
});

test("Python reads NO_PROXY alike", needsPython, () => {
  const script = `import json, sys, urllib.parse, urllib.request
cases = [(urllib.parse.urlsplit(url).netloc, {"no": names}) for url, names, _ in json.load(sys.stdin)]
print(json.dumps([urllib.request.proxy_bypass_environment(*case) for case in cases]))`;
  assert.deepEqual(
    python(script, exemptions),
    exemptions.map(([, , isDirect]) => isDirect),
  );
});

test("a proxy that refuses, or is not there, is named without its password", async (t) => {
  const [hub, proxy] = [await useHub(t, repos), await startProxy(t)];
  useProxyVariables(t, {});
  const closed = createServer().listen(0, "127.0.0.1");
  await once(closed, "listening");
  const away = `127.0.0.1:${closed.address().port}`;
  closed.close();
  for (const [protocol, address, cause] of [
    ["https", proxy.url, /the proxy [\d.:]+ \(https_proxy\) answered HTTP 403/],
    ["http", proxy.url, /the proxy [\d.:]+ \(http_proxy\), or the server behind it, answered HTTP 403/],
    ["https", proxy.url.replace("me:", "you:"), /wants a user and password/],
    ["http", proxy.url.replace("me:", "you:"), /wants a user and password/],
    ["https", proxy.url.replace(proxy.host, away), /the proxy .* cannot be used \(ECONNREFUSED\)/],
    ["http", `socks5://me:pa55@${away}`, /http_proxy must be/],
  ]) {
    Object.assign(process.env, { HF_ENDPOINT: hub.endpoint.replace("http", protocol), [`${protocol}_proxy`]: address });
    await assert.rejects(runWithoutPauses(download), ({ message }) => {
      assert.match(message, cause);
      return !message.includes("pa55");
    });
  }
  assert.deepEqual(hub.requests, []);
});

test("the Hub's 429 is waited out as it asks, and HF_TOKEN is named", async (t) => {
  const hub = await useHub(t, repos);
  useProxyVariables(t, {});
  const told = t.mock.method(console, "error", () => {});
  const date = (seconds) => new Date(1000 * seconds).toUTCString();
  hub.limits.push(
    { ratelimit: '"api";r=0;t=280', "ratelimit-policy": '"fixed window";"api";q=500;w=300' },
    { ratelimit: '"pages";r=90;t=299, "api";r=0;t=40' },
    { "retry-after": "55" },
    { "retry-after": date(1070), date: date(1000) },
    {},
  );
  assert.deepEqual(await runWithoutPauses(download), [281, 41, 56, 71, 16]);
  assert.match(told.mock.calls[0].arguments[0], /waiting 281 s\. Set HF_TOKEN/);

  hub.limits.push({ "retry-after": "7200" });
  await assert.rejects(runWithoutPauses(resolveCommit(model, "v1")), /a pause of 120 minutes\. Set HF_TOKEN/);
  process.env.HF_TOKEN = hubToken;
  hub.limits.push(...Array(9).fill({ ratelimit: '"api";r=0;t=299' }));
  await assert.rejects(runWithoutPauses(resolveCommit(model, "v1")), /after 15 minutes.*account behind HF_TOKEN/);
});

test("a 429 or a proxy's refusal pins no cached commit, and a mirror's password is in no message", async (t) => {
  const hub = await useHub(t, repos);
  useProxyVariables(t, {});
  await runWithoutPauses(resolveCommit(model));
  process.env.HF_ENDPOINT = hub.endpoint.replace("//", "//me:pa55@");
  const refuses = (cause) =>
    assert.rejects(runWithoutPauses(resolveCommit(model)), ({ message }) => {
      assert.match(message, cause);
      assert.match(message, /HF_HUB_OFFLINE=1 takes the cached commit/);
      return !message.includes("pa55");
    });
  hub.limits.push({ "retry-after": "7200" });
  await refuses(/HTTP 429/);
  const proxy = createServer((_, response) => response.writeHead(407).end()).listen(0, "127.0.0.1");
  t.after(() => proxy.close().closeAllConnections());
  await once(proxy, "listening");
  process.env.http_proxy = `http://127.0.0.1:${proxy.address().port}`;
  await refuses(/HTTP 407/);
});

test("a download survives a reset, and the token stays with the Hub", async (t) => {
  const hub = await useHub(t, repos);
  useProxyVariables(t, {});
  process.env.HF_TOKEN = hubToken;
  hub.faults.push(undefined, "reset");
  await runWithoutPauses(download);
  const stored = hub.requests.filter(({ url }) => /^\/\w{40}$/.test(url));
  assert.deepEqual(
    stored.map(({ range, authorization }) => [range, authorization]),
    [
      [undefined, undefined],
      ["bytes=25000-", undefined],
    ],
  );
});

test("TRANSFORMERS_OFFLINE keeps to the cache, unless HF_HUB_OFFLINE says otherwise", async (t) => {
  const hub = await useHub(t, repos);
  useProxyVariables(t, {});
  process.env.TRANSFORMERS_OFFLINE = "1";
  t.after(() => delete process.env.TRANSFORMERS_OFFLINE);
  await assert.rejects(Effect.runPromise(download), /TRANSFORMERS_OFFLINE is set/);
  assert.deepEqual(hub.requests, []);
  process.env.HF_HUB_OFFLINE = "0";
  await Effect.runPromise(download);
});

test("HF_DATASETS_OFFLINE keeps datasets to the cache, and leaves models alone", async (t) => {
  const hub = await useHub(t, { ...repos, "datasets/acme/news": { files: { "a.csv": "a", "b.csv": "b" } } });
  useProxyVariables(t, {});
  const dataset = { type: "dataset", name: "acme/news" };
  const fetchFile = (path) =>
    Effect.runPromise(Effect.flatMap(resolveCommit(dataset), (commit) => downloadFiles(dataset, commit, [path])));
  const snapshot = await fetchFile("a.csv");
  const asked = hub.requests.length;
  process.env.HF_DATASETS_OFFLINE = "1";
  t.after(() => delete process.env.HF_DATASETS_OFFLINE);
  assert.equal(await fetchFile("a.csv"), snapshot);
  await assert.rejects(fetchFile("b.csv"), /HF_DATASETS_OFFLINE is set, and the Hub cache lacks b\.csv/);
  process.env.HF_HUB_OFFLINE = "0";
  t.after(() => delete process.env.HF_HUB_OFFLINE);
  await assert.rejects(Effect.runPromise(resolveCommit(dataset, "v1")), /HF_DATASETS_OFFLINE is set/);
  assert.equal(hub.requests.length, asked);
  await Effect.runPromise(download);

  Object.assign(process.env, { HF_DATASETS_OFFLINE: "0", HF_HUB_OFFLINE: "1" });
  await assert.rejects(fetchFile("b.csv"), /HF_HUB_OFFLINE is set/);
});

test("a proxy on this machine whose password is not escaped is refused, and not passed over", async (t) => {
  const [hub, proxy] = [await useHub(t, repos), await startProxy(t)];
  useProxyVariables(t, {});
  process.env.HF_ENDPOINT = hub.endpoint.replace("http", "https");
  for (const password of ["pa55/w0rd@x", "pa55@w0rd/x", "55/pa55@w0rd", "pa55@w0rd#", "pa55\\w0rd"]) {
    process.env.https_proxy = `http://me:${password}@${proxy.host}`;
    await assert.rejects(runWithoutPauses(download), ({ message }) => {
      assert.match(message, /^https_proxy must have its user and password escaped.* \/ as %2F.* @ as %40/);
      return !/pa55|w0rd/.test(message);
    });
  }
  const elsewhere = { http_proxy: "http://me:pa55@localhost/w0rd@a.example" };
  assert.equal(findProxy(new URL("http://localhost:8000"), elsewhere), undefined);
});
