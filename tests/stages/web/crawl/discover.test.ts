import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import * as Schema from "effect/Schema";
import { builtInCrawls } from "../../../../config/sites/crawls.ts";
import { sampleSites } from "../../../../config/sites/sample.ts";
import { listPosts } from "../../../../examples/sample/sites/site.ts";
import { SiteCrawl } from "../../../../schemas/crawl.ts";
import { linksOf } from "../../../../stages/web/crawl/links.ts";
import { needsBrowser, outlinePage } from "../../../../stages/web/crawl/outline.ts";
import { compileSite } from "../../../../stages/web/crawl/urls.ts";
import { dataFile, needsData } from "../../../support/data.ts";
import { scratchFolder } from "../../../support/folders.ts";
import {
  answer,
  article,
  articlesAt,
  crawl,
  links,
  numbered,
  origin,
  page,
  pagesAt,
  prose,
  readTable,
  redirect,
  serve,
  sitemap,
} from "./site.ts";

const index = (...paths) =>
  `<sitemapindex>${paths.map((path) => `<sitemap><loc>${origin}${path}</loc></sitemap>`).join("")}</sitemapindex>`;
const sectionsOf = ({ rows }) => Object.fromEntries(rows.map(({ id, section }) => [id.replace(origin, ""), section]));

