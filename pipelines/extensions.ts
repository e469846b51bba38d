/** The steps of a user's formats, filters and systems. */
import { listParts } from "../config/extensions.ts";
import type { Config } from "../config/settings.ts";
import { printId } from "../engine/graph/identity.ts";
import { rewire, type Step, step } from "../engine/graph/pipeline.ts";
import type { Outputs } from "../engine/graph/stage.ts";
import { listFormatsUsed } from "../formats/folders.ts";
import { applySettings } from "../formats/format.ts";
import { InputError } from "../schemas/errors.ts";
import type { Pair, Rejected } from "../schemas/pair.ts";
import type { Filter } from "../stages/datasets/filtering.ts";
import type { DefinedFormat } from "../stages/datasets/ingest/format.ts";
import type { ReadSettings } from "../stages/datasets/ingest/settings.ts";
import { type DataLocation, dataSource } from "../stages/datasets/ingest/source.ts";
import { ingest } from "../stages/datasets/ingest/stage.ts";
import type { System } from "../stages/systems/system.ts";
import type { Cell, Corpus, Table } from "./parts.ts";

/** Each part has a stage of its own, but its steps are listed by their role, as in `filter:short:news`. */
function listUnder<O extends Outputs>(stage: string, made: Step<O>): Step<O>["outputs"] {
  const identity = { ...made.identity, stage };
  return (rewire(made, { identity, id: printId(identity) }, (output) => output) as Step<O>).outputs;
}

/** The user's format that some of the files are in. */
export function findOwnFormat({ source, files = {}, exclude = [] }: DataLocation, config: Config) {
  const parts = listParts<DefinedFormat>(config, "format");
  if (parts.length === 0 || source?.startsWith("hf:")) return undefined;
  const own = parts.map(({ part, settings }) => applySettings(part, settings));
  const paths = source === undefined ? Object.values(files).flat() : [source];
  const found = listFormatsUsed(paths, own, exclude);
  const used = parts.filter((_, at) => found.includes(own[at]));
  if (used.length <= 1) return used.at(0);
  const cause = `${paths.join(", ")} holds files in the formats ${used.map(({ part }) => part.name).join(" and ")}`;
  throw new InputError({ message: `${cause}, and a dataset takes one of yours. Make two datasets, or one format.` });
}

/** `name` is what messages call the dataset. */
export function ingestTables(
  name: string,
  subjects: readonly string[],
  dataset: DataLocation & Partial<typeof ReadSettings.Type> & { readonly shards?: number },
  config: Config,
): Step<typeof ingest.outputs>["outputs"] {
  const [own, reading, { shards }] = [findOwnFormat(dataset, config), { clean: true, ...dataset }, dataset];
  if (!own) return step(ingest, subjects, { data: dataSource(name, dataset) }, reading, { shards }).outputs;
  const data = dataSource(name, { ...dataset, formats: [applySettings(own.part, own.settings)] });
  return listUnder(
    "ingest",
    step(own.part.stage, subjects, { data }, { ...reading, format: own.settings }, { shards }),
  );
}

/** In the order of their listing. What each rejects is under its name. */
export function applyOwnFilters(dataset: string, pairs: Table<Pair>, config: Config) {
  const rejected: Record<string, Table<Rejected>> = {};
  let kept = pairs;
  for (const { part, settings } of listParts<Filter>(config, "filter")) {
    const outputs = listUnder("filter", step(part.stage, [part.name, dataset], { rows: kept }, settings));
    [kept, rejected[`filter ${part.name}`]] = [outputs.kept, outputs.rejected];
  }
  return { kept, rejected };
}

const cellsOf = new WeakMap<Corpus, Cell[]>();

/** Nothing is known of what they learnt from, so they count as external, and are audited against every training set. */
export function runOwnSystems(corpus: Corpus, config: Config): Cell[] {
  const { name: test, splits } = corpus;
  const cells =
    cellsOf.get(corpus) ??
    listParts<System>(config, "system").map(({ part, settings }): Cell => {
      const { predictions } = listUnder("system", step(part.stage, [part.name, test], { rows: splits.test }, settings));
      return { system: part.name, test, predictions, role: "external" };
    });
  cellsOf.set(corpus, cells);
  return cells;
}

export const isOwnSystem = ({ predictions }: Cell): boolean => predictions.step.identity.stage === "system";

/** A table tells its rows apart by name. */
export function checkSystemNames<Each extends Cell>(cells: readonly Each[]): readonly Each[] {
  const others = new Set(cells.flatMap((cell) => (isOwnSystem(cell) ? [] : cell.system)));
  const taken = cells.find((cell) => isOwnSystem(cell) && others.has(cell.system));
  if (taken) throw new InputError({ message: `Another system is already named ${taken.system}. Rename yours.` });
  return cells;
}
