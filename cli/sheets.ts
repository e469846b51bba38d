/** `pipeline sheets`: blinded ranking sheets for people to fill in, and their scores. */
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { readJson } from "../artifacts/files.ts";
import { openStore, type Store } from "../artifacts/store.ts";
import { columnsOf } from "../schemas/columns.ts";
import { attempt, InputError } from "../schemas/errors.ts";
import type { Pair } from "../schemas/pair.ts";
import { claimFolder } from "../stages/export/folder.ts";
import { openSieve } from "../stages/export/rows.ts";
import { writeRows } from "../stages/ingest/export.ts";
import { listDataFiles } from "../stages/ingest/files.ts";
import { readTexts } from "../stages/ingest/texts.ts";
import { drawSheets, Key, letters } from "../stages/sheets/ranking.ts";
import { scoreSheets } from "../stages/sheets/scoring.ts";
import { alignColumns } from "../text/columns.ts";
import { plural } from "../text/plural.ts";
import { count, json, store, text } from "./shared/flags.ts";
import { chooseOutput, findStored, readInOrder } from "./shared/stored.ts";

const readOutput = Effect.fnUntraced(function* (from: Store, name: string, output: string) {
  const stored = yield* findStored(from, name);
  const rows = yield* readInOrder(from, stored.id, yield* chooseOutput(stored, output));
  return { id: stored.id, rows: yield* attempt(() => Array.fromAsync(rows)) };
});

const exportCommand = Command.make(
  "export",
  {
    systems: Argument.String("system").pipe(
      Argument.withDescription("Stages with predictions, or tables with id and prediction"),
      Argument.between(2, letters.length),
    ),
    to: Flag.String("to").pipe(Flag.withMetavar("DIR"), Flag.withDescription("The folder to write into")),
    dataset: text("dataset", "NAME", "Whose test articles these are; by default the first stage's"),
    samples: count("samples", "How many articles; 20 by default"),
    raters: count("raters", "How many sheets; 3 by default"),
    seed: Flag.Int("seed").pipe(Flag.withDescription("Chooses the articles and the orders"), Flag.withDefault(42)),
    store,
  },
  Effect.fnUntraced(function* ({ systems, to, dataset, samples = 20, raters = 3, seed, store }) {
    const from = yield* openStore(store, { create: false });
    const summaries = new Map<string, Map<string, string>>();
    for (const system of systems) {
      if (summaries.has(system)) return yield* new InputError({ message: `${system} is named twice.` });
      if (existsSync(system)) {
        const rows = yield* readTexts(system, "prediction");
        if (rows.some(({ id }) => id === null))
          return yield* new InputError({ message: `${system} needs an id column, with the ids of the test pairs.` });
        summaries.set(system, new Map(rows.map(({ id, texts }) => [id as string, texts[0]])));
      } else {
        const { id, rows } = yield* readOutput(from, system, "predictions");
        dataset ??= id.split(":").at(-1);
        summaries.set(system, new Map(rows.map((row) => [row.id as string, row.prediction as string])));
      }
    }
    if (!dataset) return yield* new InputError({ message: "Name the dataset of these predictions with --dataset." });
    const sieve = yield* openSieve(from);
    const { rows } = yield* readOutput(from, `split:${dataset}`, "test");
    const pairs = (yield* attempt(() => Array.fromAsync(sieve.batch(Readable.from(rows))))).flat() as unknown as Pair[];
    const { key, sheets } = yield* attempt(async () => drawSheets(pairs, summaries, { samples, raters, seed }));

    const write = yield* claimFolder(to, ["key.json", ...[...sheets.keys()].map((name) => `sheets/${name}.csv`)]);
    for (const [name, rows] of sheets) {
      const columns = columnsOf(
        Schema.Struct(Object.fromEntries(Object.keys(rows[0]).map((column) => [column, Schema.NullOr(Schema.String)]))),
      );
      yield* write(`sheets/${name}.csv`, (path) => writeRows(path, "csv", columns, Readable.from([rows])));
      console.log(`${join(to, "sheets", `${name}.csv`)}  ${plural(rows.length, "article")}`);
    }
    yield* write("key.json", (path) => writeFile(path, `${JSON.stringify(key)}\n`));
    console.error(
      `Give each rater one sheet, to rank its summaries from 1 (the best) to ${systems.length}. Keep key.json from them.`,
    );
  }),
).pipe(Command.withDescription("Write sheets on which people rank systems' summaries"));

const scoreCommand = Command.make(
  "score",
  {
    folder: Argument.String("folder").pipe(Argument.withDescription("The exported folder, with its sheets filled in")),
    encoding: text("encoding", "NAME", "The sheets' encoding, if not UTF-8"),
    json,
  },
  Effect.fnUntraced(function* ({ folder, encoding, json }) {
    const key = yield* readJson(join(folder, "key.json"));
    if (!Schema.is(Key)(key))
      return yield* new InputError({
        message: `${folder} has no key.json of \`pipeline sheets export\`. Name the folder that it wrote.`,
      });
    const { points, ranked, blank } = yield* attempt(async () =>
      scoreSheets(await listDataFiles(join(folder, "sheets")), key, { encoding }),
    );
    const systems = points.map((each) => ({ ...each, total: each.relevance + each.readability }));
    if (json) return console.log(JSON.stringify({ systems, ranked, blank }));
    console.log(
      alignColumns([
        ["System", "Relevance", "Readability", "Total"],
        ...systems.map((each) => Object.values(each).map(String)),
      ]).join("\n"),
    );
    console.log(`${plural(ranked, "item")} ranked, ${blank} left blank.`);
  }),
).pipe(Command.withDescription("Add up the filled sheets"));

export const sheetsCommand = Command.make("sheets").pipe(
  Command.withDescription("Ranking sheets for an evaluation by people"),
  Command.withExamples([
    { command: "pipeline sheets export select:ext:cnndm theirs.jsonl --to study/", description: "Two systems" },
  ]),
  Command.withSubcommands([exportCommand, scoreCommand]),
);
