/** A task is one stage, or one shard of it, described in JSON so that any process that sees the store can do it. */
import { mkdirSync, mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import type * as Scope from "effect/Scope";
import * as Stream from "effect/Stream";
import { type Checks, isChecked } from "../../artifacts/checks.ts";
import type { Turn } from "../../artifacts/exchange.ts";
import { listFolder } from "../../artifacts/files.ts";
import { holdLock } from "../../artifacts/locks.ts";
import type { Codec } from "../../artifacts/parquet/codecs.ts";
import { findCodec } from "../../artifacts/parquet/reader.ts";
import { collectRows, openShards, readShards, type ShardWriter } from "../../artifacts/shards.ts";
import { Store } from "../../artifacts/store.ts";
import { attempt, DamagedResultError, InputError, type Problem, toProblem, WorkError } from "../../schemas/errors.ts";
import { factsOf } from "../cache/code.ts";
import { openFileHashes, stampFiles } from "../cache/file-hashes.ts";
import { openMemo, openSharedMemos } from "../cache/memo.ts";
import type { Outcome } from "../cache/results.ts";
import type { Wiring } from "../graph/pipeline.ts";
import type { TableReader } from "../graph/ports.ts";
import { Checkpoints, type Deadline, Logs, Memo, PageArchive, SharedMemos } from "../graph/services.ts";
import {
  type Counts,
  type Inputs,
  isBuiltIn,
  loadStage,
  type Outputs,
  type Stage,
  type StageContext,
} from "../graph/stage.ts";

export type TaskInput =
  | { readonly files: readonly string[]; readonly rows: number; readonly shardRows?: readonly number[] }
  | { readonly place: unknown };

export interface Task {
  /** Its step's. */
  readonly id: string;
  /** The run that gave it out. */
  readonly run: string;
  /** The user's files among its inputs, and their stamp when it was given out. */
  readonly sources?: { readonly paths: readonly string[]; readonly stamp: string };
  readonly stage: string;
  readonly module: string;
  /** The hash of each module when the key was made. */
  readonly code: Readonly<Record<string, string>>;
  readonly settings: object;
  readonly pins?: object;
  readonly wiring?: Wiring;
  /** For a user's stage, the hashes of the run's environment variables. */
  readonly variables?: Readonly<Record<string, string>>;
  readonly inputs: Readonly<Record<string, TaskInput>>;
  /** The hash of each stored file among the inputs, by its path. */
  readonly hashes: Readonly<Record<string, string>>;
  /** Set for a worker: those of the files that its machine has just checked. */
  readonly checks?: Checks;
  readonly shards: number;
  readonly shard?: number;
  /** Set where the task is one of a round's, with the counters of the earlier rounds. */
  readonly round?: Turn & { readonly index: number; readonly counts: Counts };
  readonly store: string;
  /** A folder of this key's own, which is deleted once its result is stored. */
  readonly workFolder: string;
  readonly memoFolder: string;
  /** Memos of the same work that are only read: an earlier release's or, under --trust, any other code's. */
  readonly otherMemos: readonly string[];
  readonly isTrusted: boolean;
}

export type Progress = (share: number, detail?: string) => void;

/** How a task ended, as JSON. */
export type TaskExit =
  | { readonly kind: "done"; readonly outcome: Outcome }
  | { readonly kind: "failed"; readonly fault: keyof typeof faults; readonly message: string };

const faults = { input: InputError, work: WorkError, damage: DamagedResultError };

export function fromExit(exit: TaskExit): Effect.Effect<Outcome, Problem> {
  if (exit.kind === "done") return Effect.succeed(exit.outcome);
  return Effect.fail(new faults[exit.fault]({ message: exit.message }));
}

export const toExit: (work: Effect.Effect<Outcome, Problem>) => Effect.Effect<TaskExit> = Effect.matchCause({
  onSuccess: (outcome: Outcome): TaskExit => ({ kind: "done", outcome }),
  onFailure(cause: Cause.Cause<Problem>): TaskExit {
    const failure = Cause.squash(cause);
    if (failure instanceof DamagedResultError) return { kind: "failed", fault: "damage", message: failure.message };
    const { _tag, message } = toProblem(failure);
    return { kind: "failed", fault: _tag === "InputError" ? "input" : "work", message };
  },
});

type Check = (file: string) => Effect.Effect<void, Problem>;

const checkInputs = (store: Store, { hashes }: Task): Check =>
  Effect.fnUntraced(function* (file) {
    const state = isChecked(file, hashes[file]) ? "sound" : yield* store.check(file, hashes[file]);
    if (state !== "sound")
      return yield* new DamagedResultError({ message: `${file} is ${state}. Run again to rebuild it.` });
  });

const checked = new Set<string>();

/** A module edited during a long run would otherwise store its results under the old code's key. */
const checkCode = Effect.fnUntraced(function* (store: Store, task: Task) {
  const unchecked = Object.entries(task.code).filter(([path]) => !checked.has(path));
  if (unchecked.length === 0) return;
  const hashes = yield* openFileHashes(store);
  for (const [path, hash] of unchecked) {
    if ((yield* attempt(async () => factsOf(hashes, path))).hash !== hash) {
      return yield* new WorkError({ message: `${path} was edited during this run. Run again.` });
    }
  }
  for (const [path] of unchecked) checked.add(path);
});

const record = Effect.fnUntraced(function* (store: Store, task: Task, checkpoints: string) {
  const hashes = yield* openFileHashes(store);
  return yield* attempt(async () => (await import("../cache/recorder.ts")).startRecording(task, hashes, checkpoints));
});

function openInput(input: TaskInput, check: Check): unknown {
  if ("place" in input) return input.place;
  const read = (columns?: readonly string[]): TableReader<object>["batches"] =>
    Stream.flatMap(Stream.fromIterable(input.files), (file) =>
      Stream.unwrap(Effect.as(check(file), readShards<object>([file], columns))),
    );
  const reader: TableReader<object> = {
    rows: input.rows,
    batches: read(),
    select: (...names) => read(names) as never,
    all: collectRows(read()),
    get shards() {
      const each = input.shardRows?.map((rows, at) => openInput({ files: [input.files[at]], rows }, check));
      return (each as TableReader<object>[] | undefined) ?? [reader];
    },
  };
  return reader;
}

export function openInputs(
  stage: Stage,
  task: Pick<Task, "inputs">,
  check: Check = () => Effect.void,
): Record<string, unknown> {
  const membersOf = (name: string): [string, unknown][] =>
    Object.entries(task.inputs)
      .filter(([path]) => path.startsWith(`${name}/`))
      .map(([path, input]) => [path.slice(name.length + 1), openInput(input, check)]);
  return Object.fromEntries(
    Object.entries(stage.inputs).map(([name, port]) => [
      name,
      port.kind === "many" ? Object.fromEntries(membersOf(name)) : openInput(task.inputs[name], check),
    ]),
  );
}

async function chooseCodec(stage: Stage, { inputs, settings }: Task): Promise<Codec | undefined> {
  const input = stage.compressedLike && inputs[stage.compressedLike];
  return input && "files" in input ? findCodec(input.files) : stage.chooseCodec?.(settings);
}

/** Runs the stage's body and moves its outputs into the store. */
export const performTask = Effect.fnUntraced(function* (
  task: Task,
  progress: Progress,
  deadline: Deadline = { isDue: () => false, onSaved() {} },
): Effect.fn.Return<Outcome, Problem, Scope.Scope> {
  const store = new Store(task.store);
  // A task can outlive the run that holds its key's lock.
  yield* holdLock(join(task.workFolder, "lock"), () => progress(0, "waiting for an earlier attempt to end"));
  for (const name of (yield* listFolder(task.workFolder)).filter((each) => each.startsWith("outputs-"))) {
    yield* attempt(() => rm(join(task.workFolder, name), { recursive: true, force: true }));
  }
  // A round's task reads few of its inputs' files, so each is checked when it is used.
  const check = checkInputs(store, task);
  if (!task.round) yield* Effect.forEach(Object.keys(task.hashes), check);
  yield* checkCode(store, task);
  const checkpoints = join(task.workFolder, "checkpoints");
  const recorder = isBuiltIn(task) ? undefined : yield* record(store, task, checkpoints);
  const stage = yield* attempt(() => loadStage(task.module, task.stage, task.wiring));
  const started = performance.now();

  yield* attempt(async () => mkdirSync(checkpoints, { recursive: true }));
  const drafts = yield* attempt(async () => mkdtempSync(join(task.workFolder, "outputs-")));
  const writers: Record<string, ShardWriter | string> = {};
  const codec = yield* attempt(() => chooseCodec(stage, task));
  const round = task.round && stage.rounds?.[task.round.index];
  for (const [name, port] of Object.entries(stage.outputs)) {
    if (round && !round.writes?.includes(name)) continue;
    const folder = join(drafts, name);
    yield* attempt(async () => mkdirSync(folder));
    const count = port.kind === "table" && port.columns.some((column) => column.name === "id") ? task.shards : 1;
    const shards = task.shard === undefined ? Array.from({ length: count }, (_, shard) => shard) : [task.shard];
    writers[name] = port.kind === "table" ? yield* openShards(folder, { ...port, codec }, shards) : folder;
  }

  const counts: Record<string, number> = {};
  const notes: string[] = [];
  let pinned: object | undefined;
  const context: StageContext<Inputs, Outputs, unknown> = {
    inputs: openInputs(stage, task, task.round && check),
    outputs: writers as never,
    settings: task.settings,
    progress,
    count: (name, amount = 1) => {
      counts[name] = (counts[name] ?? 0) + amount;
    },
    note: (text) => notes.push(text),
    pin: (values) => {
      pinned = values;
    },
    pins: task.pins,
  };
  const mayKeep = (): boolean => !task.sources || stampFiles(task.sources.paths) === task.sources.stamp;
  const body: ReturnType<Stage["run"]> =
    round && task.round ? round.run({ ...context, ...task.round, shards: task.shards }) : stage.run(context);
  yield* body.pipe(
    Effect.provideService(Checkpoints, { folder: checkpoints, ...deadline }),
    Effect.provideService(Logs, {
      folder: store.path("logs", task.id.replace(/[^\p{L}\p{N}=-]/gu, "_"), basename(task.workFolder).slice(28, 37)),
    }),
    Effect.provideService(PageArchive, { folder: store.path("archive") }),
    Effect.provideService(Memo, openMemo(task.memoFolder, { ...task, onSaved: deadline.onSaved, recorder, mayKeep })),
    Effect.provideService(SharedMemos, openSharedMemos(store, { write: true })),
    Effect.scoped,
  );

  const trace = recorder?.trace();
  if (recorder?.programs.size) {
    const programs = [...recorder.programs].join(", ");
    notes.push(
      `It ran ${programs}. Files and folders on the command line are checked for changes, but not what else that reads.`,
    );
  }
  const enter = Effect.fnUntraced(function* (writer: ShardWriter | string, name: string) {
    return yield* store.add(join(drafts, name), typeof writer === "string" ? undefined : yield* writer.close);
  });
  const outputs = yield* Effect.all(Record.map(writers, enter), { concurrency: "unbounded" });
  const seconds = (performance.now() - started) / 1000;
  return { outputs, counts, notes, pinned, trace, run: task.run, stamp: task.sources?.stamp, seconds };
}, Effect.scoped);
