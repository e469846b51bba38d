/**
 * A stage that needs all its rows at once works in rounds. A round's tasks run side by side, and leave files for later
 * rounds in one folder (artifacts/exchange.ts). On small inputs a single task does every round.
 */
import { rm } from "node:fs/promises";
import { join } from "node:path";
import * as Effect from "effect/Effect";
import type { Turn } from "../../artifacts/exchange.ts";
import { attempt, type Problem } from "../../schemas/errors.ts";
import { Checkpoints, type PageArchive } from "./services.ts";
import type { Counts, Inputs, Outputs, Stage, StageContext } from "./stage.ts";

/** What is known when a round starts. */
export interface Sizes {
  /** Of the stage's outputs. */
  readonly shards: number;
  /** The counters of the earlier rounds, summed. */
  readonly counts: Counts;
}

export type RoundContext<I extends Inputs, O extends Outputs, Settings> = StageContext<I, O, Settings> & Turn & Sizes;

/** A table's size. */
export interface Extent {
  readonly rows: number;
  readonly shards: number;
}

export interface Round<I extends Inputs = Inputs, O extends Outputs = Outputs, Settings = unknown> {
  /** What it does, for the progress line. */
  readonly name: string;
  /** How many tasks it can use, where 0 skips it. `tables` has the members of a `many` input under `name/member`. */
  tasks(known: Sizes & { readonly settings: Settings; readonly tables: Readonly<Record<string, Extent>> }): number;
  /** Each output is written by one round. Where that has several tasks, each writes the shard of its number. */
  readonly writes?: readonly (keyof O & string)[];
  /** It reads files from outside the store, which may change meanwhile. */
  readonly readsSources?: boolean;
  run(context: RoundContext<I, O, Settings>): Effect.Effect<void, Problem, PageArchive>;
}

export const once = (): number => 1;

/** One task's part of a list. The tasks' parts follow each other in order. */
export function takeShare<Item>(items: readonly Item[], { task, tasks }: Turn): Item[] {
  return items.slice(Math.floor((task * items.length) / tasks), Math.floor(((task + 1) * items.length) / tasks));
}

export const listNumbers = (length: number): number[] => Array.from({ length }, (_, number) => number);

function measureTables(inputs: object, prefix = ""): [string, Extent][] {
  return Object.entries(inputs).flatMap(([name, input]): [string, Extent][] => {
    if (typeof input.rows === "number") return [[prefix + name, { rows: input.rows, shards: input.shards.length }]];
    return prefix === "" && typeof input === "object" ? measureTables(input, `${name}/`) : [];
  });
}

/** The `rounds` of a stage, and its `run`, which does them all in one task. */
export function inRounds<I extends Inputs, O extends Outputs, Settings>(
  rounds: readonly Round<I, O, Settings>[],
): Pick<Stage<I, O, Settings>, "rounds" | "run"> {
  return {
    rounds,
    run: Effect.fnUntraced(function* (context) {
      const [folder, counts] = [join((yield* Checkpoints).folder, "..", "rounds"), {} as Record<string, number>];
      yield* attempt(() => rm(folder, { recursive: true, force: true }));
      const tables = Object.fromEntries(measureTables(context.inputs));
      const count = (name: string, amount = 1): void => {
        counts[name] = (counts[name] ?? 0) + amount;
        context.count(name, amount);
      };
      for (const [at, round] of rounds.entries()) {
        const known = { shards: 1, counts: { ...counts } };
        if (round.tasks({ ...known, settings: context.settings, tables }) === 0) continue;
        const progress = (share: number, detail = round.name): void =>
          context.progress((at + share) / rounds.length, detail);
        yield* round.run({ ...context, ...known, folder, task: 0, tasks: 1, count, progress });
      }
    }),
  };
}
