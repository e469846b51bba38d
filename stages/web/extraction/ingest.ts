/**
 * Turns each extracted page into a pair, or rejects it with a reason. It fails if too few pages match the site's
 * selectors, as after a redesign.
 */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../../engine/graph/ports.ts";
import { defineStage } from "../../../engine/graph/stage.ts";
import { limits } from "../../../formats/limits.ts";
import { CrawlSelection } from "../../../schemas/crawl.ts";
import { InputError, type Problem, WorkError } from "../../../schemas/errors.ts";
import { SitePairing } from "../../../schemas/layout.ts";
import { Language, Pair, Rejected } from "../../../schemas/pair.ts";
import { detectLanguage } from "../../../text/language.ts";
import { plural } from "../../../text/plural.ts";
import { findHeirs, sketchText } from "../crawl/copies.ts";
import { Boilerplate, learnBoilerplate } from "./boilerplate.ts";
import { findTopic, isInTopics, makeTexts } from "./pairing.ts";
import { ExtractedPage } from "./rows.ts";

const { topics, from, until } = CrawlSelection.fields;
const Settings = Schema.Struct({
  sites: Schema.Record(Schema.String, SitePairing),
  asPublished: Schema.Boolean,
  language: Schema.NullOr(Language),
  minTargetWords: Schema.NullOr(Schema.Natural),
  topics,
  from,
  until,
});
type Settings = typeof Settings.Type;

export const ingestPagesStage = defineStage({
  name: "ingest",
  module: import.meta.url,
  inputs: { articles: table(ExtractedPage) },
  // `forget` may take a row of `boilerplate`, and a recipe needs all the hashes.
  outputs: {
    pairs: table(Pair),
    rejected: table(Rejected),
    boilerplate: table(Boilerplate),
    boilerplateHashes: table(Schema.Struct({ hash: Schema.String })),
  },
  settings: Settings,
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, count, progress }) {
    const columns = inputs.articles.select("id", "url", "site", "matched", "summary", "reason");
    const outcomes = yield* columns.pipe(
      Stream.flattenIterable,
      Stream.map(({ summary, ...page }) => ({ ...page, summarised: summary !== "" })),
      Stream.runCollect,
    );
    const change = findLayoutChange(outcomes, settings.sites);
    if (change) return yield* change;

    const all = Stream.flattenIterable(inputs.articles.batches);
    const urlOf = yield* settleUrls(
      outcomes.filter((page) => page.reason === null),
      all,
    );
    // Of the copies of an article, the one at its URL is kept, or else the first in the alphabet.
    const keptOf = new Map<string, string>();
    for (const [id, url] of urlOf) {
      const kept = keptOf.get(url);
      if (kept === undefined || id === url || (kept !== url && id < kept)) keptOf.set(url, id);
    }

    const originals = Stream.filter(all, ({ id }) => keptOf.get(urlOf.get(id) ?? "") === id);
    const boilerplate = yield* learnBoilerplate(originals, (site) => {
      const pairing = site === null ? {} : settings.sites[site];
      return settings.asPublished && pairing.published ? { ...pairing, learnBoilerplate: false } : pairing;
    });

    const counts: Record<string, number> = {};
    let done = 0;
    yield* Stream.runForEach(inputs.articles.batches, (pages) => {
      const rows = pages.map((page) => {
        const url = urlOf.get(page.id) ?? page.url;
        return makeRow(boilerplate.strip({ ...page, url }), keptOf.get(url), settings);
      });
      for (const row of rows) {
        const name = "reason" in row ? `rejected ${row.reason}` : `by ${row.extractor}`;
        counts[name] = (counts[name] ?? 0) + 1;
        count(name);
      }
      done += pages.length;
      progress(done / inputs.articles.rows);
      return Effect.andThen(
        outputs.pairs.write(rows.filter((row) => "language" in row)),
        outputs.rejected.write(rows.filter((row) => "reason" in row)),
      );
    });
    const repeats = boilerplate.removed();
    if (repeats.length > 0) count("boilerplate", repeats.length);
    yield* outputs.boilerplate.write(repeats);
    yield* outputs.boilerplateHashes.write(boilerplate.hashes().map((hash) => ({ hash })));
    if (!listCounts(counts, "by ")) {
      const reasons = listCounts(counts, "rejected ") || "there are no pages";
      const remedy = "Check the topics and dates asked for, or try one page with `pipeline extract`.";
      return yield* new InputError({ message: `No page gave a pair (${reasons}). ${remedy}` });
    }
  }),
  describe(counts) {
    const rejected = listCounts(counts, "rejected ");
    const repeats = counts.boilerplate
      ? ` Left out ${plural(counts.boilerplate, "repeated text")}, which the output "boilerplate" lists.`
      : "";
    return `Pairs by extractor: ${listCounts(counts, "by ")}.${rejected && ` Rejected: ${rejected}.`}${repeats}`;
  },
});

