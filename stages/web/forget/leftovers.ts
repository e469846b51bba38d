/** Takes forgotten articles out of what a store holds beside its outputs: memos, reports, records and unfinished work. */
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import { listFiles, listFolder, readSealed, writeJson, writeSealed } from "../../../artifacts/files.ts";
import { isHeld } from "../../../artifacts/locks.ts";
import type { Store } from "../../../artifacts/store.ts";
import { listOwn, reportFiles } from "../../../engine/cache/layout.ts";
import { isBatch, keyOfItem } from "../../../engine/cache/memo.ts";
import { listRuns, readRun, saveRun } from "../../../engine/cache/records.ts";
import type { Row } from "../../../schemas/columns.ts";
import { attempt, type Problem } from "../../../schemas/errors.ts";
import { detectLanguage } from "../../../text/language.ts";
import { splitText } from "../../../text/passages.ts";
import type { Traces } from "./traces.ts";

const remove = (path: string): Effect.Effect<void, Problem> =>
  attempt(() => rm(path, { recursive: true, force: true }));

/** The files below a folder that hold the text, or that cannot be read and so might. */
const findHolders = (folder: string, traces: Traces, isWanted = (_name: string): boolean => true) =>
  attempt(async () => {
    const holders: string[] = [];
    for (const path of (await listFiles(folder)).filter(isWanted).map((name) => join(folder, name)))
      if (await traces.isInFile(path).catch(() => true)) holders.push(path);
    return holders;
  });

/** Shows each answer of each memo. */
export const visitAnswers = Effect.fnUntraced(function* (store: Store, visit: (answer: unknown) => void) {
  for (const memo of yield* listOwn(store, "memo")) {
    for (const name of (yield* listFolder(memo)).filter(isBatch))
      Object.values((yield* readSealed<object>(join(memo, name))) ?? {}).forEach(visit);
  }
});

/** A translation shares no word with its article, and is known by the sentence that it answers. A served model's reply says which text it is `about`. */
export const redactMemos = Effect.fnUntraced(function* (store: Store, traces: Traces): Effect.fn.Return<void, Problem> {
  const passages = [...traces.words.texts].flatMap((text) => [
    text,
    ...splitText(text, detectLanguage(text)).lines.flat(),
  ]);
  const asked = new Set(passages.map(keyOfItem));
  const isOwn = (answer: unknown, key: string): boolean =>
    asked.has(key) ||
    asked.has(Object(answer).about) ||
    traces.findArticle(Object(answer) as Row) !== undefined ||
    traces.isQuotedIn(answer);

  for (const memo of yield* listOwn(store, "memo")) {
    for (const name of (yield* listFolder(memo)).filter(isBatch)) {
      const path = join(memo, name);
      const answers = yield* readSealed<Record<string, unknown>>(path);
      const kept = Record.filter(answers ?? {}, (answer, key) => !isOwn(answer, key));
      if (answers && Record.size(kept) === Record.size(answers)) continue;
      yield* writeSealed(path, kept);
      yield* writeJson(path.replace(/json$/, "keys.json"), Object.keys(kept));
    }
    yield* Effect.forEach(yield* findHolders(memo, traces, (name) => name.endsWith(".tmp")), remove);
  }
});

export const redactRecords = Effect.fnUntraced(function* (
  store: Store,
  traces: Traces,
): Effect.fn.Return<void, Problem> {
  for (const run of yield* listRuns(store)) {
    const pages = yield* findHolders(store.path("reports", run), traces, (name) => reportFiles.includes(name));
    yield* Effect.forEach(pages, remove);
    const record = yield* readRun(store, run);
    if (!record?.stages.some(({ notes, reason }) => traces.isQuotedIn([notes, reason]))) continue;
    const stages = record.stages.map((stage) => ({
      ...stage,
      notes: stage.notes.filter((note) => !traces.isQuotedIn(note)),
      reason: traces.isQuotedIn(stage.reason) ? "it quoted a forgotten article" : stage.reason,
    }));
    yield* saveRun(store, { ...record, stages });
  }
});

/** Half-written outputs and damaged files cannot be read, and no run resumes from them, so they all go. */
export const clearUnfinished = Effect.fnUntraced(function* (
  store: Store,
  traces: Traces,
): Effect.fn.Return<void, Problem> {
  yield* Effect.forEach(yield* listOwn(store, "damaged"), remove);
  for (const folder of yield* listOwn(store, "jobs")) yield* Effect.forEach(yield* findHolders(folder, traces), remove);
  for (const folder of yield* listOwn(store, "work")) {
    if (yield* isHeld(store.path("locks", basename(folder)))) continue;
    for (const name of yield* listFolder(folder))
      if (!["checkpoints", "job", "lock", "reads.jsonl"].includes(name)) yield* remove(join(folder, name));
    if ((yield* findHolders(folder, traces)).length > 0) yield* remove(folder);
  }
});
