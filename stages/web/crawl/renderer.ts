/** Gives a page as its scripts leave it: from the archive, or else from a browser that is started on first need. */

import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as FiberSet from "effect/FiberSet";
import * as Scope from "effect/Scope";
import type { Route } from "playwright-core";
import { findBrowser } from "../../../bin/setup/browser.js";
import type { CrawlManners } from "../../../schemas/crawl.ts";
import { attempt, InputError, type Problem } from "../../../schemas/errors.ts";
import { stopCrawl } from "./client.ts";
import { type FetchResult, followRedirects } from "./fetcher.ts";
import { hasProse, outlinePage } from "./outline.ts";
import type { Session } from "./session.ts";
import { type Answer, isInDoubt, withoutPage } from "./visitor.ts";

export const noBrowser = "needs a browser";

/** Scripts are shared by a site's pages, and are asked for once while they fit in this many bytes. */
const scriptCacheBytes = 2 ** 25;

export const openRenderer = Effect.fnUntraced(function* (
  { site, archive, visitor, round, isForgotten }: Session,
  manners: CrawlManners,
): Effect.fn.Return<(fetched: FetchResult) => Effect.Effect<Answer, Problem>, never, Scope.Scope> {
  const scripts = new Map<string, Answer>();
  let cachedBytes = 0;

  // What scripts ask for is not archived: it may hold an article's text, where forgetting that article would miss it.
  const load = Effect.fnUntraced(function* (link: string, isScript: boolean) {
    const url = site.resolve(link);
    if (!url || isForgotten(url)) return undefined;
    const cached = scripts.get(url);
    if (cached) return cached;
    const answer = yield* followRedirects(site, url, (hop) =>
      Effect.map(visitor.ask(hop), (got) => ({ url: hop, ...got })),
    );
    if (isScript && !isInDoubt(answer) && cachedBytes + answer.body.length <= scriptCacheBytes) {
      scripts.set(url, answer);
      cachedBytes += answer.body.length;
    }
    return answer;
  });

  const start = Effect.gen(function* () {
    const path = yield* Effect.try({
      try: () => findBrowser(manners.browser ?? undefined),
      catch: (error) => new InputError({ message: (error as Error).message }),
    });
    return path ? yield* openBrowser(path, manners, load) : undefined;
  });
  const browser = yield* Effect.cached(Scope.provide(start, yield* Effect.scope));

  return Effect.fnUntraced(function* (fetched) {
    const { url } = fetched;
    const archived = archive
      .history(url)
      .find((entry) => entry.type === "conversion" && (!entry.failure || entry.round >= round));
    if (archived) return yield* archive.read(archived);
    const render = yield* browser;
    const answer = render ? yield* render(fetched) : withoutPage(noBrowser);
    yield* visitor.keep({ type: "conversion", url, round, ...answer });
    return answer;
  });
});

/** Undefined for a request that is not the crawl's to make. */
type Load = (url: string, isScript: boolean) => Effect.Effect<Answer | undefined, Problem>;

const flags = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  // For what is never routed, such as a preconnect or WebRTC.
  "--host-resolver-rules=MAP * ~NOTFOUND",
  "--no-proxy-server",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
];
const mostRequests = 40;
const pollMilliseconds = 100;
/** How many polls without a request end the wait, for a page with text and for one without. */
const [quietWithText, quietWithout] = [4, 25];
const html = { "content-type": "text/html; charset=utf-8" };

function fulfil(route: Route, { status, headers, body }: Answer): Promise<void> {
  const allowed = { "access-control-allow-origin": "*" };
  return route.fulfill({ status, contentType: headers["content-type"], headers: allowed, body: Buffer.from(body) });
}

/**
 * Chromium with no network of its own. It is handed the archived page, and its requests for the site's own scripts
 * and data are answered by the crawler; all others are refused.
 */
const openBrowser = Effect.fnUntraced(function* (
  executablePath: string,
  manners: CrawlManners,
  load: Load,
): Effect.fn.Return<(fetched: FetchResult) => Effect.Effect<Answer, Problem>, Problem, Scope.Scope> {
  const { chromium } = yield* attempt(() => import("playwright-core"));
  // Chromium does not start as root with its sandbox on. Signals are the parent's to handle.
  const options = { executablePath, args: flags, chromiumSandbox: process.getuid?.() !== 0, handleSIGINT: false };
  const unusable = (error: Problem): Problem =>
    stopCrawl(
      `The browser ${executablePath} does not work: ${error.message.split("\n")[0]}.`,
      "Name another in crawl.browser, or set crawl.render to false.",
    );
  const browser = yield* Effect.acquireRelease(
    Effect.mapError(
      attempt(() => chromium.launch(options)),
      unusable,
    ),
    (started) => Effect.ignore(attempt(() => started.close())),
  );

  return Effect.fnUntraced(function* (fetched) {
    const context = yield* Effect.acquireRelease(
      Effect.mapError(
        attempt(() => browser.newContext({ serviceWorkers: "block", acceptDownloads: false })),
        unusable,
      ),
      (opened) => Effect.ignore(attempt(() => opened.close())),
    );
    const stopped = yield* Deferred.make<never, Problem>();
    const run = yield* FiberSet.makeRuntime();
    let [requests, pending, quiet, isOpened, lostOne] = [0, 0, 0, false, false];

    const answerFor = Effect.fnUntraced(function* (route: Route) {
      const [request, type] = [route.request(), route.request().resourceType()];
      if (type === "document" && !isOpened) {
        isOpened = true;
        return fetched;
      }
      if (
        !["script", "xhr", "fetch"].includes(type) ||
        request.method() !== "GET" ||
        requests + pending >= mostRequests
      )
        return;
      pending++;
      const answer = yield* load(request.url(), type === "script");
      [pending, quiet] = [pending - 1, answer ? 0 : quiet];
      if (answer) requests++;
      lostOne ||= answer?.failure !== undefined;
      return answer?.failure ? undefined : answer;
    });
    const serve = Effect.fnUntraced(
      function* (route: Route) {
        const answer = yield* answerFor(route);
        // "aborted" leaves the page in place when a script tries to navigate away.
        yield* Effect.ignore(attempt(() => (answer ? fulfil(route, answer) : route.abort("aborted"))));
      },
      Effect.catch((problem) => Deferred.fail(stopped, problem)),
    );

    const watch = Effect.gen(function* () {
      const page = yield* attempt(async () => {
        await context.route("**/*", (route) => void run(serve(route)));
        await context.routeWebSocket(/./, (socket) => socket.close());
        const opened = await context.newPage();
        await opened.goto(fetched.url, { waitUntil: "commit", timeout: manners.timeout * 1000 });
        return opened;
      });
      for (;;) {
        yield* Effect.sleep(pollMilliseconds);
        quiet = pending > 0 ? 0 : quiet + 1;
        if (quiet < quietWithText) continue;
        const body = Buffer.from(
          yield* Effect.timeout(
            attempt(() => page.content()),
            manners.timeout * 1000,
          ),
        );
        const hasText = hasProse(outlinePage(body, html["content-type"]));
        if (!hasText && quiet < quietWithout) continue;
        return hasText || !lostOne ? { headers: html, body } : withoutPage("its scripts or data could not be fetched");
      }
    }).pipe(Effect.orElseSucceed(() => withoutPage("rendering failed")));
    return yield* Effect.raceFirst(watch, Deferred.await(stopped));
  }, Effect.scoped);
});
