/** How the crawl's stages come to a site: the input that names its round, and the session that a stage opens on it. */

import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Scope from "effect/Scope";
import {
  type CrawlState,
  lookUpTombstones,
  readSketches,
  readState,
  readTombstones,
  siteFolderOf,
  writeState,
} from "../../../artifacts/archive/ledger.ts";
import { openSiteArchive } from "../../../artifacts/archive/site-archive.ts";
import { hashValue } from "../../../artifacts/hashes.ts";
import type { Source } from "../../../engine/graph/pipeline.ts";
import { files } from "../../../engine/graph/ports.ts";
import { PageArchive } from "../../../engine/graph/services.ts";
import type { Resources } from "../../../engine/graph/stage.ts";
import { type CrawlManners, isBundled, type LegalBasis, type SiteCrawl } from "../../../schemas/crawl.ts";
import { attempt, InputError, type Problem } from "../../../schemas/errors.ts";
import { openClient, type Send } from "./client.ts";
import { lookUpForgottenCopies } from "./copies.ts";
import { type FetcherParts, type Get, openFetcher } from "./fetcher.ts";
import { openRights } from "./rights.ts";
import { openRobots, type Robots } from "./robots.ts";
import { compileSite, listEntrances } from "./urls.ts";
import { openVisitor } from "./visitor.ts";

export interface Access {
  readonly round: number;
  readonly manners: CrawlManners;
  readonly mirror?: string;
  /** Set where no request is allowed: the message with which one fails. */
  readonly refusal?: string;
}

export const accessPort = files<"site", Access>("site");

function describeTerms(origin: string, contact: string | null): string {
  return [
    `About to crawl ${origin}. Each site's terms of use and copyright apply to what you fetch and to the datasets`,
    "that you make of it. Il Post is reported to require written permission for scraping.",
    ...(contact ? [] : ["Set crawl.contact, so that the site can reach you."]),
  ].join("\n");
}

/**
 * A site as an input of the crawl's stages. Its hash is the round and the forgotten URLs, which change the result;
 * manners and the mirror ride along outside every key.
 */
export function accessSite(
  site: SiteCrawl,
  { manners, refusal }: Pick<Access, "manners" | "refusal">,
  refresh: boolean,
): Source<typeof accessPort> {
  // The crawl itself advances the archive's state, and the hash must be the same after it as before.
  const rounds = new Map<string, number>();
  let told = isBundled(site);
  return {
    port: accessPort,
    resolve: Effect.fnUntraced(function* ({ store }) {
      const archive = store.path("archive");
      const state = yield* readState(siteFolderOf(archive, site.origin));
      const { round: last = 1, finished = true } = state ?? {};
      const round = rounds.get(archive) ?? (refresh && finished ? last + 1 : last);
      rounds.set(archive, round);
      const forgotten = Object.keys(yield* readTombstones(archive)).filter(compileSite(site).owns);
      return {
        hash: hashValue({ round, forgotten: forgotten.sort() }),
        fetch: Effect.fnUntraced(function* () {
          if (!state && refusal) return yield* new InputError({ message: refusal });
          if (!state && !told) yield* Console.error(describeTerms(site.origin, manners.contact));
          told = true;
          return { place: { round, manners, mirror: site.mirror, refusal }, bytes: 0 };
        }),
      };
    }),
  };
}

/** Left alone, V8 lets a long crawl's garbage take about 200 MB. */
export const crawlResources: Resources = {
  network: true,
  nodeFlags: ["--max-semi-space-size=4", "--initial-old-space-size=0", "--heap-growing-percent=20"],
};

/** One stage's hold on a site: its archive, locked so that two runs never double the rate, and the way to its pages. */
export interface Session extends FetcherParts {
  readonly get: Get;
  readonly robots: Robots;
  readonly state: CrawlState;
  /** The links that a forgotten page held. */
  linksOfForgotten(url: string): readonly string[] | undefined;
  /** Stops the crawl if the site's last failures were an outage or a block, and else records the change. */
  finish(change: Partial<CrawlState>): Effect.Effect<void, Problem>;
}

const startMirror = Effect.fnUntraced(function* (mirror: string | undefined) {
  if (!mirror?.startsWith("sample:")) return mirror;
  const { serveSampleSite } = yield* attempt(() => import("../../../examples/sample/sites/server.ts"));
  return (yield* serveSampleSite(mirror.slice("sample:".length))).address;
});

export const openSession = Effect.fnUntraced(function* (
  { site: definition, legalBasis }: { readonly site: SiteCrawl; readonly legalBasis?: LegalBasis | null },
  { round, manners, mirror, refusal }: Access,
  progress: (share: number, detail: string) => void,
  staysOffline: (state: CrawlState) => boolean = () => false,
): Effect.fn.Return<Session, Problem, PageArchive | Scope.Scope> {
  const root = (yield* PageArchive).folder;
  const folder = siteFolderOf(root, definition.origin);
  const archive = yield* openSiteArchive(folder, () => progress(0, "waiting its turn at this site"));
  const stored = yield* readState(folder);
  const state = stored && stored.round >= round ? stored : { round, finished: false, explored: [] };
  if (state !== stored) yield* writeState(folder, state);

  const site = compileSite(definition);
  // A bundled site starts only if a request is really made.
  const address = yield* Effect.cached(Scope.provide(startMirror(mirror), yield* Effect.scope));
  const send: Send = refusal
    ? () => Effect.fail(new InputError({ message: refusal }))
    : yield* openClient(manners, address, isBundled({ ...definition, mirror }), listEntrances(definition));
  const robots = openRobots(site, archive, send, round);
  const visitor = openVisitor(site, archive, robots, send);
  const linksOfForgotten = lookUpTombstones(yield* readTombstones(root));
  const isForgotten = (url: string | undefined): boolean => linksOfForgotten(url) !== undefined;
  const isForgottenCopy = lookUpForgottenCopies(isForgotten, yield* readSketches(root));
  const rights = legalBasis ? undefined : openRights(site, archive, send, round);
  const parts = { site, archive, visitor, round, rights, isForgotten, isForgottenCopy, isOffline: staysOffline(state) };
  return {
    ...parts,
    get: openFetcher(parts),
    robots,
    state,
    linksOfForgotten,
    // Another run may have begun a later round, whose state is not this one's to change.
    finish: (change) =>
      Effect.andThen(visitor.settle, state.round === round ? writeState(folder, { ...state, ...change }) : Effect.void),
  };
});
