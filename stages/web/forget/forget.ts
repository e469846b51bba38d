/**
 * Forgets articles: no file in the store keeps their text. Tombstones are written first, so that a kill never lets one
 * back into a dataset. What tells their words goes last, so that forgetting again after a kill finds every copy.
 */
import { rm } from "node:fs/promises";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { looseKey, readTombstones } from "../../../artifacts/archive/ledger.ts";
import { holdLock, isHeld } from "../../../artifacts/locks.ts";
import type { Store } from "../../../artifacts/store.ts";
import { collectorLock, listJournals } from "../../../engine/cache/journal.ts";
import { keyName } from "../../../engine/cache/keys.ts";
import { listOwn } from "../../../engine/cache/layout.ts";
import { refuseLiveJobs } from "../../../engine/executors/slurm/pools.ts";
import { listStrings } from "../../../formats/cells.ts";
import { addForgottenTexts, isAddress } from "../../../formats/forgotten.ts";
import type { Row } from "../../../schemas/columns.ts";
import { attempt, type Problem, WorkError } from "../../../schemas/errors.ts";
import { Quotable } from "../../../text/quotation.ts";
import { type Aliases, inheritAliases } from "./aliases.ts";
import { clearUnfinished, redactMemos, redactRecords, visitAnswers } from "./leftovers.ts";
import { type ExposedModel, listExposedModels } from "./models.ts";
import { buryArticles, findLinkers, findNamesakes, removePages } from "./pages.ts";
import { readResults, redactResults, visitRows } from "./results.ts";
import { Traces } from "./traces.ts";

export interface Forgetting {
  readonly articles: readonly { readonly url: string; readonly records: number; readonly models: ExposedModel[] }[];
  /** How many stored outputs held them. */
  readonly outputs: number;
  /** Other pages that have most of the same text as their own. */
  readonly copies: readonly string[];
  /** Whether a dataset from the user's files held one. */
  readonly isInUsersFile: boolean;
}

/** A run that began before the tombstones may still write the text. */
const awaitRuns = Effect.fnUntraced(function* (store: Store, onWait: (what: string) => void) {
  for (const { run } of (yield* listJournals(store)).filter(({ isLive }) => isLive)) {
    onWait(`the run ${run}, which may still write the text`);
    while (yield* isHeld(store.path("live", run))) yield* Effect.sleep("200 millis");
  }
});

export const forgetArticles = Effect.fnUntraced(function* (
  store: Store,
  links: readonly string[],
  onWait: (what: string) => void,
): Effect.fn.Return<Forgetting, Problem, Scope.Scope> {
  const archive = store.path("archive");
  // A live run's jobs end with it.
  if (!(yield* listJournals(store)).some(({ isLive }) => isLive)) yield* refuseLiveJobs(yield* listOwn(store, "jobs"));
  const articles = yield* buryArticles(archive, links);
  const namesakes = yield* findNamesakes(archive);
  yield* awaitRuns(store, onWait);
  yield* Effect.mapError(
    refuseLiveJobs(yield* listOwn(store, "jobs")),
    ({ message }) =>
      new WorkError({
        message: `${message} Until then, new work leaves the articles out, but stored results hold them.`,
      }),
  );
  yield* holdLock(collectorLock(store));

  // What was forgotten before is looked for too: an earlier release, or a kill, may have left some.
  const earlier = Object.keys(yield* readTombstones(archive)).map((name) => [name, name] as const);
  const traces = new Traces(
    new Map([...earlier, ...articles.flatMap(({ url, names }) => names.map((name) => [name, url] as const))]),
    namesakes,
  );
  for (const { url, texts } of articles) traces.learn(url, texts);
  const linkers = yield* findLinkers(archive, articles);
  // A page's rows may go by its canonical address.
  const owned = new Map<string, Quotable>();
  for (const { url, sameAs = url } of linkers) {
    const own = owned.get(looseKey(sameAs)) ?? owned.get(looseKey(url)) ?? new Quotable();
    owned.set(looseKey(url), own).set(looseKey(sameAs), own);
  }
  const learnFrom = (row: Row, aliases?: Aliases): void => {
    const { reason: _reason, detail: _detail, ...texts } = row;
    const url = traces.findArticle(row, aliases);
    if (url) traces.learn(url, texts);
    else
      for (const name of [row.id, row.url].filter(isAddress))
        for (const text of listStrings(texts)) owned.get(looseKey(name))?.add(text);
  };
  const results = yield* readResults(store);
  const stated = new Map<string, Map<string, string>>();
  const state = (file: string, { id }: Row, url?: string): void => {
    if (url && typeof id === "string" && !isAddress(id)) stated.set(file, (stated.get(file) ?? new Map()).set(id, url));
  };
  yield* visitRows(store, results, (row, file) => {
    learnFrom(row);
    state(file, row, traces.findArticle(row));
  });
  if (stated.size > 0) {
    traces.aliases = yield* inheritAliases(store, results, stated);
    yield* visitRows(store, results, (row, file) => learnFrom(row, traces.aliases.get(file)));
  }
  yield* visitAnswers(store, (answer) => learnFrom(Object(answer)));

  const [copies, sources] = [new Set<string>(), new Set<string>()];
  let hasUnnamedCopies = false;
  yield* visitRows(store, results, (row, file) => {
    if (typeof row.source !== "string") return;
    const isNamed = traces.findArticle(row, traces.aliases.get(file)) !== undefined;
    const url = isNamed ? undefined : traces.findCopied(row);
    // Many articles may share a summary, so that alone keeps no row out of later datasets.
    if ((isNamed || url) && traces.words.isQuotedIn(row.source)) sources.add(row.source);
    if (!isNamed && isAddress(row.id) && traces.words.isCopiedIn(row.source)) copies.add(row.id);
    state(file, row, url);
    hasUnnamedCopies ||= url !== undefined;
  });
  if (hasUnnamedCopies) {
    traces.aliases = yield* inheritAliases(store, results, stated);
    // A copy may hold other articles too, so only what was made from it is learnt, such as its translation.
    yield* visitRows(store, results, (row, file) => {
      if (!traces.findCopied(row)) learnFrom(row, traces.aliases.get(file));
    });
  }

  yield* addForgottenTexts(archive, sources);
  yield* redactRecords(store, traces);
  yield* clearUnfinished(store, traces);
  yield* redactMemos(store, traces);
  const scratch = store.path("work", keyName({ work: "0".repeat(32), code: "0".repeat(32) }));
  const redacted = yield* redactResults(store, results, traces, scratch);
  yield* attempt(() => rm(scratch, { recursive: true, force: true }));
  yield* clearUnfinished(store, traces);
  const redact = (url: string, markup: string): string => traces.words.removeFrom(markup, owned.get(looseKey(url)));
  const records = yield* removePages(archive, articles, { linkers, namesakes, redact }, () =>
    onWait("a crawl that is writing to the archive"),
  );

  const changed = redacted.filter(({ result }, at) => result.redacted !== results[at].result.redacted);
  return {
    articles: yield* Effect.forEach(articles, ({ url }, at) =>
      Effect.map(listExposedModels(store, redacted, url), (models) => ({ url, records: records[at], models })),
    ),
    outputs: changed.filter(({ result }) => result.ingredients.shard === undefined).length,
    copies: [...copies],
    isInUsersFile: changed.some(
      ({ result }) => result.ingredients.stage === "ingest" && "data" in result.ingredients.inputs,
    ),
  };
}, Effect.scoped);
