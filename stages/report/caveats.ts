/** The notes without which a table of scores would mislead: row caps, leaks, texts that were cut, and signatures. */
import { percent, whole } from "../../formats/tables/numbers.ts";
import { listTelling } from "../../schemas/metric.ts";
import { type Cut, type System, seedField } from "./systems.ts";

const [mostNames, mostCuts, mostLetters] = [4, 4, 12];

function listNames(systems: readonly System[]): string {
  const names = [...new Set(systems.map(({ name }) => name))];
  const shown = names.length > mostNames ? names.slice(0, mostNames - 1) : names;
  return shown.join("; ") + (shown === names ? "" : `; ${names.length - shown.length} more`);
}

function describeCaps(systems: readonly System[]): string[] {
  const cutting = systems.flatMap(({ caps }) => caps).filter(({ kept, rows }) => kept < rows);
  const phrases = cutting.map(({ kept, rows, dataset, setting }) => {
    const split = /(?<=^maxRows\.)\w+/.exec(setting)?.[0].replace("train", "training");
    return `${whole(kept)} of the ${whole(rows)} ${split ? `${split} pairs` : "pairs"} of ${dataset} (${setting})`;
  });
  return phrases.length > 0 ? [`Rows were capped: only ${[...new Set(phrases)].join("; ")}.`] : [];
}

function describePublished(systems: readonly System[]): string[] {
  const phrases = systems.flatMap(({ test, published: { kept, rows } = { kept: 0, rows: 0 } }) =>
    kept < rows ? `${whole(kept)} of the ${whole(rows)} published test pairs of ${test}` : [],
  );
  return phrases.length > 0
    ? [`Rows were filtered or sampled: only ${[...new Set(phrases)].join("; ")} are left.`]
    : [];
}

/** The test pairs that any of the systems may have learnt from. */
export const findLeaked = (systems: readonly System[]): Set<string> =>
  new Set(systems.flatMap(({ leaks }) => leaks.map(({ id }) => id)));

function describeLeaks(systems: readonly System[]): string[] {
  const phrases = [...Map.groupBy(systems, ({ test }) => test)].flatMap(([test, tested]) => {
    const sets = tested.flatMap(({ leaks }) =>
      leaks.map(({ split, dataset }) => `the ${split.replace("train", "training")} set of ${dataset}`),
    );
    const share = `${whole(findLeaked(tested).size)} of the ${whole(tested[0].predictions.size)} test pairs of ${test}`;
    return sets.length > 0 ? `${share}, from ${[...new Set(sets)].join(" and ")}` : [];
  });
  return [`Leaked: ${phrases.join("; ") || "no test pair was found in this run's training or validation sets"}.`];
}

function describeCuts(
  heading: string,
  systems: readonly System[],
  pick: (system: System) => Cut | undefined,
): string[] {
  const cuts = systems.flatMap((system) => [pick(system)].flatMap((cut) => (cut ? { ...cut, system } : [])));
  if (cuts.length === 0) return [];
  const groups = [...Map.groupBy(cuts, ({ share, limit }) => `${percent(share)} at ${limit}`)];
  const shares = cuts.map(({ share }) => share);
  if (shares.every((share) => share === 0)) return [`${heading}: none.`];
  if (groups.length > mostCuts) {
    return [`${heading}: from ${percent(Math.min(...shares))} to ${percent(Math.max(...shares))}, by system.`];
  }
  const phrases = groups.map(([phrase, group]) => `${phrase} (${listNames(group.map(({ system }) => system))})`);
  return [`${heading}: ${phrases.join(", ")}.`];
}

function describeMissing(systems: readonly System[], flaw: "empty" | "refused"): string[] {
  const phrases = systems.flatMap(({ name, predictions, [flaw]: count }) =>
    count ? `${whole(count)} of ${whole(predictions.size)} (${name})` : [],
  );
  return phrases.length > 0 ? [`Outputs ${flaw}, which score worst: ${[...new Set(phrases)].join(", ")}.`] : [];
}

function describeUnwritable(systems: readonly System[]): string[] {
  return [...Map.groupBy(systems, ({ unwritable }) => unwritable)].flatMap(([unwritable, group]) => {
    if (!unwritable) return [];
    const letters = unwritable.split(" ");
    const rest = letters.length > mostLetters ? ` and ${whole(letters.length - mostLetters)} more` : "";
    return `Letters that cannot be written: ${letters.slice(0, mostLetters).join(" ")}${rest} (${listNames(group)}).`;
  });
}

/** Several seeds are joined by a `+`. Where the systems were not all scored alike, each signature names its own. */
export function listSignatures(systems: readonly System[], of: "scores" | "unicode" = "scores"): string[] {
  const scored = systems.filter((system) => system[of].length > 0);
  const groups = [...Map.groupBy(scored, (system) => system[of][0].signature.replace(seedField, "")).values()];
  return groups.map((group) => {
    const seeds = new Set(group.map((system) => seedField.exec(system[of][0].signature)?.[0]));
    const signature = group[0][of][0].signature.replace(seedField, [...seeds].join("+"));
    return groups.length > 1 ? `${signature} (${listNames(group)})` : signature;
  });
}

export function listCaveats(systems: readonly System[]): string[] {
  return [
    ...describeCaps(systems),
    ...describePublished(systems),
    ...describeLeaks(systems),
    ...describeCuts("Inputs cut", systems, ({ inputsCut }) => inputsCut),
    ...describeCuts("Outputs cut", systems, ({ outputsCut }) => outputsCut),
    ...describeMissing(systems, "empty"),
    ...describeMissing(systems, "refused"),
    ...describeUnwritable(systems),
  ];
}

/** Of the metrics beside ROUGE. */
export const listMetricSignatures = (systems: readonly System[]): string[] =>
  listTelling(systems.flatMap(({ metrics }) => [...metrics.values()].flatMap(({ signature }) => signature ?? [])));
