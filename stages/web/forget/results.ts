/** Takes forgotten articles out of stored outputs. What is left of each can still be shown and exported. */
import { copyFile, link, mkdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import * as Effect from "effect/Effect";
import { listFiles, readSealed, writeSealed } from "../../../artifacts/files.ts";
import type { Artifact, Store } from "../../../artifacts/store.ts";
import { openTableWriter, readTableFile } from "../../../artifacts/tables.ts";
import { listObjects } from "../../../engine/cache/layout.ts";
import { listResults, type Redaction, type Result } from "../../../engine/cache/results.ts";
import type { Row } from "../../../schemas/columns.ts";
import { attempt, type Problem } from "../../../schemas/errors.ts";
import type { Aliases } from "./aliases.ts";
import type { Traces } from "./traces.ts";

export interface StoredResult {
  readonly key: string;
  readonly path: string;
  readonly result: Result;
}

export const readResults = Effect.fnUntraced(function* (store: Store): Effect.fn.Return<StoredResult[], Problem> {
  const results: StoredResult[] = [];
  for (const [key, path] of yield* listResults(store)) {
    const result = yield* readSealed<Result>(path);
    if (result) results.push({ key, path, result });
  }
  return results;
});

const listArtifacts = (results: readonly StoredResult[]): Artifact[] => [
  ...new Map(results.flatMap(({ result }) => Object.values(result.outputs)).map((each) => [each.hash, each])).values(),
];

/** Shows each row of each table that has ids, once, with its file's hash. A damaged file is set aside, and so deleted in the end. */
export const visitRows = Effect.fnUntraced(function* (
  store: Store,
  results: readonly StoredResult[],
  visit: (row: Row, file: string) => void,
): Effect.fn.Return<void, Problem> {
  const seen = new Set<string>();
  for (const table of listArtifacts(results).filter(({ columns }) => columns?.some(({ name }) => name === "id"))) {
    for (const { name, hash } of table.files) {
      const path = join(store.pathOf(table), name);
      if (seen.has(hash) || (yield* store.check(path, hash)) !== "sound") continue;
      seen.add(hash);
      yield* attempt(async () => {
        for await (const rows of readTableFile(path)) for (const row of rows) visit(row, hash);
      });
    }
  }
});

/** Writes a table's file without the articles' rows, and gives how many are left. */
async function rewriteShard(
  from: string,
  to: string,
  table: Artifact,
  traces: Traces,
  found: Set<string>,
  aliases?: Aliases,
) {
  const writer = await openTableWriter(to, table.columns ?? [], to.endsWith(".arrow") ? "arrow" : "parquet");
  for await (const rows of readTableFile(from)) {
    const { gone = [], kept = [] } = Object.groupBy(rows, (row) => (traces.isInRow(row, aliases) ? "gone" : "kept"));
    for (const row of gone) found.add(traces.findArticle(row, aliases) ?? "");
    await writer.append(kept);
  }
  return writer.close();
}

/**
 * Gives each result that held the articles a copy of its outputs without them, and then deletes the old outputs.
 * A kill leaves the old ones in place, or named by no result, and forgetting again ends the work.
 */
export const redactResults = Effect.fnUntraced(function* (
  store: Store,
  results: readonly StoredResult[],
  traces: Traces,
  scratch: string,
): Effect.fn.Return<StoredResult[], Problem> {
  const verdicts = new Map<string, boolean>();
  const redact = Effect.fnUntraced(function* (artifact: Artifact) {
    const [folder, tainted, sound] = [store.pathOf(artifact), new Set<string>(), [] as Artifact["files"][number][]];
    for (const file of artifact.files) {
      const path = join(folder, file.name);
      if (path.endsWith(".safetensors") || (yield* store.check(path, file.hash)) === "sound") sound.push(file);
      else continue;
      // A file of a user's stage that cannot be read as its name says is nobody's text.
      const isTainted =
        verdicts.get(file.hash) ??
        (yield* attempt(() =>
          traces.isInFile(path, traces.aliases.get(file.hash)).catch(() => Boolean(artifact.columns)),
        ));
      verdicts.set(file.hash, isTainted);
      if (isTainted) tainted.add(file.name);
    }
    if (tainted.size === 0) return undefined;

    const [draft, found, rows] = [join(scratch, artifact.hash), new Set<string>(), {} as Record<string, number>];
    yield* attempt(async () => {
      await mkdir(draft, { recursive: true });
      for (const { name, hash, rows: count = 0 } of sound) {
        const [from, to] = [join(folder, name), join(draft, name)];
        await mkdir(dirname(to), { recursive: true });
        rows[name] = count;
        if (!tainted.has(name)) await link(from, to).catch(() => copyFile(from, to));
        else if (artifact.columns)
          rows[name] = await rewriteShard(from, to, artifact, traces, found, traces.aliases.get(hash));
      }
    });
    const made = yield* store.add(draft, artifact.columns && { columns: artifact.columns, rows });
    // A table that lacked a shard must not pass for whole.
    const lost = artifact.files.filter((file) => !sound.includes(file));
    return { artifact: { ...made, files: [...made.files, ...lost] }, urls: [...found].filter(Boolean) };
  });

  const copies = new Map<string, Effect.Success<ReturnType<typeof redact>>>();
  for (const artifact of listArtifacts(results)) copies.set(artifact.hash, yield* redact(artifact));

  const updated: StoredResult[] = [];
  for (const { key, path, result } of results) {
    const [outputs, redacted] = [{ ...result.outputs }, { ...result.redacted } as Record<string, Redaction>];
    for (const [name, { hash, rows }] of Object.entries(result.outputs)) {
      const copy = copies.get(hash);
      if (!copy) continue;
      outputs[name] = copy.artifact;
      redacted[name] = { ...(redacted[name] ?? { hash, rows }), urls: [...(redacted[name]?.urls ?? []), ...copy.urls] };
    }
    const notes = result.notes.filter((note) => !traces.isQuotedIn(note));
    const isRedacted = Object.values(result.outputs).some(({ hash }) => copies.get(hash));
    const now = isRedacted ? { ...result, outputs, notes, redacted } : { ...result, notes };
    if (isRedacted || notes.length < result.notes.length) yield* writeSealed(path, now);
    updated.push({ key, path, result: now });
  }

  const named = new Set(listArtifacts(updated).map(({ hash }) => hash));
  for (const folder of (yield* listObjects(store)).filter((each) => !named.has(basename(each)))) {
    yield* attempt(async () => {
      let isTainted = Boolean(copies.get(basename(folder)));
      for (const name of await listFiles(folder))
        isTainted ||= await traces.isInFile(join(folder, name)).catch(() => true);
      if (isTainted) await rm(folder, { recursive: true, force: true });
    });
  }
  return updated;
});
