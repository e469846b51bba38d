/** Keeps the reads of a worker that runs a user's stage, and sees that no memo or checkpoint outlives its own. */
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import * as Predicate from "effect/Predicate";
import { hashValue } from "../../artifacts/hashes.ts";
import type { Task } from "../executors/task.ts";
import { factsOf } from "./code.ts";
import { type FileHashes, stampWrites } from "./file-hashes.ts";
import { confirm, nameQuestion, observe, type Place, placeOf, type Question, type Read, type Trace } from "./reads.ts";
import { unwatched, watchProcess } from "./tracing.ts";

export interface Recorder {
  /** All that the stage has read so far. */
  trace(): Trace;
  /** Whether the reads behind some earlier work still hold. If so, they become the stage's own. */
  inherit(trace: Trace, trust?: boolean): boolean;
  /** The programs that the stage has started. */
  readonly programs: ReadonlySet<string>;
}

// Modules are loaded once, and may keep what they read. So these last as long as the worker.
const reads = new Map<string, Read>();
/** The reads that count as they stand when the task ends, and not as they stood when they were made. */
const unsettled = new Set<string>();
const [written, programs] = [new Set<string>(), new Set<string>()];
let start: Place | undefined;

const listPaths = (value: unknown): string[] =>
  typeof value === "string"
    ? [resolve(value)]
    : Predicate.isObjectKeyword(value)
      ? Object.values(value).flatMap(listPaths)
      : [];

/** A folder may end in `??????`, which stands for the characters that `mkdtemp` adds. */
function isUnder(folders: ReadonlySet<string>, path: string): boolean {
  if (folders.has(path) || folders.has(`${path.slice(0, -6)}??????`)) return true;
  return path !== "/" && isUnder(folders, dirname(path));
}

/** A kill may have cut the last line short, and then its read was never made. */
function readLog(file: string): [Read, checkpoints: string][] {
  return readFileSync(file, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

/** Changes whenever a checkpoint is written or renamed. */
function stampFolder(folder: string): string {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }).sort() : [];
  return hashValue([names, stampWrites(names.map((name) => join(folder, name)))]).slice(0, 16);
}

/** Starts before the stage's module is imported. Checkpoints that were made from other reads are deleted. */
export function startRecording(task: Task, hashes: FileHashes, checkpoints: string): Recorder {
  start ??= placeOf(task.module);
  const [place, surroundings] = [start, { hashes, variables: task.variables ?? {} }];
  const log = join(task.workFolder, "reads.jsonl");
  const sources = Object.values(task.inputs).flatMap((input) => ("place" in input ? listPaths(input.place) : []));
  const stored = ["objects", "archive", "logs"].map((name) => join(task.store, name));
  const covered = new Set([...sources, ...stored, task.workFolder, "/proc", "/sys", "/dev"]);

  const keep = (read: Read): void => {
    reads.set(nameQuestion(read), read);
    // A module's timer may read after its task has ended, and its folder has gone.
    if (existsSync(task.workFolder)) appendFileSync(log, `${JSON.stringify([read, stampFolder(checkpoints)])}\n`);
  };

  function asked(given: Question, settles = false): void {
    const hasMoved = given.path !== undefined && !isAbsolute(given.path) && process.cwd() !== place.cwd;
    const question = hasMoved ? { ...given, path: resolve(given.path as string) } : given;
    const path = question.path === undefined ? undefined : resolve(question.path);
    if (path && (isUnder(covered, path) || isUnder(written, path))) return;
    const name = nameQuestion(question);
    if (reads.has(name) && (settles || !unsettled.has(name))) return;
    if (settles) unsettled.add(name);
    else unsettled.delete(name);
    keep({ ...question, hash: observe(question, surroundings) });
  }

  const recorder: Recorder = {
    programs,
    trace: () =>
      unwatched(() => ({
        place,
        reads: [...reads].map(([name, read]) =>
          unsettled.has(name) ? { ...read, hash: observe(read, surroundings) } : read,
        ),
      })),
    inherit: (trace, trust) =>
      unwatched(() => {
        const confirmed = confirm(trace, place, surroundings, trust);
        for (const read of confirmed?.reads ?? []) if (!reads.has(nameQuestion(read))) keep(read);
        return confirmed !== undefined;
      }),
  };

  unwatched(() => {
    // What was read after the last checkpoint has no bearing on it.
    const stamp = stampFolder(checkpoints);
    const lines = existsSync(log) ? readLog(log).filter(([, then]) => then !== stamp) : [];
    const holds = recorder.inherit({ place, reads: lines.map(([read]) => read) });
    if (!holds) rmSync(checkpoints, { recursive: true, force: true });
    writeFileSync(log, holds ? lines.map((line) => `${JSON.stringify(line)}\n`).join("") : "");
    for (const read of reads.values()) keep(read);
    // Node reads these for it.
    if (Object.keys(task.code).some((path) => factsOf(hashes, path).usesLocale))
      for (const name of ["TZ", "LANG", "LC_ALL"]) asked({ kind: "variable", name });
  });
  watchProcess(
    { asked, writes: (path) => written.add(resolve(path)), starts: (program) => programs.add(program) },
    Object.keys(task.code),
  );
  return recorder;
}
