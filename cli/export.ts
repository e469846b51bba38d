/** `pipeline export`: copies a dataset, a stage's tables or a model out of the store, as ordinary files. */

import { existsSync } from "node:fs";
import { cp, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import * as Effect from "effect/Effect";
import { type Artifact, openStore, type Store } from "../artifacts/store.ts";
import { listLatest } from "../engine/results.ts";
import type { Row } from "../schemas/columns.ts";
import { attempt, InputError, type Problem } from "../schemas/errors.ts";
import { splitNames } from "../schemas/pair.ts";
import { type ExportFormat, writeRows } from "../stages/ingest/export.ts";
import { plural } from "../text/plural.ts";
import { optional, store } from "./shared/flags.ts";
import { findStored, readInOrder, type Stored } from "./shared/stored.ts";

/** Marks a folder as an export's, whose files a later export may replace. */
const marker = ".sunto-export";

function claimFolder(folder: string, names: readonly string[]): Effect.Effect<void, Problem> {
  return attempt(async () => {
    const taken = existsSync(join(folder, marker)) ? undefined : names.find((name) => existsSync(join(folder, name)));
    if (taken) throw new InputError({ message: `${join(folder, taken)} exists already. Export --to another folder.` });
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, marker), "");
  });
}

async function* inBatches(rows: AsyncIterable<Row>): AsyncGenerator<Row[]> {
  const batch: Row[] = [];
  for await (const row of rows) if (batch.push(row) === 1000) yield batch.splice(0);
  yield batch;
}

const exportTables = Effect.fnUntraced(function* (
  from: Store,
  { id, result }: Stored,
  names: readonly string[],
  { to, format }: { readonly to: string; readonly format: ExportFormat },
) {
  yield* claimFolder(
    to,
    names.map((name) => `${name}.${format}`),
  );
  for (const name of names) {
    const [table, file] = [result.outputs[name], join(to, `${name}.${format}`)];
    const rows = yield* readInOrder(from, id, table);
    const count = yield* attempt(() => writeRows(file, format, table.columns ?? [], inBatches(rows)));
    console.log(`${file}  ${plural(count, "row")}`);
  }
});

const exportFolder = Effect.fnUntraced(function* (from: Store, folder: Artifact, to: string) {
  yield* claimFolder(
    to,
    folder.files.map(({ name }) => name),
  );
  yield* attempt(() => cp(from.pathOf(folder), to, { recursive: true }));
  console.log(to);
});

export const exportCommand = Command.make(
  "export",
  {
    name: Argument.String("name").pipe(Argument.withDescription("A dataset's name or a stage's id")),
    to: Flag.String("to").pipe(Flag.withMetavar("DIR"), Flag.withDescription("The folder to write into")),
    as: optional(Flag.Literals("as", ["dataset", "model"]), "What to write; by default what the name stands for"),
    format: Flag.Literals("format", ["parquet", "csv", "jsonl"]).pipe(
      Flag.withDescription("The format of tables"),
      Flag.withDefault("parquet"),
    ),
    store,
  },
  Effect.fnUntraced(function* (flags) {
    const from = yield* openStore(flags.store, { create: false });
    const isDataset = (yield* listLatest(from)).includes(`split:${flags.name}`);
    const stored = yield* findStored(from, isDataset ? `split:${flags.name}` : flags.name);
    const { outputs } = stored.result;
    const tables = Object.keys(outputs).filter((name) => outputs[name].rows !== undefined);
    const folder = Object.values(outputs).find((output) => output.rows === undefined);

    if (flags.as === "model" && !outputs.model) {
      return yield* new InputError({ message: `${flags.name} is no model. Name a stage such as train:MODEL:DATASET.` });
    }
    if (folder && (flags.as !== "dataset" || tables.length === 0)) return yield* exportFolder(from, folder, flags.to);
    // `datasets` refuses a split without rows.
    const splits = splitNames.filter((name) => outputs[name]?.rows);
    yield* exportTables(from, stored, stored.id.startsWith("split:") ? splits : tables, flags);
  }),
).pipe(
  Command.withDescription("Copy a dataset, a model or a stage's tables out of the store"),
  Command.withExamples([
    { command: "pipeline export fanpage --to data/ --format csv", description: "A dataset's splits" },
    { command: "pipeline export train:it5:fanpage --to model/", description: "A model that transformers opens" },
  ]),
);
