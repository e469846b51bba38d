/** The metrics beside ROUGE, on summaries from files, outside any pipeline. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { openStore } from "../../artifacts/store.ts";
import { listParts, loadExtensions } from "../../config/extensions.ts";
import { resolveSettings } from "../../config/merge.ts";
import { openSharedMemos } from "../../engine/cache/memo.ts";
import { SharedMemos } from "../../engine/graph/services.ts";
import { attempt, InputError, type Problem } from "../../schemas/errors.ts";
import { signMetric } from "../../schemas/metric.ts";
import type { Part } from "../../schemas/part.ts";
import { builtInMetrics, chooseMetrics, readSettings } from "../../stages/metrics/catalogue.ts";
import type { DefinedMetric, FileMetric, FilePair } from "../../stages/metrics/metric.ts";
import { printable } from "../../text/columns.ts";
import { detectLanguage } from "../../text/language.ts";
import type { Measure } from "./measures.ts";
import type { MetricFlags } from "./metric-flags.ts";
import { showProgress } from "./progress.ts";
import { openWorkspace, provideTensors } from "./workspace.ts";

interface Chosen {
  readonly metric: FileMetric;
  readonly settings: object;
  /** As the user spelled it. Its fields are named after it. */
  readonly name: string;
  readonly isOwn: boolean;
}

export interface Choice {
  readonly rouge: boolean;
  readonly others: readonly Chosen[];
  /** All of the extensions'. */
  readonly parts: readonly Part[];
}

function adoptOwn(metric: DefinedMetric, settings: object): Chosen {
  const scoreFile: FileMetric["scoreFile"] = (pairs) =>
    Effect.map(
      metric.scorePairs(
        pairs.map(({ id, source, references: [target], prediction, language }) => ({
          id,
          source,
          target,
          prediction,
          language,
        })),
        settings,
      ),
      (rows) => ({ rows, signature: signMetric(metric.name, settings) }),
    );
  return { metric: { ...metric, reads: "references", scoreFile }, settings, name: metric.name, isOwn: true };
}

/** `--metric-model ID` is for the one chosen metric that runs a model. */
function assignModels(chosen: readonly Chosen[], given: readonly string[]): Chosen[] {
  const takers = chosen.filter(({ metric }) => metric.findModel);
  const models = new Map<Chosen, string>();
  for (const text of given) {
    const named = takers.find(({ name }) => text.toLowerCase().startsWith(`${name.toLowerCase()}=`));
    if (!named && takers.length !== 1) {
      const remedy = takers[0]
        ? `${takers.map(({ name }) => name).join(" and ")} each run one. Write NAME=ID, as in ${takers[0].name}=${text}.`
        : "none of the chosen metrics runs one. Choose one with --metric, such as faithfulness.";
      throw new InputError({ message: `--metric-model names a model, but ${remedy}` });
    }
    const taker = named ?? takers[0];
    if (models.has(taker))
      throw new InputError({ message: `--metric-model names two models for ${taker.name}. Give one.` });
    models.set(taker, named ? text.slice(named.name.length + 1) : text);
  }
  return chosen.map((each) =>
    models.has(each) ? { ...each, settings: { ...each.settings, model: models.get(each) } } : each,
  );
}

/** `usual` are the metrics for when neither a flag nor a config names any. */
export async function chooseFileMetrics(flags: MetricFlags, usual: readonly string[]): Promise<Choice> {
  const groups = ["metrics", "parts", ...builtInMetrics.slice(1).map(({ name }) => name)];
  const stray = flags.set.find((each) => !groups.includes(each.trim().split(/[.=\s]/)[0]));
  if (stray) {
    const known = groups.filter((name) => !name.includes("+")).join(", ");
    throw new InputError({ message: `--set ${stray} is no setting of this command. It takes those under ${known}.` });
  }
  const given = await loadExtensions(flags.extension);
  const listed = given.length > 0 ? [`extensions=${JSON.stringify(flags.extension)}`] : [];
  const unset = given.find(({ kind, name, settings }) => {
    const isSet = flags.config !== undefined || flags.set.some((each) => each.startsWith(`parts.${name}`));
    return kind === "metric" && settings && !isSet && !Schema.is(Schema.toEncoded(settings as Schema.Top))({});
  });
  if (unset) {
    throw new InputError({
      message: `The metric ${unset.name} has a setting with no default. Give it one, or use --set parts.${unset.name}.NAME=VALUE.`,
    });
  }
  const isConfigured = flags.config !== undefined || flags.set.some((each) => each.trim().startsWith("parts"));
  const shorthands = { pipeline: "finetune", data: [], crawl: [], model: [] };
  const { config, axes } = await resolveSettings({
    ...shorthands,
    config: flags.config,
    set: [...(isConfigured ? listed : []), ...flags.set],
  });
  const swept = axes.find(({ path, values }) => groups.includes(path[0]) && values.length > 1);
  if (swept)
    throw new InputError({
      message: `${swept.path.join(".")} has several values, and this command makes no sweep. Give one.`,
    });

  const extensions = given.length > 0 ? flags.extension : config.extensions;
  const own = listParts<DefinedMetric>({ extensions, parts: config.parts }, "metric");
  const isListed = flags.config !== undefined || flags.set.some((each) => /^\s*metrics\s*=/.test(each));
  const configured = [...(isListed ? config.metrics : usual), ...(config.bertScore.enabled ? ["bertScore"] : [])];
  const names = flags.metric.length > 0 ? flags.metric.flatMap((each) => each.split(",")) : configured;
  const metrics = chooseMetrics(
    names,
    own.map(({ part }) => part),
    flags.metric.length > 0 ? "--metric" : "metrics",
  );
  const builtIn = (metrics.filter(({ name }) => name !== "rouge") as FileMetric[]).map((metric) => ({
    metric,
    settings: readSettings(metric, config),
    name: names.find((name) => name.toLowerCase() === metric.name.toLowerCase()) as string,
    isOwn: false,
  }));
  return {
    rouge: builtIn.length < metrics.length,
    others: [...assignModels(builtIn, flags.metricModel), ...own.map(({ part, settings }) => adoptOwn(part, settings))],
    parts: await loadExtensions(extensions),
  };
}

