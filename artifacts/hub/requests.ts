/** Requests to the Hub: its address and token, retries, and refusals put in words. No message holds the token. */
import { join } from "node:path";
import * as Console from "effect/Console";
import * as Context from "effect/Context";
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import * as HttpClient from "effect/http/HttpClient";
import type { HttpClientError } from "effect/http/HttpClientError";
import type { HttpClientResponse } from "effect/http/HttpClientResponse";
import * as Layer from "effect/Layer";
import * as Ref from "effect/Ref";
import * as Schedule from "effect/Schedule";
import type * as Scope from "effect/Scope";
import { attempt, HubRefusedError, HubUnreachableError, InputError, type Problem } from "../../schemas/errors.ts";
import { createHttpClient, describeFailure, isProxyFault } from "../network/client.ts";
import { readRateLimit, readRetryAfter } from "../network/waits.ts";
import { locateHome, type Repo, readIfPresent } from "./cache.ts";

/** An answer that another try may better, such as a 503 or a wrong checksum. */
export class BadAnswerError extends Data.TaggedError("BadAnswerError")<{ readonly message: string }> {}

/** The failures that are tried again. With an HttpClientError, the connection failed or broke. */
export type Transient = BadAnswerError | HttpClientError;

export interface Hub {
  /** One request about a repository. Its response is a success, and lasts as long as the scope. */
  get(
    repo: Repo,
    url: string,
    headers?: Readonly<Record<string, string>>,
  ): Effect.Effect<HttpClientResponse, Problem | Transient, Scope.Scope>;
  /** Tries the work of getting `what` until the back-off runs out. That starts anew whenever `measureProgress` grows. */
  retry<A>(
    what: string,
    work: Effect.Effect<A, Problem | Transient, Scope.Scope>,
    measureProgress?: () => number,
  ): Effect.Effect<A, Problem>;
}

type Backoff = Schedule.Schedule<unknown>;

/** Three more tries, in about four seconds. */
const usualBackoff: Backoff = Schedule.max([Schedule.exponential("250 millis", 3.5), Schedule.recurs(3)]);
const tokenRemedy = "set HF_TOKEN to a token that may read it (or run `hf auth login`)";

/** The Hub counts requests in windows of five minutes. One request waits for three of them at most. */
const rateLimitPatience = 15 * 60;

export const longestSilence = "2 minutes";
export const unlessSilent = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E | BadAnswerError, R> =>
  Effect.timeoutOrElse(work, {
    duration: longestSilence,
    orElse: () => Effect.fail(new BadAnswerError({ message: `no answer in ${longestSilence}` })),
  });

