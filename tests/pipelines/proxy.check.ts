/** Runs on a machine whose only way out is a proxy. */
import assert from "node:assert/strict";
import { globSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findBrowser } from "../../bin/setup/browser.js";
import { createTiny } from "../models/support.ts";
import { articlesAt, crawl, numbered, origin, page, prose, readPage, serve } from "../stages/web/crawl/site.ts";
import { completion, startChatServer } from "../support/chat-server.ts";
import { createProject } from "../support/cli.ts";
import { scratchFolder } from "../support/folders.ts";
import { useHub } from "../support/hub.ts";
import { makePairs, toJsonLines } from "../support/news.ts";
import { startProxy, useProxyVariables } from "../support/proxy.ts";

test("a dataset and a model come from the Hub, a site is crawled and a served model asked", async (t) => {
  const tiny = await createTiny({ family: "marian" });
  const weights = Object.fromEntries(readdirSync(tiny).map((name) => [name, readFileSync(join(tiny, name))]));
  const rows = { "train.jsonl": toJsonLines(makePairs(6)), "test.jsonl": toJsonLines(makePairs(2, 100)) };
  const hub = await useHub(t, { "models/lab/mt": { files: weights }, "datasets/lab/news": { files: rows } });
  const [proxy, site] = [await startProxy(t), await serve(t, articlesAt(...numbered(2)))];
  const chat = await startChatServer(() => completion("Il riassunto."));
  useProxyVariables(t, { HTTPS_PROXY: proxy.url, http_proxy: proxy.url });
  // Its listings and redirects name these.
  for (const address of [hub.endpoint, hub.storage]) proxy.allow(address);
  const endpoint = `${await proxy.hide(chat.endpoint, "https")}/v1`;
  const config = {
    datasets: {
      news: { source: "hf:lab/news", language: "it", shards: 1 },
      paper: { site: "paper", language: "it", shards: 1 },
    },
    sites: { paper: { origin, articles: "/n/", mirror: await proxy.hide(site.address, "https") } },
    crawl: { delay: 0 },
    filter: { enabled: false },
    models: { mt: { source: "lab/mt" }, served: { source: "m", endpoint, keyVariable: "MY_KEY" } },
  };
  const project = createProject(
    { "sunto.yaml": JSON.stringify(config) },
    {
      HF_ENDPOINT: await proxy.hide(hub.endpoint, "https"),
      NODE_EXTRA_CA_CERTS: proxy.certificate,
      MY_KEY: "sk-pa55-key",
    },
  );
  const wanted = ["fetch:paper", "tokenize:mt:news", "predict:served:news"];
  const { code, stdout, stderr } = await project.call(
    `run finetune --config sunto.yaml --crawl paper --json --until ${wanted.join(" --until ")}`,
  );
  assert.equal(code, 0, stderr);
  assert.deepEqual(
    (await project.rows("fetch:paper")).map(({ failure }) => failure),
    [null, null],
  );
  assert.deepEqual(
    readFileSync(globSync(`${process.env.HF_HOME}/**/model.safetensors`)[0]),
    weights["model.safetensors"],
  );
  assert.deepEqual(
    chat.requests.map(({ headers }) => headers.authorization),
    Array(2).fill("Bearer sk-pa55-key"),
  );
  const isStored = ({ url }) => /\/\w{40}$/.test(url) && !url.includes("tree");
  assert.ok(hub.requests.some(isStored));
  assert.equal(proxy.log.filter(isStored).length, hub.requests.filter(isStored).length);
  assert.doesNotMatch(JSON.stringify(proxy.log), /sk-pa55/);

  const files = globSync([".pipeline/**", "pipeline.lock"], { cwd: project.folder }).map((name) =>
    join(project.folder, name),
  );
  const written = files.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "latin1"));
  assert.doesNotMatch([stdout, stderr, ...written].join(), /pa55|bWU6cGE1/);
});

test("the browser's scripts come through the proxy, and nothing else of its goes there", {
  skip: findBrowser() ? false : "no Chromium on PATH",
}, async (t) => {
  const [proxy, elsewhere, store] = [await startProxy(t), await serve(t, {}), scratchFolder()];
  const site = await serve(t, {
    ...articlesAt("/n/1"),
    "/n/1": page(
      '<div id="app"></div><script src="/app.js"></script>',
      `<link rel="preconnect" href="${elsewhere.address}">`,
    ),
    "/app.js": `app.innerHTML = ${JSON.stringify(`<p>${prose("Roma")}</p>`)};`,
  });
  const mirror = await proxy.hide(site.address);
  useProxyVariables(t, { http_proxy: proxy.url, https_proxy: proxy.url });
  const { rows } = await crawl(store, { ...site.definition, mirror });
  assert.match(String((await readPage(store, rows[0].digest)).body), /<p>Il consiglio comunale/);
  assert.deepEqual(
    proxy.log.filter(({ url }) => !url.startsWith(mirror)),
    [],
  );
});
