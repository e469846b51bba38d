/** Requests to the Hub: its address and token, retries, and refusals put in words. No message holds the token. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError, WorkError } from "../../schemas/errors.ts";
import { locateHome, type Repo, readIfPresent } from "./cache.ts";

const retryDelays = [250, 1000, 3000];
const tokenRemedy = "set HF_TOKEN to a token that may read it (or run `hf auth login`)";

/** A failure that another try may get past. */
export class Interruption extends Error {}

/** The Hub, or HF_HUB_OFFLINE, withholds a repository. */
export class Refusal extends InputError {}

/** An endpoint that gave no answer however often it was asked. Until it answers, each request gets one try. */
let silentEndpoint: string | undefined;

export const findEndpoint = (): string => (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
export const isOffline = (): boolean => /^(1|on|yes|true)$/i.test(process.env.HF_HUB_OFFLINE ?? "");
export const describeRepo = (repo: Repo): string => `the ${repo.type} ${repo.name}`;

export function refuseOffline(what: string): InputError {
  return new Refusal({
    message: `HF_HUB_OFFLINE is set, and the Hub cache lacks ${what}. Run once with a network and without that variable.`,
  });
}

export function refuseGated(repo: Repo): InputError {
  const page = `${findEndpoint()}/${repo.type === "dataset" ? "datasets/" : ""}${repo.name}`;
  return new Refusal({
    message: `The ${repo.type} ${repo.name} is gated. Accept its terms at ${page}, then ${tokenRemedy}.`,
  });
}

async function readToken(): Promise<string | undefined> {
  const token =
    process.env.HF_TOKEN?.trim() || (await readIfPresent(process.env.HF_TOKEN_PATH || join(locateHome(), "token")));
  // fetch would quote a malformed header in its error.
  if (token && !/^[!-~]+$/.test(token)) {
    throw new InputError({ message: "The Hub token has spaces or odd characters in it. Set HF_TOKEN again." });
  }
  return token;
}

/** One request. fetch itself drops the token when a redirect leads to another origin. */
export async function request(repo: Repo, url: string, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  const token = await readToken();
  if (token && url.startsWith(`${findEndpoint()}/`)) headers.set("authorization", `Bearer ${token}`);
  const response = await fetch(url, { ...init, headers });
  silentEndpoint = undefined;
  if (response.ok) return response;

  await response.body?.cancel();
  const { status } = response;
  if (status >= 500 || status === 429 || status === 408) throw new Interruption(`HTTP ${status}`);
  const code = response.headers.get("x-error-code");
  if (code === "GatedRepo") throw refuseGated(repo);
  if (code === "RevisionNotFound") {
    throw new InputError({
      message: `The ${repo.type} ${repo.name} has no such revision. Check the branch, tag or commit, also in pipeline.lock.`,
    });
  }
  throw new Refusal({
    message:
      `${findEndpoint()} refused ${describeRepo(repo)} (HTTP ${status}): it does not exist, or it is private. ` +
      `Check the name; if it is private, ${tokenRemedy}.`,
  });
}

/** Repeats work that the network cut short. A try that `measureProgress` shows to have advanced costs nothing. */
export async function persist<A>(
  what: string,
  signal: AbortSignal,
  work: () => Promise<A>,
  measureProgress = (): number => 0,
): Promise<A> {
  let furthest = measureProgress();
  for (let failures = 0; ; failures++) {
    try {
      return await work();
    } catch (error) {
      // fetch reports network faults as a TypeError with a cause.
      const cause = error instanceof TypeError ? error.cause : error instanceof Interruption ? error : undefined;
      if (!(cause instanceof Error)) throw error;
      if (measureProgress() > furthest) [furthest, failures] = [measureProgress(), 0];
      if (failures === retryDelays.length || silentEndpoint === findEndpoint()) {
        if (error instanceof TypeError) silentEndpoint = findEndpoint();
        throw new WorkError({
          message:
            `Could not get ${what} from ${findEndpoint()}: ${cause.message || "no connection"}. ` +
            "Check the network and HF_ENDPOINT, then run again; downloads resume.",
        });
      }
      await sleep(retryDelays[failures], undefined, { signal });
    }
  }
}
