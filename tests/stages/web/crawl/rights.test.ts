import assert from "node:assert/strict";
import { test } from "node:test";
import { scratchFolder } from "../../../support/folders.ts";
import { answer, article, articlesAt, crawl, numbered, pagesAt, serve } from "./site.ts";

const tdmFile = "/.well-known/tdmrep.json";
const rules = (...all) => JSON.stringify(all.map(([location, value]) => ({ location, "tdm-reservation": value })));
const marked = (headers, head = "") =>
  answer(200, { "content-type": "text/html", ...headers }, article("uno", "", head));
const tag = (name, content) => `<meta name="${name}" content="${content}">`;

test("a site that reserves everything is asked for no page, until the user states a legal basis", async (t) => {
  for (const [path, file, how] of [
    [tdmFile, rules(["/", 1]), /by \/.well-known\/tdmrep.json/],
    ["/robots.txt", "User-Agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /", /ai-train=no` in robots.txt/],
  ]) {
    const [site, store] = [await serve(t, { ...articlesAt("/n/1"), [path]: file }), scratchFolder()];
    const { error } = await crawl(store, site.definition);
    assert.match(error, how);
    assert.match(error, /reserves its rights to text and data mining.*crawl.legalBasis=research/);
    assert.deepEqual(site.drain(), [...new Set(["/robots.txt", path])]);
    assert.deepEqual((await crawl(store, site.definition, { legalBasis: "research" })).outcomes, pagesAt("/n/1"));
  }
});

test("each kind of reservation leaves out its page, and no other", async (t) => {
  const reserved = {
    "/n/chiuso/1": article("uno"),
    "/n/1.premium": article("uno"),
    "/n/segnale/1": article("uno"),
    "/n/header": marked({ "TDM-Reservation": "1" }),
    "/n/meta": marked({ "tdm-reservation": "0" }, tag("tdm-reservation", "1")),
    "/n/noai": marked({}, tag("ROBOTS", "index, NoAI")),
    "/n/robots-tag": marked({ "x-robots-tag": "max-snippet: 20, noai" }),
    "/n/signal": marked({ "content-signal": "search=yes,ai-train=no" }),
  };
  const free = {
    "/n/chiuso/aperto/1": article("uno"),
    "/n/1.premium/2": article("uno"),
    "/n/segnale/libero": article("uno"),
    "/n/overridden": marked({ "tdm-reservation": "1" }, tag("tdm-reservation", "0")),
    "/n/images": marked({ "x-robots-tag": "otherbot: noai" }, tag("robots", "noimageai")),
    "/n/input": marked({ "content-signal": "ai-input=no, ai-train=yes" }),
  };
  const site = await serve(t, {
    ...articlesAt(...Object.keys({ ...reserved, ...free })),
    ...reserved,
    ...free,
    [tdmFile]: rules(["/n/chiuso/aperto/", 0], ["/n/chiuso/", 1], ["/*.premium$", 1], ["/", 7]),
    "/robots.txt": `User-agent: other\nContent-Signal: ai-train=no\n\nUser-agent: *\n# Content-Signal: ai-train=no
      Content-Signal: /n/segnale/ ai-train=no\nContent-Signal: /n/segnale/libero ai-train=yes`,
  });
  const store = scratchFolder();
  const { outcomes, notes } = await crawl(store, site.definition);
  const leftOut = Object.fromEntries(Object.keys(reserved).map((path) => [path, "rights reserved"]));
  assert.deepEqual(outcomes, { ...leftOut, ...pagesAt(...Object.keys(free)) });
  assert.match(notes, /reserves some pages from text and data mining/);
  const unasked = Object.keys(reserved).slice(0, 3);
  assert.deepEqual(
    site.drain().filter((path) => unasked.includes(path)),
    [],
  );

  assert.deepEqual((await crawl(store, site.definition, { force: true })).outcomes, outcomes);
  assert.deepEqual(site.drain(), []);
  const permitted = await crawl(store, site.definition, { legalBasis: "permission" });
  assert.deepEqual(permitted.outcomes, pagesAt(...Object.keys(outcomes)));
  assert.deepEqual(site.drain().sort(), unasked.sort());
});

test("a site that reserves page after page is not asked for the rest", async (t) => {
  const { "/sitemap.xml": sitemap } = articlesAt(...numbered(40));
  const site = await serve(t, { "/sitemap.xml": sitemap, "/robots.txt": "", "*": marked({ "tdm-reservation": "1" }) });
  assert.match((await crawl(scratchFolder(), site.definition)).error, /header on each of 20 articles/);
  assert.equal(site.drain().filter((path) => path.startsWith("/n/")).length, 20);
});

test("pages that were archived without tdmrep.json are judged by it, after one request", async (t) => {
  for (const [file, outcome] of [
    [rules(["/n/2", 1]), "rights reserved"],
    [answer(403), "page"],
  ]) {
    const [site, store] = [await serve(t, { ...articlesAt("/n/1", "/n/2"), [tdmFile]: file }), scratchFolder()];
    await crawl(store, site.definition, { legalBasis: "research" });
    assert.ok(!site.drain().includes(tdmFile));
    for (const asked of [[tdmFile], []]) {
      const { outcomes } = await crawl(store, site.definition, { force: true });
      assert.deepEqual([outcomes, site.drain()], [{ "/n/1": "page", "/n/2": outcome }, asked]);
    }
  }
});

test("if their site is gone they are kept, and the crawl says that they are unchecked", async (t) => {
  const [site, store] = [await serve(t, articlesAt("/n/1")), scratchFolder()];
  await crawl(store, site.definition, { legalBasis: "research" });
  site.stop();
  const { outcomes, notes } = await crawl(store, site.definition);
  assert.deepEqual(outcomes, pagesAt("/n/1"));
  assert.match(notes, /tdmrep.json could not be read.* 1 page/);
});

test("a crawl that gets no page blames reserved rights only if they are the main cause", async (t) => {
  for (const [location, cause] of [
    ["/n/1", /left out: not found 2, rights reserved 1\. .*--refresh/],
    ["/n/", /reserves its rights/],
  ]) {
    const gone = { "/n/2": answer(404), "/n/3": answer(404) };
    const site = await serve(t, { ...articlesAt("/n/1", "/n/2", "/n/3"), ...gone, [tdmFile]: rules([location, 1]) });
    assert.match((await crawl(scratchFolder(), site.definition)).error, cause);
  }
});
