/**
 * Extracts the title, summary, body, date and section of each archived page. A page is extracted again only if it or
 * the site's selectors change.
 */

import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { openArchive } from "../../../artifacts/archive/archive.ts";
import { table } from "../../../engine/graph/ports.ts";
import { Memo, PageArchive } from "../../../engine/graph/services.ts";
import { defineStage } from "../../../engine/graph/stage.ts";
import { attempt, toProblem } from "../../../schemas/errors.ts";
import { SiteSelectors } from "../../../schemas/layout.ts";
import { Page } from "../../../schemas/page.ts";
import { plural } from "../../../text/plural.ts";
import { ExtractedPage, noArticle } from "./rows.ts";

export const extractStage = defineStage({
  name: "extract",
  module: import.meta.url,
  inputs: { pages: table(Page) },
  outputs: { articles: table(ExtractedPage) },
  shardBy: ["pages"],
  settings: Schema.Struct({ sites: Schema.Record(Schema.String, SiteSelectors) }),
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings: { sites }, count, progress }) {
    const { checkSelectors, extractArticle } = yield* attempt(() => import("./article.ts"));
    yield* Effect.try({ try: () => checkSelectors(sites), catch: toProblem });
    const memo = yield* Memo;
    const archive = yield* openArchive((yield* PageArchive).folder);
    let done = 0;

    const extractPage = Effect.fnUntraced(function* ({ url, digest }: { url: string; digest: string }) {
      const page = yield* archive.read(digest);
      // One page that breaks the parser must not stop a corpus.
      const article = yield* attempt(() => extractArticle({ ...page, url }, sites)).pipe(
        Effect.catch((problem) => Effect.succeed(noArticle(url, "unreadable", problem.message))),
      );
      // By its id `forget` tells the answer from those of other pages with the same canonical link.
      return { id: url, ...article };
    });

    const extractBatch = Effect.fnUntraced(function* (pages: readonly Page[]) {
      const fetched = pages.flatMap(({ id, digest }) => (digest === null ? [] : [{ url: id, digest }]));
      let extracted = 0;
      const articles = yield* memo.answer(fetched, (missing) => {
        extracted = missing.length;
        return Effect.forEach(missing, extractPage);
      });
      count("extracted", extracted);
      count("remembered", fetched.length - extracted);
      const articleOf = new Map(fetched.map(({ url }, index) => [url, articles[index]]));
      yield* outputs.articles.write(
        pages.map(({ id, failure, section }) => ({
          id,
          ...(articleOf.get(id) ?? noArticle(id, failure ?? "not fetched", "the crawl gave no page")),
          listedIn: section,
        })),
      );
      done += pages.length;
      progress(done / inputs.pages.rows);
    });

    // A killed run loses at most one batch.
    yield* inputs.pages.batches.pipe(Stream.flattenIterable, Stream.grouped(200), Stream.runForEach(extractBatch));
  }),
  describe: ({ extracted = 0, remembered = 0 }) =>
    `Extracted ${plural(extracted, "page")} and remembered ${remembered}, counting each shard as it last ran.`,
});