/** A pair whose language may be unknown, with its file and row. */
export type PlacedPair = Omit<FilePair, "language"> & { readonly language?: string; readonly place: string };

function checkPairs({ metric, name, isOwn }: Chosen, pairs: readonly PlacedPair[]): void {
  const several = pairs.find(({ references }) => references.length > 1);
  if (isOwn && several) {
    throw new InputError({
      message: `${several.place} has several references, and your metrics take one. Give them a column with one, by --reference-column.`,
    });
  }
  const bare = metric.reads === "source" && pairs.find(({ source }) => !source);
  if (!bare) return;
  const cause =
    bare.source === undefined
      ? 'these pairs have no column that is plainly it. Give the references as a table with a column "source", or name it with --source-column'
      : `${bare.place} has none. Give every row its article`;
  throw new InputError({ message: `The metric ${name} reads the article, and ${cause}.` });
}

/** The language of a short text is sometimes mistaken, so a few pairs do not make a file mixed. */
function findLanguage(pairs: readonly FilePair[]): string | undefined {
  const groups = [...Map.groupBy(pairs, ({ language }) => language)];
  return groups.find(([, group]) => group.length >= 0.8 * pairs.length)?.[0];
}

/** Every metric's needs are checked, and its model is found, before any weights are fetched or any pair is scored. */
export const measurePairs = Effect.fnUntraced(function* (
  { others }: Choice,
  given: readonly PlacedPair[],
  flags: MetricFlags,
): Effect.fn.Return<Measure[], Problem> {
  const pairs = given.map((pair) => {
    const texts = [...pair.references, pair.prediction, pair.source ?? ""];
    return { ...pair, language: pair.language ?? detectLanguage(texts.join("\n")) };
  });
  const language = findLanguage(pairs);
  const sources = yield* attempt(async () => {
    for (const each of others) checkPairs(each, given);
    return others.map(({ metric, settings }) => metric.findModel?.(settings, language));
  });
  const workspace = sources.some(Boolean) && (yield* openWorkspace(flags, { write: false }));
  const models = yield* Effect.forEach(
    sources,
    (source) => (workspace && source?.resolve(workspace)) || Effect.undefined,
  );
  // A served model's answers are paid for, so the store keeps them. Nothing else writes to it.
  const memos: SharedMemos["Service"] = {
    open: (name, onWait) =>
      Effect.flatMap(openStore(flags.store, { write: true }), (store) =>
        openSharedMemos(store, { write: true }).open(name, onWait),
      ),
  };

  const measure = Effect.fnUntraced(function* ({ metric, settings, name, isOwn }: Chosen, at: number) {
    const { progress } = yield* showProgress();
    const fetched = models[at] && (yield* models[at].fetch((share) => progress(name, share, "downloading")));
    if (workspace && typeof fetched?.place === "string") {
      const CUDA_VISIBLE_DEVICES = workspace.runtime.gpus[0] ?? "";
      Object.assign(process.env, yield* provideTensors(workspace.runtime), { CUDA_VISIBLE_DEVICES });
    }
    const context = { language, model: fetched?.place ?? "", progress: (share: number) => progress(name, share) };
    const {
      rows,
      signature,
      corpus,
      details,
      notes = [],
    } = yield* Effect.provideService(metric.scoreFile(pairs, settings, context), SharedMemos, memos);
    for (const note of notes) console.error(printable(note));
    return metric.columns.map(({ key, heading }, place): Measure => {
      const field = key === metric.name || (key === "f" && !isOwn) ? name : `${name}_${key}`;
      const values = rows.map((row) => row[key]);
      const more = place === 0 ? details : undefined;
      return { field, name: isOwn ? heading : field, heading, values, signature, corpus: corpus?.[key], details: more };
    });
  }, Effect.scoped);
  return (yield* Effect.forEach(others, measure)).flat();
});
