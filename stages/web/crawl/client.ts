/** The only way to the network: one request at a time, paced, bounded in time and size, and following no redirect. */
import * as Effect from "effect/Effect";
import * as HttpClient from "effect/http/HttpClient";
import * as Semaphore from "effect/Semaphore";
import * as Stream from "effect/Stream";
import type { Fields } from "../../../artifacts/archive/warc.ts";
import { createHttpClient, describeFailure, isProxyFault } from "../../../artifacts/network/client.ts";
import { findProxy, hideProxyPasswords } from "../../../artifacts/network/proxies.ts";
import { readRetryAfter } from "../../../artifacts/network/waits.ts";
import type { CrawlManners } from "../../../schemas/crawl.ts";
import { type Problem, WorkError } from "../../../schemas/errors.ts";
import { acceptedCodings, decodeContent } from "./content-coding.ts";
import { hasProse, outlinePage } from "./outline.ts";

/** The name to which robots.txt can address rules. */
export const productToken = "Sunto";

export interface Reply {
  /** Undefined if no whole answer came. */
  readonly status?: number;
  readonly headers: Fields;
  readonly body: Uint8Array;
  /** With "too large", the body is what came before the limit. */
  readonly failure?: "timed out" | "connection failed" | "damaged body" | "too large";
  /** Why the proxy did not pass the request on. That says nothing of the page, so it is never archived. */
  readonly proxyFault?: string;
}

export interface Asking {
  readonly headers?: Fields;
  readonly maxBytes?: number;
  /** From robots.txt, in seconds. */
  readonly crawlDelay?: number;
}

/** Fails only when the whole crawl must stop. */
export type Send = (url: string, asking?: Asking) => Effect.Effect<Reply, Problem>;

const longestWaitSeconds = 600;
const proxyRemedy = "Check the proxy, or list the site in NO_PROXY, and run again.";
const challengeMarks = /_cf_chl_opt|cf-browser-verification|captcha-delivery\.com|px-captcha|_Incapsula_Resource/;
const challengeTitle =
  /^\s*(just a moment|attention required|checking your browser|are you a (ro)?bot|ci siamo quasi)/i;

/** Worth another try. */
export const isTrouble = ({ status }: Reply): boolean => !status || status === 408 || status === 429 || status >= 500;
export const isRedirect = (status = 0): boolean => [301, 302, 303, 307, 308].includes(status);
export const isSuccess = (status = 0): boolean => status >= 200 && status < 300;
const isAnswer = ({ status }: Reply): boolean => status !== undefined && status < 400;

export function stopCrawl(cause: string, remedy: string): WorkError {
  return new WorkError({ message: `${cause} The crawl has stopped, and keeps what it fetched. ${remedy}` });
}

const toLatin1 = (bytes: Uint8Array): string => Buffer.from(bytes).toString("latin1");

/** An article may quote such words, and its page may load such scripts, but it has text besides. */
function isChallenge({ status, headers, body }: Reply): boolean {
  if (headers["cf-mitigated"] === "challenge" || headers["x-amzn-waf-action"]) return true;
  if (!/html/i.test(headers["content-type"] ?? "")) return false;
  const start = toLatin1(body.subarray(0, 2 ** 16));
  if (!challengeMarks.test(start) && !challengeTitle.test(/<title[^>]*>([^<]*)/i.exec(start)?.[1] ?? "")) return false;
  return isSuccess(status) ? !hasProse(outlinePage(body)) : status !== 404 && !isRedirect(status);
}

/**
 * With a `mirror`, requests go there, and name their logical host in a header. With `isDirect`, they pass no proxy.
 * `entrances` are paths or URLs of which a site that is there should have one.
 */
