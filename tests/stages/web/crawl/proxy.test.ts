import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { sampleSites } from "../../../../config/sites/sample.ts";
import { scratchFolder } from "../../../support/folders.ts";
import { startProxy, useProxyVariables } from "../../../support/proxy.ts";
import { articlesAt, crawl, pagesAt, serve } from "./site.ts";

test("a site is crawled through the proxy", async (t) => {
  const [proxy, site] = [await startProxy(t), await serve(t, articlesAt("/n/1"))];
  useProxyVariables(t, { http_proxy: proxy.url });
  const { outcomes } = await crawl(scratchFolder(), { ...site.definition, mirror: await proxy.hide(site.address) });
  assert.deepEqual(outcomes, pagesAt("/n/1"));
});

test("a crawl stops at a proxy that refuses it, and holds that against no page", async (t) => {
  const [proxy, site, store] = [await startProxy(t), await serve(t, articlesAt("/n/1")), scratchFolder()];
  useProxyVariables(t, { HTTP_PROXY: proxy.url.replace("me:", "you:") });
  const { error } = await crawl(store, site.definition);
  assert.match(error, /cannot be fetched: the proxy [\d.:]+ \(HTTP_PROXY\) wants a user and password.*NO_PROXY/);
  proxy.log.length = 0;
  process.env.no_proxy = "127.0.0.0/8";
  assert.deepEqual((await crawl(store, site.definition)).outcomes, pagesAt("/n/1"));
  assert.deepEqual(proxy.log, []);
});

test("a proxy's page for an http:// address is not taken for the site's, and its password is not archived", async (t) => {
  const site = await serve(t, { ...articlesAt("/n/1", "/n/2"), "/robots.txt": "User-agent: *\nDisallow: /n/2" });
  for (const [status, cause] of [
    [403, /the proxy [\d.:]+ \(HTTP_PROXY\), or the server behind it, answered HTTP 403/],
    [451, /or the server behind it, answered HTTP 451/],
    [404, /or the server behind it, answered HTTP 404, and gave no home page or sitemap either/],
    [503, /robots\.txt/],
  ]) {
    const [proxy, store] = [await startProxy(t, status), scratchFolder()];
    useProxyVariables(t, { HTTP_PROXY: proxy.url });
    assert.match((await crawl(store, site.definition)).error, cause);
    delete process.env.HTTP_PROXY;
    assert.equal((await crawl(store, site.definition)).error, undefined);
    const archived = globSync(join(store, "**/*.warc.gz"))
      .map((volume) => gunzipSync(readFileSync(volume)))
      .join();
    assert.match(archived, /Disallow: \/n\/2/);
    assert.doesNotMatch(archived, /bWU6cGE1/);
  }
  const asked = site.drain();
  assert.deepEqual([asked.includes("/n/1"), asked.includes("/n/2")], [true, false]);
});

test("the sample's sites stay direct", async (t) => {
  const proxy = await startProxy(t);
  useProxyVariables(t, { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url });
  const { rows, error } = await crawl(scratchFolder(), sampleSites.postino, { limit: 2, render: false });
  assert.deepEqual([error, rows.length > 0, proxy.log], [undefined, true, []]);
});
