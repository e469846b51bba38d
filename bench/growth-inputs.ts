/** The inputs of the `growth` case: pairs, and a site that shows them, at the usual size or ten times it. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { scratchFolder } from "../tests/support/folders.ts";
import { splitSentences } from "../text/sentences.ts";
import { writeCorpus } from "./corpus.ts";

export interface Texts {
  readonly id: string;
  readonly source: string;
  readonly target: string;
}

/** How many times the usual rows, and the usual article. `alike` rows share one body, as paywalled articles do. */
export interface Size {
  readonly rows: number;
  readonly length: number;
  readonly alike: boolean;
}

/** Gives `count` rows, times those of the size. Rows from another `first` are other articles, unless they are alike. */
export type MakePairs = (size: Size, count: number, first?: number) => Texts[];

export async function openPairs(most: number): Promise<MakePairs> {
  const path = join(scratchFolder(), "pairs.jsonl");
  await writeCorpus(path, 10 * most);
  const pool: Texts[] = readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const body = pool[0].source.slice(0, 700);
  return ({ rows, length, alike }, count, first = 0) =>
    Array.from({ length: rows * count }, (_, row) => {
      const at = 10 * first + row * length;
      const parts = pool.slice(at, at + length).map(({ source }) => source);
      return { id: `${at}`, source: alike ? `${body}. Codice ${at}.` : parts.join("\n"), target: pool[at].target };
    });
}

const origin = "https://giornale.example";
const escapeText = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function renderPage({ id, source, target }: Texts): string {
  const paragraphs = splitSentences(source, "it").map((sentence) => `<p>${escapeText(sentence)}</p>`);
  const header = `<header><h1>La notizia numero ${id}</h1><p class="standfirst">${escapeText(target)}</p></header>`;
  return `<!doctype html><html lang="it"><body><article>${header}<div class="text">${paragraphs.join("")}</div></article></body></html>`;
}

/** Serves a page for each pair, and their sitemap, on loopback. */
export async function servePairs(pairs: readonly Texts[]): Promise<{ site: object; close(): void }> {
  const pages = new Map(pairs.map((pair) => [`/cronaca/la-notizia-numero-${pair.id}/`, renderPage(pair)]));
  const sitemap = `<urlset>${[...pages.keys()].map((path) => `<url><loc>${origin}${path}</loc></url>`).join("")}</urlset>`;
  const server = createServer(({ url = "" }, response) => {
    const [body, type] = url === "/sitemap.xml" ? [sitemap, "xml"] : [pages.get(url), "html"];
    response.writeHead(body ? 200 : 404, { "content-type": `text/${type}; charset=utf-8` }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    site: { origin, mirror: `http://127.0.0.1:${(server.address() as AddressInfo).port}` },
    close: () => server.close().closeAllConnections(),
  };
}
