/** `pipeline sheets`: blinded sheets on which people rank or rate summaries, and their scores. */
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import * as Effect from "effect/Effect";
import { openStore, type Store } from "../artifacts/store.ts";
import type { Naming } from "../engine/cache/naming.ts";
import { datasetOf } from "../engine/graph/identity.ts";
import { claimFolder } from "../formats/exports/folder.ts";
import { openSieve } from "../formats/exports/rows.ts";
import { listDataFiles } from "../formats/folders.ts";
import { keepKey, keyFile, readKeys } from "../formats/sheets/keys.ts";
import { drawSheets, letters, listCriteria, readDesign, writeSheet } from "../formats/sheets/ranking.ts";
import { judgeCriterion } from "../formats/sheets/ratings.ts";
import { addPoints, scoreSheets } from "../formats/sheets/scoring.ts";
import { pairRows, requireAllPaired } from "../formats/summaries/pairing.ts";
import { selectPredictions, toReferences } from "../formats/summaries/predictions.ts";
import { readTextTable } from "../formats/texts.ts";
import { attempt, InputError } from "../schemas/errors.ts";
import type { Pair } from "../schemas/pair.ts";
import type { Prediction } from "../schemas/prediction.ts";
import { alignColumns, printable } from "../text/columns.ts";
import { plural } from "../text/plural.ts";
import { count, json, repeated, run, store, text, toggle } from "./shared/flags.ts";
import { renderCorrelations } from "./shared/measures.ts";
import { metricFlags } from "./shared/metric-flags.ts";
import { chooseOutput, findSource, findStored, openStored, readInOrder, type Stored } from "./shared/stored.ts";

const readOutput = Effect.fnUntraced(function* (from: Store, stored: Stored, output: string) {
  const rows = yield* readInOrder(from, stored, yield* chooseOutput(stored, output));
  return yield* attempt(() => Array.fromAsync(rows));
});

/** The test pairs that a stage summarized in its own run, unless they are those of `testSet`. */
const readOwnPairs = Effect.fnUntraced(function* (from: Store, stored: Stored, testSet: Stored) {
  const stage = findSource(stored, "split");
  if (!stage || stage.outputs.test?.hash === testSet.result.outputs.test.hash) return [];
  return (yield* readOutput(from, yield* openStored(from, { record: stored.record, stage }), "test")) as Pair[];
});

/** A stage's summaries by pair. Another dataset or an earlier run may use the same ids, so the texts must agree too. */
const readStage = Effect.fnUntraced(function* (from: Store, stored: Stored, testSet: Stored, pairs: readonly Pair[]) {
  const byId = new Map(pairs.map((pair) => [pair.id, pair]));
  const rows = ((yield* readOutput(from, stored, "predictions")) as Prediction[]).filter(({ id }) => byId.has(id));
  const misread = rows.find(({ id, target }) => target !== byId.get(id)?.target);
  const own = misread ? [] : yield* readOwnPairs(from, stored, testSet);
  const stray = misread ?? own.find(({ id, source }) => byId.has(id) && source !== byId.get(id)?.source);
  if (!stray) return new Map(rows.map(({ id, prediction }) => [id, prediction]));
  return yield* new InputError({
    message: `${stored.id} has another ${misread ? "reference" : "article"} for the pair ${printable(stray.id)} than the test set has. Compare systems of one dataset, or run it again.`,
  });
});

/** The split that the first stage's test pairs came from, in its own run, unless another dataset is named. */
function findTestSet(from: Store, first: Stored | undefined, dataset: string | undefined, naming: Naming) {
  const stage = first && findSource(first, "split");
  if (first && stage && (dataset === undefined || datasetOf(stage.identity) === dataset))
    return openStored(from, { record: first.record, stage });
  if (dataset) return findStored(from, dataset, { ...naming, subjectOf: "split" });
  return Effect.fail(new InputError({ message: "Name the dataset of these predictions with --dataset." }));
}

