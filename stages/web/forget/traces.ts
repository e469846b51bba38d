/** How a forgotten article is recognised in a store: by its addresses, and by its words. */
import { readFile, stat } from "node:fs/promises";
import { gunzipSync } from "node:zlib";
import * as Predicate from "effect/Predicate";
import { looseKey } from "../../../artifacts/archive/ledger.ts";
import { readArrow } from "../../../artifacts/arrow/reader.ts";
import { readParquet } from "../../../artifacts/parquet/reader.ts";
import { listStrings } from "../../../formats/cells.ts";
import { isAddress, listAddresses } from "../../../formats/forgotten.ts";
import type { Row } from "../../../schemas/columns.ts";
import { Quotable } from "../../../text/quotation.ts";
import type { Aliases } from "./aliases.ts";

/** Larger files are weights or tables. A string could not hold them. */
const mostTextBytes = 2 ** 28;

export class Traces {
  readonly words = new Quotable();
  /** By the hash of a table's file. */
  aliases: ReadonlyMap<string, Aliases> = new Map();
  /** By any of its loose addresses, the address under which an article is forgotten. */
  readonly #articles: ReadonlyMap<string, string>;

  readonly #namesakes: ReadonlySet<string>;
  readonly #wordsByArticle = new Map<string, Quotable>();

  constructor(articles: ReadonlyMap<string, string>, namesakes: ReadonlySet<string> = new Set()) {
    this.#namesakes = namesakes;
    this.#articles = new Map([...articles].map(([name, url]) => [looseKey(name), url]));
  }

  /** Notes every text in `value` as the article's. */
  learn(url: string, value: unknown): void {
    const own = this.#wordsByArticle.get(url) ?? new Quotable();
    this.#wordsByArticle.set(url, own);
    for (const text of listStrings(value)) for (const words of [this.words, own]) words.add(text);
  }

  /** The article that a pair holds, whole or in part, under an id that is no address. */
  findCopied({ id, source, target }: Row): string | undefined {
    if (isAddress(id) || typeof source !== "string") return undefined;
    const texts = listStrings([source, target]).filter((text) => this.words.overlaps(text));
    return [...this.#wordsByArticle].find(([, words]) => texts.some((text) => words.isQuotedIn(text)))?.[0];
  }

  /** The article that a row is of. A sentence's id is its article's with a number after it. */
  findArticle(row: Row, aliases?: Aliases): string | undefined {
    const { id, url } = row;
    const aliased = typeof id === "string" && !isAddress(url) ? aliases?.get(id) : undefined;
    if (aliased) return aliased;
    if (isAddress(id) && this.#namesakes.has(looseKey(id))) return undefined;
    const names = listAddresses(row)
      .filter(isAddress)
      .flatMap((name) => [name, name.replace(/[#\s].*/s, "")]);
    return names.map((name) => this.#articles.get(looseKey(name))).find(Boolean);
  }

  isQuotedIn(value: unknown): boolean {
    return listStrings(value).some((text) => this.words.isQuotedIn(text));
  }

  /** A row of another page is that page's, whatever it quotes. One of addresses and figures alone holds no text. */
  isInRow(row: Row, aliases?: Aliases): boolean {
    if (!this.findArticle(row, aliases)) return !isAddress(row.id) && this.isQuotedIn(row);
    return Object.values(row).some((cell) =>
      typeof cell === "string" ? /\s/.test(cell) : Predicate.isObjectKeyword(cell),
    );
  }

  async isInFile(path: string, aliases?: Aliases): Promise<boolean> {
    if (/\.(parquet|arrow)$/.test(path)) {
      // A user's stage may have written it with any library.
      const batches = (path.endsWith(".arrow") ? readArrow : readParquet)(path, (names) => names);
      for await (const rows of batches) if (rows.some((row) => this.isInRow(row, aliases))) return true;
      return false;
    }
    if (path.endsWith(".safetensors") || (await stat(path)).size > mostTextBytes) return false;
    const bytes = await readFile(path);
    return this.words.isInMarkup((path.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString());
  }
}