export const openClient = Effect.fnUntraced(function* (
  manners: CrawlManners,
  mirror: Effect.Effect<string | undefined, Problem>,
  isDirect: boolean,
  entrances: readonly string[],
): Effect.fn.Return<Send> {
  const client = HttpClient.withScope(createHttpClient({ keepAlive: true, isDirect }));
  const userAgent = `${productToken}/1 (research crawler for summarization datasets${manners.contact ? `; ${manners.contact}` : ""})`;
  const own = { "user-agent": userAgent, accept: "*/*", "accept-encoding": acceptedCodings };
  const turn = yield* Semaphore.make(1);
  // Another process may have had its last answer just now.
  let [lastAnswer, askedPause] = [performance.now(), 0];

  const exchange = Effect.fnUntraced(
    function* (url: string, address: string | undefined, { headers, maxBytes = manners.maxBytes }: Asking) {
      const { host, origin } = new URL(url);
      const target = address ? address.replace(/\/$/, "") + url.slice(origin.length) : url;
      const forwarded = address ? { "x-forwarded-host": host } : {};
      const response = yield* client.get(target, { headers: { ...own, ...forwarded, ...headers } });
      const chunks: Uint8Array[] = [];
      let size = 0;
      yield* Stream.runForEachWhile(response.stream, (chunk) =>
        Effect.sync(() => {
          chunks.push(chunk);
          size += chunk.length;
          return size <= maxBytes;
        }),
      ).pipe(Effect.catchReason("HttpClientError", "EmptyBodyError", () => Effect.void));
      const coding = response.headers["content-encoding"] ?? "";
      const decoded = yield* Effect.promise(() =>
        decodeContent(Buffer.concat(chunks), coding, maxBytes).catch(() => undefined),
      );
      const body = decoded ?? new Uint8Array();
      const isTooLarge = Math.max(size, body.length) > maxBytes;
      if (!decoded && !isTooLarge && isSuccess(response.status)) {
        return { headers: {}, body, failure: "damaged body" } as Reply;
      }
      const failure = isTooLarge ? "too large" : undefined;
      const shown = response.status < 400 ? body : Buffer.from(hideProxyPasswords(toLatin1(body)), "latin1");
      return { status: response.status, headers: { ...response.headers }, body: shown, failure } as Reply;
    },
    Effect.scoped,
    Effect.timeout(manners.timeout * 1000),
    Effect.catch((error) => {
      const failure = error._tag === "TimeoutError" ? "timed out" : "connection failed";
      const proxyFault = isProxyFault(error) ? describeFailure(error) : undefined;
      return Effect.succeed<Reply>({ headers: {}, body: new Uint8Array(), failure, proxyFault });
    }),
    Effect.provideService(HttpClient.TracerDisabledWhen, () => true),
  );

  const request = Effect.fnUntraced(function* (url: string, asking: Asking) {
    const address = yield* mirror;
    const delay = Math.max(manners.delay, asking.crawlDelay ?? 0);
    for (let tries = 0; ; tries++) {
      const due = lastAnswer + 1000 * Math.max(delay * 2 ** tries, askedPause);
      while (performance.now() < due) yield* Effect.sleep(Math.ceil(due - performance.now()));
      const reply = yield* exchange(url, address, asking);
      [lastAnswer, askedPause] = [performance.now(), isTrouble(reply) ? (readRetryAfter(reply.headers) ?? 0) : 0];

      if (isChallenge(reply)) {
        const remedy = "Sunto does not work around a block: ask the site for access.";
        return yield* stopCrawl(`${url} answered with a challenge page, which is meant to keep robots out.`, remedy);
      }
      if (askedPause > longestWaitSeconds) {
        const cause = `${url} answered ${reply.status} and asks for a pause of ${Math.ceil(askedPause / 60)} minutes.`;
        return yield* stopCrawl(cause, "Run again after that, with a longer crawl.delay.");
      }
      if (reply.proxyFault && tries >= manners.retries)
        return yield* stopCrawl(`${url} cannot be fetched: ${reply.proxyFault}.`, proxyRemedy);
      if (!isTrouble(reply) || tries >= manners.retries) return reply;
    }
  });

  /** The origins that have given an answer other than an error. */
  const reached = new Set<string>();

  // Outside a tunnel, a proxy that bars a site with a 404 looks just like a site that lacks the page.
  return Effect.fnUntraced(function* (url: string, asking: Asking = {}) {
    const [reply, { origin }] = [yield* request(url, asking), new URL(url)];
    if (isAnswer(reply)) reached.add(origin);
    if (reached.has(origin) || isTrouble(reply) || isDirect) return reply;
    const target = new URL((yield* mirror) ?? url);
    const proxy = target.protocol === "http:" && findProxy(target);
    if (!proxy) return reply;
    // Without a robots.txt, any of the others may be fetched.
    for (const other of new Set(["/robots.txt", ...entrances].map((place) => new URL(place, origin).href))) {
      if (other === url || !other.startsWith(`${origin}/`)) continue;
      if (!isAnswer(yield* request(other, { crawlDelay: asking.crawlDelay }))) continue;
      reached.add(origin);
      return reply;
    }
    const cause = `${url} cannot be fetched: ${proxy.name}, or the server behind it, answered HTTP ${reply.status}, and gave no home page or sitemap either.`;
    return yield* stopCrawl(cause, proxyRemedy);
  }, turn.withPermit);
});
