/** Runs a stage in this process, on tables in memory: as one task, or with each of its rounds divided as far as it goes. */
import { join } from "node:path";
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import * as Stream from "effect/Stream";
import { Utf8 } from "../../artifacts/utf8.ts";
import { Checkpoints, PageArchive } from "../../engine/graph/services.ts";
import { scratchFolder } from "./folders.ts";

/** The shards follow each other, so the rows' order is the same for any number of them. */
export function toTable(rows, shards = 1) {
  const batches = Stream.make(rows);
  const cut = (at) =>
    rows.slice(Math.floor((at * rows.length) / shards), Math.floor(((at + 1) * rows.length) / shards));
  const table = { rows: rows.length, batches, select: () => batches, all: Effect.succeed(rows) };
  return { ...table, shards: shards > 1 ? Array.from({ length: shards }, (_, at) => toTable(cut(at))) : [table] };
}

const listTables = (inputs, prefix = "") =>
  Object.entries(inputs).flatMap(([name, input]) =>
    input.shards
      ? [[prefix + name, { rows: input.rows, shards: input.shards.length }]]
      : prefix
        ? []
        : listTables(input, `${name}/`),
  );

const decode = (cell) => (cell instanceof Utf8 ? Buffer.from(cell.bytes).toString() : cell);

export async function runStage(
  stage,
  inputs,
  settings = {},
  { shards = 1, pins = undefined, archive = scratchFolder() } = {},
) {
  const names = Object.keys(stage.outputs);
  const result = { notes: [], counts: {}, pins, shares: [], ...Object.fromEntries(names.map((name) => [name, []])) };
  const write = (name, rows) =>
    Effect.sync(() => rows.forEach((row) => void result[name].push(Record.map(row, decode))));
  const context = {
    inputs,
    settings,
    pins,
    outputs: Object.fromEntries(names.map((name) => [name, { write: (rows) => write(name, rows) }])),
    note: (text) => result.notes.push(text),
    count: (name, amount = 1) => Object.assign(result.counts, { [name]: (result.counts[name] ?? 0) + amount }),
    pin: (pins) => Object.assign(result, { pins }),
    progress: (share) => result.shares.push(share),
  };
  const folder = join(scratchFolder(), "checkpoints");
  const run = (work) => Effect.runPromise(Effect.provideService(work, PageArchive, { folder: archive }));
  if (shards === 1 || !stage.rounds) {
    await run(Effect.provideService(stage.run(context), Checkpoints, { folder }));
    return result;
  }
  for (const round of stage.rounds) {
    const known = { shards, counts: { ...result.counts } };
    const tasks = round.tasks({ ...known, settings, tables: Object.fromEntries(listTables(inputs)) });
    for (let task = 0; task < tasks; task++) await run(round.run({ ...context, ...known, folder, task, tasks }));
  }
  return result;
}
