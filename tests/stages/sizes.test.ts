/** Pages and pairs at and past the limits of size. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { outlinePage } from "../../stages/web/crawl/outline.ts";
import { extractArticle } from "../../stages/web/extraction/article.ts";
import { toLines } from "../formats/support.ts";
import { createProject } from "../support/cli.ts";

const origin = "https://giornale.example";
const line = "Il ponte sul torrente è stato riaperto ieri mattina, dopo otto mesi di lavori e di lunghe deviazioni.";
const extract = (html, era = { body: "article" }) =>
  extractArticle({ url: `${origin}/cronaca/il-ponte/`, body: Buffer.from(html) }, { g: { origin, eras: { era } } });
const nest = (depth) => `<h1>Il ponte</h1><article>${"<div>".repeat(depth)}<p>${line}</p></article></body>`;

test("a page is read down to the limit on nesting, and rejected past it", async () => {
  assert.deepEqual((await extract(nest(1998))).lines, [line]);
  for (const depth of [1999, 1_000_000]) {
    const { reason, detail } = await extract(nest(depth));
    assert.deepEqual([reason, detail], ["unreadable", "its tags are nested over 2000 deep"]);
  }
});

test("a crawl takes the links before the tag that lies too deep", () => {
  const { links } = outlinePage(Buffer.from(`<a href="/a">a</a>${"<b>".repeat(1_000_000)}<a href="/b">b</a>`));
  assert.deepEqual(links, [{ href: "/a", place: "content" }]);
});

test("a selector drops from each of thousands of paragraphs, and only from inside the body", async () => {
  const html = `<h1>Il ponte</h1><div>${`<p>${line}<span> Leggi</span></p>`.repeat(3000)}</div>`;
  for (const [body, drop, kept] of [
    ["p", "span", line],
    ["div", "> p > span", line],
    ["p", "div span", `${line} Leggi`],
  ]) {
    assert.deepEqual((await extract(html, { body, drop })).lines, new Array(3000).fill(kept));
  }
});

test("a pair too large for an oracle, or texts too large to score, are refused by name", async () => {
  const project = createProject({
    "news.jsonl": toLines([
      { id: "list", source: "uno\n".repeat(60_000), target: "due ".repeat(24_000), split: "test" },
    ]),
    "long.txt": "uno ".repeat(200_000),
    "same.txt": "due ".repeat(200_000),
    "huge.txt": "uno ".repeat(1_300_000),
  });
  await project.refuse(
    "run finetune --data news=news.jsonl --set models={} --until oracle:*greedy*",
    /The pair list is too large for an oracle: its 60,000 sentences times/,
  );
  await project.refuse("score --predictions long.txt --references same.txt", /same\.txt, line 1: its characters times/);
  await project.refuse(
    "score --predictions huge.txt --references same.txt",
    /huge\.txt, line 1: a text has over 5,000/,
  );
});