/** By page, its pair's URL: the canonical one, or its own where different articles have the same canonical link. */
const settleUrls = Effect.fnUntraced(function* (
  articles: readonly Pick<ExtractedPage, "id" | "url">[],
  pages: Stream.Stream<ExtractedPage, Problem>,
) {
  const urlOf = new Map(articles.map(({ id, url }) => [id, url]));
  const claimants = Map.groupBy(articles, ({ url }) => url);
  if (claimants.size === articles.length) return urlOf;
  const claims = yield* pages.pipe(
    Stream.filter(({ id, url }) => urlOf.has(id) && claimants.get(url)?.length !== 1),
    Stream.map(({ id, url, title, lines }) => ({ url: id, address: url, sketch: sketchText(title, lines.join(" ")) })),
    Stream.runCollect,
  );
  claims.sort((a, b) => (a.url < b.url ? -1 : 1));
  for (const [address, all] of Map.groupBy(claims, (claim) => claim.address)) {
    const heirs = new Set(findHeirs(address, all));
    for (const claim of all) if (!heirs.has(claim)) urlOf.set(claim.url, claim.url);
  }
  return urlOf;
});

function listCounts(counts: Readonly<Record<string, number>>, prefix: string): string {
  return Object.keys(counts)
    .filter((name) => name.startsWith(prefix))
    .sort()
    .map((name) => `${counts[name]} ${name.slice(prefix.length)}`)
    .join(", ");
}

function makeRow(page: ExtractedPage, kept: string | undefined, settings: Settings): Pair | Rejected {
  const pairing = page.site === null ? {} : settings.sites[page.site];
  const { source, target } = makeTexts(page, pairing, settings.asPublished);
  const reject = (reason: string, detail: string): Rejected => ({ id: page.id, reason, detail, source, target });
  if (page.reason !== null) return reject(page.reason, page.detail);
  if (kept !== page.id) return reject("duplicate page", `the same canonical URL as ${kept}`);

  const { url, date, extractor } = page;
  const topic = findTopic(page, pairing);
  if (settings.topics.length > 0 && !isInTopics(page, settings.topics, pairing)) {
    return reject("other topic", topic ?? "the page names no section");
  }
  if (settings.from !== null || settings.until !== null) {
    if (date === null) return reject("no date", "a date range was asked for");
    if (date < (settings.from ?? date) || date > (settings.until ?? date)) return reject("outside the dates", date);
  }
  if (target === "") return reject("no summary", "the page has no subtitle, and no whole description");
  if (source.length > limits.source || target.length > limits.target)
    return reject("too long", `an article of ${source.length} characters, and a summary of ${target.length}`);
  if (target.split(/\s+/).length < (settings.minTargetWords ?? 0)) return reject("short target", "");

  const language = settings.language ?? detectLanguage(source);
  // A saved page that does not state its address goes by its file's name.
  const details = { url: url.startsWith("file:") ? null : url, title: page.title || null, date, topic };
  return { id: url, source, target, language, ...details, split: null, extractor };
}

type PageOutcome = Pick<ExtractedPage, "id" | "site" | "matched" | "reason"> & { readonly summarised: boolean };

/** Notices a redesign: the fallbacks would otherwise go on filling a dataset with text of another quality. */
function findLayoutChange(
  pages: readonly PageOutcome[],
  sites: Readonly<Record<string, SitePairing>>,
): WorkError | undefined {
  for (const [name, { minimumMatch = 0.5 }] of Object.entries(sites)) {
    // An article with no summary anywhere says nothing about the summary's selector.
    const articles = pages.filter(
      ({ site, reason, matched, summarised }) =>
        site === name && (reason === "empty" || (reason === null && (summarised || !matched))),
    );
    const missed = articles.filter((page) => !page.matched || page.reason !== null).map((page) => page.id);
    const matched = articles.length - missed.length;
    if (matched < minimumMatch * articles.length) {
      return new WorkError({
        message:
          `The selectors of ${name} match ${matched} of its ${articles.length} articles, so its layout has probably ` +
          `changed. They miss ${missed.sort()[0]}, for one: save it and try \`pipeline extract\`. Then add an era ` +
          `under sites.${name}.eras, or accept the generic extractor's text with --set sites.${name}.minimumMatch=0. ` +
          "No page will be fetched again.",
      });
    }
  }
  return undefined;
}