/** A file's summaries by pair. */
async function readFile(path: string, pairs: readonly Pair[], flags: { column?: string; pairBy?: string }) {
  const [options, byFlag] = [{ column: flags.column, columnFlag: "--prediction-column " }, "--pair-by "];
  const references = toReferences("the test set", pairs);
  const predictions = selectPredictions(await readTextTable(path, "prediction", options), references, options);
  const pairing = pairRows([predictions, references], { by: flags.pairBy, byFlag });
  if (!pairing.key) {
    requireAllPaired([predictions, references], pairing, byFlag);
    console.error(`${path} is paired with the test set by position, in the order that \`pipeline export\` writes.`);
  }
  return new Map(
    pairing.partners.flatMap((row, at) => (row === undefined ? [] : [[pairs[at].id, predictions.texts[row][0]]])),
  );
}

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
    criterion: repeated("criterion", "NAME", "What to judge; relevance and readability by default"),
    scale: text("scale", "LOW-HIGH", "Rate each summary on this scale, such as 1-5, and do not rank them"),
    ties: toggle("ties", "Let summaries share a rank"),
    reference: toggle("show-reference", "Show raters the reference summary"),
    column: text("prediction-column", "NAME", "The tables' column of predictions, if its name is unusual"),
    pairBy: text("pair-by", "COLUMN", "The column that tells a row's test pair, or position"),
    run,
    store,
  },
  Effect.fnUntraced(function* ({ systems, to, dataset, samples = 20, raters = 3, seed, store, ...flags }) {
    const design = yield* attempt(async () => readDesign(flags));
    const from = yield* openStore(store, { write: false });
    const twice = systems.find((system, at) => systems.indexOf(system) < at);
    if (twice) return yield* new InputError({ message: `${twice} is named twice.` });
    const stages = new Map<string, Stored>();
    for (const system of systems.filter((each) => !existsSync(each)))
      stages.set(system, yield* findStored(from, system, flags));
    const [first] = stages.values();
    const sieve = yield* openSieve(from);
    const testSet = yield* findTestSet(from, first, dataset, flags);
    const rows = yield* readOutput(from, testSet, "test");
    const pairs = (yield* attempt(() => Array.fromAsync(sieve.batch(Readable.from(rows))))).flat() as unknown as Pair[];

    const summaries = new Map<string, Map<string, string>>();
    for (const system of systems) {
      const stored = stages.get(system);
      const byPair = yield* stored
        ? readStage(from, stored, testSet, pairs)
        : attempt(() => readFile(system, pairs, flags));
      if (byPair.size < pairs.length)
        console.error(`${system} has ${byPair.size} of the ${pairs.length} test pairs. Only those can be drawn.`);
      summaries.set(system, byPair);
    }
    const { key, sheets } = yield* attempt(async () =>
      drawSheets(pairs, summaries, { ...flags, samples, raters, seed }, design),
    );

    const kept = yield* keepKey(to, key);
    const write = yield* claimFolder(to, [keyFile, ...[...sheets.keys()].map((name) => `sheets/${name}.csv`)]);
    for (const [name, rows] of sheets) {
      yield* write(`sheets/${name}.csv`, (path) => writeSheet(path, rows));
      console.log(`${join(to, "sheets", `${name}.csv`)}  ${plural(rows.length, "article")}`);
    }
    yield* write(keyFile, (path) => writeFile(path, `${JSON.stringify(key)}\n`));
    if (kept) console.error(`The earlier export's key is now ${kept}, and its sheets are still scored by it.`);
    const task = design.scale
      ? `rate each summary from ${design.scale[0]} to ${design.scale[1]} (the best)`
      : `rank its summaries from 1 (the best) to ${systems.length}${design.ties ? ", ties allowed" : ""}`;
    console.error(`Give each rater one sheet, to ${task}. Keep the keys from them.`);
  }),
).pipe(Command.withDescription("Write sheets on which people rank or rate systems' summaries"));

const scoreCommand = Command.make(
  "score",
  {
    folder: Argument.String("folder").pipe(Argument.withDescription("The exported folder, with its sheets filled in")),
    encoding: text("encoding", "NAME", "The sheets' encoding, if not UTF-8"),
    trust: toggle("trust", "Take sheets without a stamp for the key's own, unchecked"),
    ...metricFlags,
    seed: Flag.Int("seed").pipe(Flag.withDescription("Seeds the intervals and tests"), Flag.withDefault(42)),
    json,
  },
  Effect.fnUntraced(function* ({ folder, encoding, trust, seed, json, ...flags }) {
    const { chooseFileMetrics } = yield* attempt(() => import("./shared/file-metrics.ts"));
    const { capitalize, correlateSheets, renderVerdict } = yield* attempt(() => import("./shared/sheet-scores.ts"));
    const choice = yield* attempt(() => chooseFileMetrics(flags, ["rouge", "chrf"]));
    const keys = yield* readKeys(folder);
    const { ratings, ranked, blank, key } = yield* attempt(async () =>
      scoreSheets(await listDataFiles(join(folder, "sheets")), keys, { encoding, trust }),
    );
    if (key.name !== keyFile) console.error(`These sheets are from an earlier export, and are scored by ${key.name}.`);
    if (!key.pairs && [flags.metric, flags.extension, flags.config ?? []].flat().length > 0) {
      return yield* new InputError({
        message: `${key.name} is from a release that kept no texts in it, so no metric can be scored. Put the ratings in a column, and use \`pipeline score --ratings\`.`,
      });
    }
    const settings = { seed, resamples: 1000 };
    const criteria = listCriteria(key).map((name) => judgeCriterion(ratings, name, key.systems, settings));
    const correlations = key.pairs ? yield* correlateSheets(ratings, key, choice, flags, settings) : [];
    const systems = key.scale ? undefined : addPoints(ratings, key);
    const unrated = ranked * key.systems.length * criteria.length - ratings.length;
    if (json) return console.log(JSON.stringify({ systems, ranked, blank, unrated, criteria, correlations }));

    const points = systems?.map((each) => Object.values(each).map(String));
    const gaps = unrated > 0 ? ` In the rated items, empty cells: ${unrated}.` : "";
    const opening = [
      ...(points ? alignColumns([["System", ...listCriteria(key).map(capitalize), "Total"], ...points]) : []),
      `${plural(ranked, "item")} ${key.scale ? "rated" : "ranked"}, ${blank} left blank.${gaps}`,
    ];
    const verdicts = criteria.map((verdict) => renderVerdict(verdict, key));
    console.log([opening.join("\n"), ...verdicts, ...renderCorrelations(correlations)].join("\n\n"));
  }),
).pipe(Command.withDescription("Score the filled sheets, and say how well metrics follow them"));

export const sheetsCommand = Command.make("sheets").pipe(
  Command.withDescription("Sheets for an evaluation by people"),
  Command.withExamples([
    { command: "pipeline sheets export select:ext:cnndm theirs.jsonl --to study/", description: "Two systems" },
    {
      command: "pipeline sheets export a.jsonl b.jsonl --dataset news --to study/ --criterion fluency --scale 1-5",
      description: "On a scale",
    },
  ]),
  Command.withSubcommands([exportCommand, scoreCommand]),
);