export const findEndpoint = (): string => (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
/** For messages, without a mirror's user and password. */
export const nameEndpoint = (): string => findEndpoint().replace(/\/\/[^/]*@/, "//");
export const describeRepo = (repo: Repo): string => `the ${repo.type} ${repo.name}`;
export const pageOf = (repo: Repo, endpoint = findEndpoint()): string =>
  `${endpoint}/${repo.type === "dataset" ? "datasets/" : ""}${repo.name}`;

const makeHub = Effect.fnUntraced(function* (backoff: Backoff): Effect.fn.Return<Hub, never, HttpClient.HttpClient> {
  const client = HttpClient.followRedirects(HttpClient.withScope(yield* HttpClient.HttpClient));
  // An endpoint that gave no answer however often it was asked. Until it answers, each request gets one try.
  const silent = yield* Ref.make<string | undefined>(undefined);

  const get: Hub["get"] = Effect.fnUntraced(
    function* (repo, url, headers = {}) {
      const token = yield* readToken;
      // `followRedirects` drops the token when a redirect leads to another origin.
      const credentials = token && url.startsWith(`${findEndpoint()}/`) ? { authorization: `Bearer ${token}` } : {};
      for (let [tries, waited] = [0, 0]; ; tries++) {
        const sent = { "user-agent": "sunto", ...headers, ...credentials };
        const response = yield* unlessSilent(client.get(url, { headers: sent }));
        yield* Ref.set(silent, undefined);
        if (response.status !== 429) return response.status < 300 ? response : yield* explainStatus(repo, response);
        waited += yield* waitOutRateLimit(response, { tries, waited, hasToken: Boolean(token) });
      }
    },
    Effect.provideService(HttpClient.TracerDisabledWhen, () => true),
  );

  const isWorthRetrying = (error: Problem | Transient): Effect.Effect<boolean> =>
    Effect.map(Ref.get(silent), (endpoint) => isTransient(error) && endpoint !== findEndpoint());

  const retry: Hub["retry"] = (what, work, measureProgress = () => 0) =>
    Effect.scoped(work).pipe(
      Effect.retry({ schedule: restartOnProgress(backoff, measureProgress), while: isWorthRetrying }),
      Effect.catchTags({
        BadAnswerError: ({ message }) => giveUp(what, message),
        HttpClientError: (error) =>
          Effect.andThen(Ref.set(silent, findEndpoint()), giveUp(what, describeFailure(error), isProxyFault(error))),
      }),
    );

  return { get, retry };
});

/** The Hub over the network, unless a layer gives another. */
export const Hub = Context.Reference<Hub>("sunto/Hub", {
  defaultValue: () =>
    Effect.runSync(
      Effect.provideService(makeHub(usualBackoff), HttpClient.HttpClient, createHttpClient({ keepAlive: true })),
    ),
});

/** The Hub over any HTTP client, with any back-off. */
export const hubLayer = (backoff: Backoff): Layer.Layer<never, never, HttpClient.HttpClient> =>
  Layer.effect(Hub, makeHub(backoff));

const isTransient = ({ _tag }: Problem | Transient): boolean => _tag === "BadAnswerError" || _tag === "HttpClientError";

/** A large download over a poor line may break any number of times, as long as each try adds to it. */
function restartOnProgress(backoff: Backoff, measureProgress: () => number): Backoff {
  return Schedule.fromStep(
    Effect.gen(function* () {
      let step = yield* Schedule.toStep(backoff);
      let furthest = 0;
      return Effect.fnUntraced(function* (now: number, error: unknown) {
        if (measureProgress() > furthest) {
          furthest = measureProgress();
          step = yield* Schedule.toStep(backoff);
        }
        return yield* step(now, error);
      });
    }),
  );
}

const readToken = Effect.gen(function* () {
  const file = process.env.HF_TOKEN_PATH || join(locateHome(), "token");
  const token = process.env.HF_TOKEN?.trim() || (yield* attempt(() => readIfPresent(file)));
  // Node would quote a malformed header in its error.
  if (token && !/^[!-~]+$/.test(token)) {
    return yield* new InputError({ message: "The Hub token has spaces or odd characters in it. Set HF_TOKEN again." });
  }
  return token;
});

/** Gives the seconds that it waited. */
const waitOutRateLimit = Effect.fnUntraced(function* (
  { headers }: HttpClientResponse,
  { tries, waited, hasToken }: { readonly tries: number; readonly waited: number; readonly hasToken: boolean },
) {
  const asked = Math.max(readRateLimit(headers) ?? 0, readRetryAfter(headers) ?? 0);
  // The Hub rounds the time down. A server that names none, or keeps naming too short a one, is asked ever less often.
  const seconds = Math.max(Math.ceil(asked) + 1, Math.min(2 ** tries, 60));
  const cause = `${nameEndpoint()} has had too many requests from you (HTTP 429)`;
  const remedy = hasToken
    ? "The limit is that of the account behind HF_TOKEN."
    : "Set HF_TOKEN for a limit of your own: without it, all who share your IP address share one.";
  if (waited + seconds > rateLimitPatience) {
    const state =
      asked > rateLimitPatience
        ? `asks for a pause of ${Math.ceil(asked / 60)} minutes`
        : `still refuses after ${Math.round(waited / 60)} minutes`;
    return yield* new HubUnreachableError({
      message: `${cause}, and ${state}. ${remedy} Run again later; downloads resume.`,
      isBarred: true,
    });
  }
  yield* Console.error(`${cause}: waiting ${seconds} s.${tries === 0 ? ` ${remedy}` : ""}`);
  yield* Effect.sleep(seconds * 1000);
  return seconds;
});

function explainStatus(repo: Repo, { status, headers }: HttpClientResponse): Problem | BadAnswerError {
  if (status >= 500 || status === 408) return new BadAnswerError({ message: `HTTP ${status}` });
  if (status < 400) return new BadAnswerError({ message: "its redirects lead nowhere" });
  if (headers["x-error-code"] === "GatedRepo") return refuseGated(repo);
  if (headers["x-error-code"] === "RevisionNotFound") {
    return new InputError({
      message: `The ${repo.type} ${repo.name} has no such revision. Check the branch, tag or commit, also in pipeline.lock.`,
    });
  }
  return new HubRefusedError({
    message:
      `${nameEndpoint()} refused ${describeRepo(repo)} (HTTP ${status}): it does not exist, or it is private. ` +
      `Check the name; if it is private, ${tokenRemedy}.`,
  });
}

export function refuseGated(repo: Repo): HubRefusedError {
  return new HubRefusedError({
    message: `The ${repo.type} ${repo.name} is gated. Accept its terms at ${pageOf(repo, nameEndpoint())}, then ${tokenRemedy}.`,
  });
}

function giveUp(what: string, cause: string, isBarred = false): Effect.Effect<never, HubUnreachableError> {
  const remedy = "Check the network, HTTPS_PROXY and HF_ENDPOINT, then run again; downloads resume.";
  return Effect.fail(
    new HubUnreachableError({ message: `Could not get ${what} from ${nameEndpoint()}: ${cause}. ${remedy}`, isBarred }),
  );
}
