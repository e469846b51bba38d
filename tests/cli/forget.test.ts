import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { readTableFile } from "../../artifacts/tables.ts";
import { keyOfItem } from "../../engine/cache/memo.ts";
import { splitText } from "../../text/passages.ts";
import { createTiny } from "../models/support.ts";
import { unpackStore } from "../releases/golden.ts";
import { serve } from "../stages/web/crawl/site.ts";
import { createProject, withStatus } from "../support/cli.ts";
import { makePairs, toJsonLines } from "../support/news.ts";

/** Each file of the store as text, unpacked. */
async function readStore({ folder }) {
  const texts = new Map();
  for (const path of globSync(join(folder, ".pipeline/**")).filter((each) => statSync(each).isFile())) {
    const isTable = /objects.*\.(parquet|arrow)$/.test(path);
    const bytes = path.endsWith(".gz") ? gunzipSync(readFileSync(path)) : readFileSync(path);
    texts.set(path, isTable ? JSON.stringify(await Array.fromAsync(readTableFile(path))) : bytes.toString());
  }
  return texts;
}
const findHolders = async (project, pattern) =>
  [...(await readStore(project))].filter(([, text]) => pattern.test(text)).map(([path]) => path);

const words = "ponte treno fiume museo piazza festa porto teatro bosco lago scuola".split(" ");
const sentence = (mark, n, k) =>
  `Il ${mark}${n}X della città ${[1, 2, 3, 4, 5, 6, 7].map((step) => words[(n * step + k) % 11] + step * k + n).join(" che ")}.`;
const bodyOf = (n) => [1, 2, 3, 4].map((k) => `<p>${sentence("CORPO", n, k)}</p>`).join("");
const pageOf = (
  n,
  aside = "",
) => `<!doctype html><html lang="it"><title>Titolo ${n}</title><article><h1>Titolo ${n}</h1>
  <p class="sommario">${sentence("SUNTO", n, 9)}</p><div class="testo">${bodyOf(n)}</div></article><aside>${aside}</aside></html>`;