test("finds articles by sitemap index, gzip, RSS, Atom, listing and link", async (t) => {
  const site = await serve(t, {
    ...articlesAt(...numbered(9)),
    "/robots.txt": `Sitemap: ${origin}/indice.xml\nSitemap: https://cdn.altro.example/mappa.xml`,
    "/indice.xml": index("/a.xml.gz", "/indice.xml", "/persa.xml"),
    "/a.xml.gz": answer(200, {}, gzipSync(sitemap(["/n/1", "/chi-siamo"]))),
    "/": page(
      links("/archivio", "/foto.jpg", "mailto:a@example.org"),
      '<link rel="alternate" type="application/rss+xml" href="/rss">',
    ),
    "/rss": `<rss><channel><link>${origin}</link><item><link><![CDATA[${origin}/n/2?utm_source=rss]]></link></item></channel></rss>`,
    "/atom": '<feed><entry><link rel="replies" href="/n/9"/><link href="/n/3"/></entry></feed>',
    "/sport/": page(`<aside>${links("/n/1")}</aside>${links("/n/4")}<a rel="next" href="?p=2">avanti</a>`),
    "/sport/?p=2": page(links("/n/5")),
    "/archivio": page(`${links("6#commenti")}<a rel="nofollow" href="8">no</a>`, '<base href="/n/">'),
    "/n/6": article("sei", links("/n/7")),
  });
  const found = await crawl(scratchFolder(), {
    ...site.definition,
    sections: { sport: { listing: "/sport/" }, arte: { feed: "/atom" } },
  });
  assert.deepEqual(sectionsOf(found), {
    "/n/1": null,
    "/n/2": null,
    "/n/3": "arte",
    "/n/4": "sport",
    "/n/5": "sport",
    "/n/6": null,
    "/n/7": null,
  });
  assert.match(found.notes, /Could not read .*persa\.xml \(not found\), .*mappa\.xml \(outside the site/);
  const asked = site.drain();
  assert.deepEqual(asked, [...new Set(asked)]);
  assert.ok(!asked.includes("/foto.jpg"));
});

test("redirects and canonical links remove duplicates, unless they lead to no article", async (t) => {
  const canonical = (href) => article("copia", "", `<link rel="canonical" href="${href}">`);
  const site = await serve(t, {
    ...articlesAt("/n/amp", "/n/vecchio", "/n/1", "/n/2", "/n/3", "/n/tolto"),
    "/n/amp": canonical("/n/1"),
    "/n/vecchio": redirect("/n/1"),
    "/n/2": canonical("/"),
    "/n/3": canonical("https://altro.example/n/3"),
    "/n/tolto": redirect("/"),
    "/": page(""),
  });
  const { outcomes, outputs } = await crawl(scratchFolder(), site.definition);
  assert.deepEqual(outcomes, { ...pagesAt("/n/1", "/n/2", "/n/3"), "/n/tolto": "redirected to no article" });
  assert.deepEqual(
    await readTable(outputs.aliases),
    ["amp", "vecchio"].map((name) => ({ url: `${origin}/n/${name}`, page: `${origin}/n/1` })),
  );
});

test("an origin alone gives the articles, and leaves a calendar whose pages have text", async (t) => {
  const listing = (n) => page(`<h1>Notizie</h1><h2>${links(`/n/${n}`)}</h2>${links(`/pagina/${Math.min(n + 1, 8)}`)}`);
  const calendar = (response, { url }) => {
    const day = Number(/^\/agenda\/(\d+)/.exec(url)?.[1] ?? Number.NaN);
    if (Number.isNaN(day)) response.writeHead(404).end();
    else
      response
        .writeHead(200)
        .end(page(`<h1>Agenda</h1><p>${prose(`giorno ${day}`)}</p>${links(`/agenda/${day + 1}`)}`));
  };
  const site = await serve(t, {
    ...articlesAt(...numbered(8), "/il-ponte-nuovo", "/storia"),
    ...Object.fromEntries(numbered(8).map((_, i) => [`/pagina/${i + 1}`, listing(i + 1)])),
    "/sitemap.xml": answer(404),
    "/": page(links("/pagina/1", "/il-ponte-nuovo", "/storia", "/agenda/1")),
    "*": calendar,
  });
  const found = Object.keys((await crawl(scratchFolder(), { origin, mirror: site.address })).outcomes);
  assert.deepEqual(found.filter((path) => !path.startsWith("/agenda")).sort(), [
    "/il-ponte-nuovo",
    ...numbered(8),
    "/storia",
  ]);
  assert.ok(site.drain().filter((path) => path.startsWith("/agenda")).length <= 5);
});

test("Il Post's definition, on a mirror: topics and dates choose what is asked for", async (t) => {
  const at = (path) => `//www.ilpost.it${path}`;
  const days = ["2024/03/02", "2024/02/20", "2024/01/05", "2023/12/01"];
  const site = await serve(t, {
    ...Object.fromEntries(
      days.map((day, i) => [at(`/tecnologia/${i ? `page/${i + 1}/` : ""}`), page(links(`/${day}/robot/`))]),
    ),
    [at("/2024/02/20/robot/")]: article("robot"),
  });
  const definition = { ...builtInCrawls.ilpost, mirror: site.address };
  const found = await crawl(scratchFolder(), definition, { topics: ["tech"], from: "2024-02-01", until: "2024-02-29" });
  assert.deepEqual(sectionsOf(found), { "https://www.ilpost.it/2024/02/20/robot/": "tecnologia" });
  assert.deepEqual(
    site.drain(),
    ["/robots.txt", "/tecnologia/", "/tecnologia/page/2/", "/tecnologia/page/3/", "/2024/02/20/robot/"].map(at),
  );
  assert.throws(() => crawl("", definition, { topics: ["meteo"] }), /no topic "meteo"\. It has cultura/);
  assert.throws(() => crawl("", definition, { from: "2024-02-01", until: "2023-01-01" }), /Swap the dates/);
});

test("Fanpage's definition, on a mirror: subdomains, and dates that only the page has", async (t) => {
  const dated = (day) =>
    article("dischi", "", `<meta property="article:published_time" content="${day}T10:00:00+01:00">`);
  const routes = {
    "//music.fanpage.it/un-disco-tutto-nuovo/": dated("2024-05-01"),
    "//www.fanpage.it/musica/un-disco-molto-vecchio/": dated("2019-05-01"),
    "//www.fanpage.it/innovazione/tecnologia/un-telefono-tutto-nuovo/": dated("2024-05-01"),
    "//roma.fanpage.it/una-buca-tutta-nuova/": dated("2024-05-01"),
  };
  const site = await serve(t, {
    ...routes,
    "//www.fanpage.it/": page(links(...Object.keys(routes), "/stile-e-trend/", "/tag/a-b-c-d/")),
  });
  const found = await crawl(
    scratchFolder(),
    { ...builtInCrawls.fanpage, mirror: site.address },
    { from: "2024-01-01" },
  );
  assert.deepEqual(found.rows.map(({ section }) => section).sort(), ["misc", "musica", "tech"]);
  assert.ok(!site.drain().some((path) => path.includes("/tag/")));
});

test("a date range leaves other months' sitemaps unread, and a limit takes the newest", async (t) => {
  const site = await serve(t, {
    ...articlesAt("/n/1", "/n/2"),
    "/sitemap.xml": index("/m-2020-01.xml", "/m-2021-01.xml", "/m-2021-02.xml", "/m-2022-01.xml"),
    "/m-2021-01.xml": sitemap(["/n/1"]),
    "/m-2021-02.xml": sitemap(["/n/2"]),
  });
  const options = { from: "2021-01-15", until: "2021-02-15", limit: 1 };
  assert.deepEqual((await crawl(scratchFolder(), site.definition, options)).outcomes, pagesAt("/n/2"));
  assert.deepEqual(
    site.drain().filter((path) => path.startsWith("/m-")),
    ["/m-2021-02.xml"],
  );
});

test("a site without articles fails, and a refresh asks again", async (t) => {
  const [site, store] = [await serve(t, { "/robots.txt": "User-agent: *\nDisallow: /" }), scratchFolder()];
  assert.match((await crawl(store, site.definition)).error, /Found no article .*disallowed by robots\.txt/);
  Object.assign(site.routes, articlesAt("/n/1"), { "/robots.txt": "" });
  assert.deepEqual((await crawl(store, site.definition, { refresh: true })).outcomes, pagesAt("/n/1"));
});

for (const [name, definition] of Object.entries(sampleSites)) {
  test(`the bundled site ${name} gives all its articles, with the same hash in any store`, async () => {
    const first = await crawl(scratchFolder(), definition, { render: false });
    const pages = new Set(first.rows.filter(({ digest }) => digest).map(({ id }) => id));
    assert.deepEqual(
      listPosts(name).filter(({ url }) => !pages.has(url)),
      [],
    );
    assert.equal((await crawl(scratchFolder(), definition, { render: false })).hash, first.hash);
  });
}

test("real pages need no browser, and Il Post's pattern finds the home page's articles", needsData, () => {
  const read = (name) => readFileSync(dataFile(`pages/${name}.html`));
  for (const name of ["ilpost-article-2023", "ilgiornale-2025", "lastampa"])
    assert.ok(!needsBrowser(outlinePage(read(name))), name);
  const site = compileSite(builtInCrawls.ilpost);
  const home = read("ilpost-home-2023");
  const found = new Set(
    linksOf(site, site.home, outlinePage(home)).flatMap((link) => (link.isArticle ? link.url : [])),
  );
  const written = String(home).match(
    /(?<=<a [^>]*href=")https:\/\/www\.ilpost\.it\/\d{4}\/\d\d\/\d\d\/[^/"]+\/(?=["?#])/g,
  );
  assert.ok(found.size > 30);
  assert.deepEqual(found, new Set(written));
});

test("a definition's mistakes are named", () => {
  const decode = Schema.decodeUnknownSync(SiteCrawl);
  for (const definition of Object.values(builtInCrawls)) assert.deepEqual(decode(definition), definition);
  assert.throws(() => decode({ origin: "giornale.example" }), /a URL such as/);
  const secret = "https://me:pa55@giornale.example";
  for (const more of [{ origin: secret }, { mirror: secret }, { feeds: [secret] }])
    assert.throws(() => decode({ origin, ...more }), /password/);
  assert.throws(() => decode({ origin, articles: "(" }), /a regular expression/);
  assert.throws(() => decode({ origin, hosts: [origin] }), /a host such as/);
});
