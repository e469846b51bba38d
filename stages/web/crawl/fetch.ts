/** Downloads each URL's page into the archive, and lists the page's digest or why it could not be fetched. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Struct from "effect/Struct";
import { digestOf } from "../../../artifacts/archive/warc.ts";
import { table } from "../../../engine/graph/ports.ts";
import { defineStage } from "../../../engine/graph/stage.ts";
import { Alias, Candidate, LegalBasis, SiteCrawl } from "../../../schemas/crawl.ts";
import { WorkError } from "../../../schemas/errors.ts";
import { Page } from "../../../schemas/page.ts";
import { plural } from "../../../text/plural.ts";
import { sketchPage } from "./copies.ts";
import { canonicalOf, forgotten } from "./fetcher.ts";
import { needsBrowser, outlinePage } from "./outline.ts";
import { type Arrival, describePages, settlePages } from "./pages.ts";
import { noBrowser, openRenderer } from "./renderer.ts";
import { refuseReserved, reserved, rightsRemedy } from "./rights.ts";
import { accessPort, crawlResources, openSession } from "./session.ts";
import { normaliseUrl } from "./urls.ts";

const browserRemedy =
  "Some pages need a browser, and none was found. Install Chromium or set crawl.browser, and run with --refresh.";

export const fetchPages = defineStage({
  name: "fetch",
  module: import.meta.url,
  inputs: { site: accessPort, candidates: table(Candidate) },
  outputs: { pages: table(Page), aliases: table(Alias) },
  settings: Schema.Struct({
    site: Schema.Struct(Struct.pick(SiteCrawl.fields, ["origin", "hosts", "articles", "exclude", "keepQuery"])),
    render: Schema.Boolean,
    legalBasis: Schema.NullOr(LegalBasis).pipe(Schema.withDecodingDefaultKey(Effect.succeed(null))),
  }),
  describe: describePages,
  resources: crawlResources,
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, progress, count, note }) {
    const session = yield* openSession(settings, inputs.site, progress);
    const { site, round } = session;
    const render = yield* openRenderer(session, inputs.site.manners);

    const reservations = new Set<string>();
    const fetchPage = Effect.fnUntraced(function* (url: string) {
      const failed = (failure: string) => ({ id: url, url, digest: null, failure });
      if (!URL.canParse(url)) return failed("not a URL");
      if (!site.resolve(url)) return failed(site.owns(url) ? "excluded" : "outside the site");
      const fetched = yield* session.get(url, { round, isArticle: true });
      if (fetched.reservation) reservations.add(fetched.reservation);
      if (fetched.failure) return failed(fetched.failure);
      if (!fetched.outline) return failed("not HTML");
      const landed = site.resolvePage(fetched.url) ?? fetched.url;
      // Forgetting removes an article's copies, so a page that still names it is another article.
      const canonical = canonicalOf(site, fetched);
      const id = canonical && !session.isForgotten(canonical) ? canonical : landed;
      if (session.isForgotten(id)) return failed(forgotten);
      if (fetched.url !== url && !site.mayBeArticle(id)) return failed("redirected to no article");
      const { body, failure } = settings.render && needsBrowser(fetched.outline) ? yield* render(fetched) : fetched;
      if (failure) return { id, url: landed, digest: null, failure };
      const outline = body === fetched.body ? fetched.outline : outlinePage(body);
      return { id, url: landed, digest: digestOf(body), failure: null, sketch: sketchPage(outline) };
    });

    const candidates = yield* inputs.candidates.all;
    const arrivals: (Arrival & { readonly asked: string })[] = [];
    for (const [done, { url, section }] of candidates.entries()) {
      progress(done / candidates.length, `${done} of ${candidates.length} pages`);
      const page = yield* fetchPage(normaliseUrl(url) ?? url);
      if (page.failure !== forgotten) arrivals.push({ ...page, section, asked: url });
    }
    yield* session.finish({ finished: true });

    const { rows, ids } = settlePages(arrivals);
    const aliases = arrivals
      .map(({ asked }, at) => ({ url: asked, page: ids[at] }))
      .filter(({ url, page }) => url !== page);
    const kept = arrivals.length;
    const counts: Record<string, number> = { forgotten: candidates.length - kept, duplicate: kept - rows.length };
    for (const { failure } of rows) counts[failure ?? "pages"] = (counts[failure ?? "pages"] ?? 0) + 1;
    const ways = [...reservations].sort().join(" and ");
    if (rows.length > 0 && !counts.pages) {
      const isMainCause = counts[reserved] === Math.max(...Object.values(counts));
      if (isMainCause) return yield* refuseReserved(settings.site.origin, ways);
      const remedy = counts[noBrowser] ? browserRemedy : "Mend the cause, and run with --refresh to ask again.";
      return yield* new WorkError({ message: `${settings.site.origin} gave ${describePages(counts)}. ${remedy}` });
    }
    if (counts[reserved]) note(`The site reserves some pages from text and data mining, by ${ways}. ${rightsRemedy}`);
    const unchecked = arrivals.filter(({ url, digest }) => digest && session.rights?.isKnown(url) === false).length;
    if (unchecked > 0) {
      note(
        `/.well-known/tdmrep.json could not be read, so what it may reserve is unknown for ${plural(unchecked, "page")}. ` +
          "Run with --refresh to ask again.",
      );
    }
    if (counts[noBrowser]) note(browserRemedy);
    for (const [name, amount] of Object.entries(counts)) count(name, amount);
    yield* outputs.pages.write(rows);
    yield* outputs.aliases.write(aliases);
  }),
});
