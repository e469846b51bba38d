/** A stage: typed inputs and outputs, settings, resources and an Effect. The engine caches and schedules it. */
import { fileURLToPath } from "node:url";
import * as Effect from "effect/Effect";
import type * as Schema from "effect/Schema";
import type * as Scope from "effect/Scope";
import * as Stream from "effect/Stream";
import type { Codec } from "../../artifacts/parquet/codecs.ts";
import type { Problem } from "../../schemas/errors.ts";
import type { Wiring } from "./pipeline.ts";
import type { ManyPort, Port, Reader, TablePort, TableReader, TableWriter, Writer } from "./ports.ts";
import { importPipelineModule, isOwn } from "./resolution.ts";
import type { Round } from "./rounds.ts";
import type { Checkpoints, Logs, Memo, PageArchive, SharedMemos } from "./services.ts";

export type Inputs = Readonly<Record<string, Port | ManyPort>>;
export type Outputs = Readonly<Record<string, Port>>;
export type Counts = Readonly<Record<string, number>>;

export interface Resources<Settings = unknown> {
  /** Runs on the tensor runtime: it takes a GPU, or else every core unless it needs little memory. */
  readonly tensors?: boolean;
  /** Peak bytes of one task, given the size in bytes of each input. */
  memory?(inputBytes: Counts, settings: Settings): number;
  /** Sends requests, so it stays on the submitting host of a cluster. */
  readonly network?: boolean;
  /** For the Node process that runs it. They enter no key. */
  readonly nodeFlags?: readonly string[];
}

export interface StageContext<I extends Inputs, O extends Outputs, Settings> {
  readonly inputs: { readonly [Name in keyof I]: Reader<I[Name]> };
  readonly outputs: { readonly [Name in keyof O]: Writer<O[Name]> };
  readonly settings: Settings;
  /** Reports the share of the work that is done, from 0 to 1. */
  progress(share: number, detail?: string): void;
  /** Adds to a counter. Counters are summed over shards and stored with the result. */
  count(name: string, amount?: number): void;
  /** Tells the user something, now and whenever the result is reused. */
  note(text: string): void;
  /** Records choices in pipeline.lock. Later runs get them as `pins`, and judge whether they still apply. */
  pin(choices: object): void;
  readonly pins: object | undefined;
}

interface Declaration<O extends Outputs, Settings> {
  readonly name: string;
  /** `import.meta.url`. That module, with all that it imports, is the stage's code. */
  readonly module: string;
  /** Where the module defines several parts, the name of this stage's. An edit to another then leaves it alone. */
  readonly part?: string;
  readonly outputs: O;
  /** Settings are plain JSON. One that is at null, or at the default that this Schema gives it, enters no key. */
  readonly settings: Schema.Codec<Settings>;
  readonly resources?: Resources<NoInfer<Settings>>;
  /**
   * What the memo's answers depend on beside the unsharded inputs, where that is less than the whole stage: a module
   * with all that it imports, and some of the settings. Stages that declare the same share their answers.
   */
  memoScope?(settings: NoInfer<Settings>): { readonly module: string; readonly settings: object };
  /** Turns the counters into a note. */
  describe?(counts: Counts, settings: Settings): string | undefined;
}

export type StageServices = Memo | SharedMemos | Checkpoints | Logs | PageArchive | Scope.Scope;

export interface Stage<I extends Inputs = Inputs, O extends Outputs = Outputs, Settings = unknown>
  extends Declaration<O, Settings> {
  readonly inputs: I;
  /** Runs once for each shard of these inputs, and sees only that shard of them. Its outputs must be tables. */
  readonly shardBy?: readonly string[];
  /**
   * Runs once with no member of these `many` inputs, and once for each member's name, seeing only the members of that
   * name. So a new member costs its own work. Its outputs must be tables, and each part gives one shard of them.
   */
  readonly partBy?: readonly string[];
  /** Set by `inRounds`. On large inputs the engine runs these in place of `run`. */
  readonly rounds?: readonly Round<I, O, Settings>[];
  /** How many shards suit what its rounds have counted so far. It applies unless the step names a number. */
  fitShards?(counts: Counts): number;
  /** How its Parquet tables are compressed, if not with Snappy: as the input of this name is, or as its settings say. */
  readonly compressedLike?: string;
  chooseCodec?(settings: NoInfer<Settings>): Codec | undefined;
  /** For a plan: how many requests `run` would send. It sends none. */
  countRequests?(
    context: Pick<StageContext<I, O, Settings>, "inputs" | "settings">,
  ): Effect.Effect<number, Problem, SharedMemos>;
  run(context: StageContext<I, O, Settings>): Effect.Effect<void, Problem, StageServices>;
}

const defined = new Map<string, Stage>();

export function defineStage<const I extends Inputs, const O extends Outputs, Settings>(
  stage: Stage<I, O, Settings> & { readonly shardBy?: readonly (keyof I)[] },
): Stage<I, O, Settings> {
  const address = `${stage.module} ${stage.name}`;
  if (defined.has(address)) throw new Error(`${stage.module} defines two stages named ${stage.name}.`);
  defined.set(address, stage as unknown as Stage);
  return stage;
}

export const listStages = (): Stage[] => [...defined.values()];

/** Sunto's own stages read nothing but their inputs. Any other is watched as it runs. */
export const isBuiltIn = ({ module }: { readonly module: string }): boolean => isOwn(fileURLToPath(module));

/** How a worker finds a stage: importing its module defines it. */
export async function loadStage(module: string, name: string, wiring?: Wiring): Promise<Stage> {
  if (wiring) {
    const { default: pipeline } = await importPipelineModule(wiring.module);
    if (typeof pipeline === "function") await pipeline(wiring.config);
  }
  await importPipelineModule(module);
  const stage = defined.get(`${module} ${name}`);
  if (!stage) throw new Error(`Importing ${module} defines no stage named ${name}. Define stages at the top level.`);
  return stage;
}

type RowOf<P> = P extends TablePort<infer Row> ? Row : never;

/** A stage that maps each row of one table to a row of some of its outputs. It is sharded, parallel and cached. */
export function defineRowStage<Row, const O extends Readonly<Record<string, TablePort>>, Settings>(
  stage: Declaration<O, Settings> & {
    readonly input: TablePort<Row>;
    map(
      row: Row,
      context: { readonly settings: Settings; count(name: string, amount?: number): void },
    ): { readonly [Name in keyof O]?: RowOf<O[Name]> };
  },
): Stage<{ rows: TablePort<Row> }, O, Settings> {
  return defineStage({
    ...stage,
    inputs: { rows: stage.input },
    shardBy: ["rows"],
    run: (context) => {
      const input = context.inputs.rows as TableReader<Row>;
      const writers = Object.entries(context.outputs) as [string, TableWriter<unknown>][];
      let done = 0;
      return Stream.runForEach(input.batches, (batch) => {
        const mapped = batch.map((row) => stage.map(row, context));
        done += batch.length;
        context.progress(done / input.rows);
        return Effect.forEach(writers, ([name, writer]) => writer.write(mapped.flatMap((rows) => rows[name] ?? [])));
      });
    },
  });
}