test("after forget no file holds the text: not a table, memo, report, feed, teaser or leftover", async (t) => {
  const numbers = [...new Array(14).keys()];
  const teaser = `<a href="/n/storia-5">Leggi</a><p>${sentence("SUNTO", 5, 9)}</p>`;
  const site = await serve(
    t,
    Object.fromEntries(numbers.map((n) => [`/n/storia-${n}`, pageOf(n, n === 6 ? teaser : "")])),
  );
  const url = (n) => `${site.address}/n/storia-${n}`;
  const escaped = (n) => bodyOf(n).replaceAll("à", "&amp;agrave;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const items = numbers.map((n) => `<item><link>${url(n)}</link><description>${escaped(n)}</description></item>`);
  site.routes["/feed"] = `<?xml version="1.0"?><rss><channel>${items.join("")}</channel></rss>`;
  const project = createProject({
    "config.yaml": `
      sites: { g: { origin: "${site.address}", articles: /n/, feeds: [/feed], eras: { 2024: { summary: p.sommario, body: div.testo } } } }
      datasets: { g: { site: g, shards: 2, testOnly: true } }
      crawl: { delay: 0, render: false }
      baselines: { oracles: [greedy], textRank: null }`,
  });
  const run = "run finetune --config config.yaml --crawl g --set models.it5-small=null";
  await project.succeed(run);
  await project.succeed(`${run} --set baselines.lead=1`);
  project.write(`.pipeline/work/${"a".repeat(32)}-${"b".repeat(32)}/outputs-x/part-00000.parquet`, "PAR1 CORPO5X");
  project.write(".pipeline/damaged/0badf00d-part-00001.parquet", "CORPO5X");
  const marks = /(CORPO|SUNTO)5X/i;
  const before = await findHolders(project, marks);
  for (const place of ["archive", "memo", "objects", "reports"])
    assert.ok(
      before.some((path) => path.includes(`/${place}/`)),
      place,
    );

  await project.succeed(`forget ${url(5)}`);
  assert.deepEqual(await findHolders(project, marks), []);
  assert.match(await project.succeed("verify"), /: 0 faults/);
  assert.equal((await project.rows("baseline:lead --run last~1")).length, 13);
  assert.match(await project.succeed("report --format csv"), /lead-1/);
  assert.ok(existsSync((await project.succeed("report")).trim()));

  site.drain();
  const stages = await project.stages(run);
  assert.deepEqual([stages["split:g"].outputs.test.rows, site.drain()], [13, []]);
  assert.equal(
    (await project.rows("split:g --output test")).find(({ id }) => id === url(6)).target,
    sentence("SUNTO", 6, 9),
  );
  assert.deepEqual(await findHolders(project, marks), []);
});

test("forget lists the models that learnt from an article, and takes its tokens and translations too", async () => {
  const project = createProject();
  unpackStore(project.folder);
  const [[trained, second], [tested]] = await Promise.all(
    ["train", "test"].map((name) => project.rows(`split:ventaglio --output ${name}`)),
  );
  const asked = new RegExp(splitText(tested.source, "it").lines.flat().map(keyOfItem).join("|"));
  assert.notDeepEqual(await findHolders(project, asked), []);
  // The sample's translators learn from its sentences, those of test articles too.
  assert.deepEqual((await project.succeed(`forget ${tested.id}`)).match(/train[^\s,]+(?=, )/g).sort(), [
    "train:en-it",
    "train:es-it",
    "train:it-en",
  ]);
  assert.deepEqual(await findHolders(project, asked), []);
  const stages = await project.stages("run full --profile sample --config config.yaml --until train:tiny-t5");
  assert.ok(withStatus(stages, "cached").includes("train:tiny-t5:ventaglio"));

  for (const { id } of [trained, second, trained]) {
    const said = await project.succeed(`forget ${id}`);
    for (const model of ["train:tiny-t5", "train:tiny-mbart", "train-extractor", "train-abstractor", "rewriter"])
      assert.match(said, new RegExp(`${model}:ventaglio, of the run \\S+, was trained on it`));
    assert.doesNotMatch(said, /train:tiny-pegasus/);
    for (const stage of ["tokenize:tiny-mbart", "segment:train", "match"])
      assert.ok(
        (await project.rows(`${stage}:ventaglio`)).every((row) => !row.id.startsWith(id)),
        stage,
      );
  }
  await project.succeed("export train:tiny-t5:ventaglio --to model");
});

test("a row whose id is no address loses its tokens too, and another dataset's row of that id stays", async () => {
  const list = (first) =>
    makePairs(6, first).map((pair, at) => ({
      ...pair,
      id: `r${at}`,
      url: `https://example.com/${pair.id}`,
      split: ["validation", "test"][at] ?? "train",
    }));
  const project = createProject({
    "a.jsonl": toJsonLines(list(0)),
    "b.jsonl": toJsonLines(list(10)),
    "sunto.yaml": JSON.stringify({
      datasets: { a: { source: "a.jsonl", shards: 1 }, b: { source: "b.jsonl", shards: 1 } },
      filter: { enabled: false },
      models: { tiny: { source: await createTiny(), train: { maxSteps: 1 } } },
    }),
  });
  await project.succeed("run finetune --config sunto.yaml --until train");
  const { stdout, stderr } = await project.call("forget https://example.com/n3");
  assert.deepEqual((stdout + stderr).match(/train:tiny:\w+/g), ["train:tiny:a"]);
  const listIds = async (name) => (await project.rows(`tokenize:tiny:${name} --output train`)).map(({ id }) => id);
  assert.deepEqual((await listIds("a")).sort(), ["r2", "r4", "r5"]);
  assert.deepEqual((await listIds("b")).sort(), ["r2", "r3", "r4", "r5"]);
});

test("a copy without an address loses its tokens, and its models are listed: whole, as an excerpt, or in a digest", async () => {
  const pair = (n) => ({
    source: [1, 2, 3, 4].map((k) => sentence("CORPO", n, k)).join(" "),
    target: sentence("SUNTO", n, 9),
  });
  const copies = {
    whole: pair(3),
    excerpt: { ...pair(30), source: sentence("CORPO", 3, 1) },
    digest: { ...pair(31), source: `${pair(3).source} ${pair(21).source}` },
    none: pair(32),
  };
  const list = (rows) =>
    toJsonLines(rows.map((row, at) => ({ ...row, id: `r${at}`, split: ["validation", "test"][at] ?? "train" })));
  const project = createProject({
    "news.jsonl": list([0, 1, 2, 3].map((n) => ({ ...pair(n), url: `https://example.com/n${n}` }))),
    ...Object.fromEntries(
      Object.entries(copies).map(([name, copy]) => [`${name}.jsonl`, list([pair(19), pair(20), pair(22), copy])]),
    ),
    "sunto.yaml": JSON.stringify({
      datasets: Object.fromEntries(
        ["news", ...Object.keys(copies)].map((name) => [name, { source: `${name}.jsonl`, shards: 1 }]),
      ),
      models: { tiny: { source: await createTiny(), train: { maxSteps: 1 } } },
    }),
  });
  await project.succeed("run finetune --config sunto.yaml --until train");
  const said = await project.succeed("forget https://example.com/n3");
  assert.deepEqual(said.match(/(?<=train:tiny:)\w+/g).sort(), ["digest", "excerpt", "news", "whole"]);
  for (const name of Object.keys(copies)) {
    const ids = (await project.rows(`tokenize:tiny:${name} --output train`)).map(({ id }) => id);
    assert.deepEqual(ids.sort(), name === "none" ? ["r2", "r3"] : ["r2"], name);
  }
});

test("a later run of the user's unchanged file leaves out the article and its copies, and renames no row", async () => {
  const pair = (n) => ({
    source: [1, 2, 3, 4].map((k) => sentence("CORPO", n, k)).join(" "),
    target: sentence("SUNTO", n, 9),
  });
  const rows = [
    ...[0, 1, 2, 3].map((n) => ({ ...pair(n), id: `r${n}`, url: `https://example.com/n${n}` })),
    { id: "copy", source: pair(3).source.replace(" ", "  "), target: sentence("SUNTO", 30, 9) },
    { ...pair(3), id: "bare", target: "" },
    { ...pair(40), id: "r3", url: "https://example.com/n40" },
    { ...pair(50), id: "untitled", target: "", url: "https://example.com/n50" },
  ];
  const project = createProject({ "a.jsonl": toJsonLines(rows), "b.jsonl": toJsonLines(rows.slice(4)) });
  await project.succeed("run datasets --data a=a.jsonl");
  await project.succeed("forget https://example.com/n3 https://example.com/n50");
  const stages = await project.stages("run datasets --data a=a.jsonl --data b=b.jsonl --set datasets.b.clean=false");
  assert.deepEqual(stages["ingest:a"].notes, ["Left out 4 forgotten rows."]);
  assert.deepEqual(await findHolders(project, /CORPO(3|50)X/), []);
  const listIds = async (line) => (await project.rows(line)).map(({ id }) => id).sort();
  assert.deepEqual(await listIds("ingest:a --output pairs"), ["r0", "r1", "r2", "r3#2"]);
  assert.deepEqual(await listIds("ingest:b --output pairs"), ["r3"]);
  assert.deepEqual(await listIds("ingest:a --output rejected"), []);
});
