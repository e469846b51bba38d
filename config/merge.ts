/** The one merge: the defaults, the profile, the config file, the shorthands and each --set, and then the sweep. */
import * as Predicate from "effect/Predicate";
import * as Record from "effect/Record";
import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import * as SchemaIssue from "effect/SchemaIssue";
import * as Struct from "effect/Struct";
import type { Labels } from "../engine/graph/identity.ts";
import { InputError } from "../schemas/errors.ts";
import type { Part } from "../schemas/part.ts";
import { suggest } from "../schemas/suggestions.ts";
import { checkNames, readDefaults, type Settings } from "./declaration.ts";
import { loadExtensions } from "./extensions.ts";
import { readAssignment, readConfigFile, readShorthands, type Shorthands } from "./layers.ts";
import { type ProfileName, profiles } from "./profiles.ts";
import { Config } from "./settings.ts";
import { type Axis, expandSweep, findAxes } from "./sweeps.ts";

export interface SettingFlags extends Shorthands {
  readonly profile?: ProfileName;
  readonly config?: string;
  readonly set: readonly string[];
  readonly refresh?: boolean;
}

export interface Resolved {
  readonly profile: ProfileName;
  /** As given, with the lists of a sweep. */
  readonly settings: Settings;
  readonly axes: readonly Axis[];
  /** Each combination of the axes' values. */
  readonly variants: readonly { readonly labels: Labels; readonly config: Config }[];
  /** The first variant's. */
  readonly config: Config;
}

/** The two lists that a profile fills, and the settings that say where one of their members comes from. */
const origins = { datasets: ["source", "files", "site"], models: ["source", "scratch"] } as const;
type List = keyof typeof origins;
const lists = Record.keys(origins);

const membersOf = (settings: Settings, list: string): Settings => (settings[list] ?? {}) as Settings;

const hasOrigin = (list: List, member: unknown): boolean =>
  Predicate.isObject(member) && origins[list].some((name) => name in member);

const hasNoModels = ({ models }: Settings): boolean => Predicate.isObject(models) && Record.isEmptyRecord(models);

function merge(base: Settings, layer: Settings): Settings {
  const merged = Record.map(layer, (value, name) =>
    Predicate.isObject(base[name]) && Predicate.isObject(value) ? merge(base[name], value) : value,
  );
  return { ...base, ...merged };
}

/** `models: {}` merges nothing, so it is free to mean "no models". */
const addLayer = (base: Settings, layer: Settings): Settings =>
  merge(hasNoModels(layer) ? { ...base, models: {} } : base, layer);

function decode<A>(schema: Schema.Codec<A, unknown>, settings: Settings): A {
  const result = Schema.decodeUnknownResult(schema)(settings, { errors: "all" });
  if (Result.isSuccess(result)) return result.success;
  const { issues } = SchemaIssue.makeFormatterStandardSchemaV1()(result.failure.issue);
  const lines = issues.map(({ path = [], message }) => {
    const value = path.reduce((inner: unknown, name) => (inner as Settings | undefined)?.[name as string], settings);
    if (value === undefined) return `The setting ${path.join(".")} is missing, and has no default. Set it.`;
    const shown = JSON.stringify(value).replace(/(\/\/[^/":]*:)[^/"]*@/g, "$1[password]@");
    return `The setting ${path.join(".")} is ${shown}. ${message.replace(" | undefined", "")}.`;
  });
  throw new InputError({ message: lines.join("\n") });
}

/** The extensions come first, since their parts declare settings of their own. */
async function loadParts(file: Settings, assignments: readonly string[]): Promise<Part[]> {
  const last = assignments.findLast((assignment) => /^\s*extensions\s*=/.test(assignment));
  const given = last === undefined ? file : await readAssignment(Config.ast, last, {});
  const { extensions } = decode(Config.mapFields(Struct.pick(["extensions"])), { extensions: [], ...given });
  return loadExtensions(extensions);
}

/** Every setting, with those that the given parts declare. */
function declareParts(parts: readonly Part[]): Schema.Codec<typeof Config.Type, unknown> {
  const fields = Object.fromEntries(parts.map(({ name, settings = Schema.Struct({}) }) => [name, settings]));
  const all: Schema.Top = Schema.Struct({ ...Config.fields, parts: Schema.Struct(fields) });
  return all as Schema.Codec<typeof Config.Type, unknown>;
}

/** The profile, less what the user's `layers` put something in place of. `own` is their merge. */
function chooseProfile(named: ProfileName | undefined, shorthands: Settings, own: Settings, layers: Settings[]) {
  const supplied = lists.filter((list) => Object.values(membersOf(own, list)).some((each) => hasOrigin(list, each)));
  const profile = named ?? (supplied.length > 0 || "rewriting" in shorthands ? "laptop" : "sample");
  // Someone who brings data and names no profile has not asked for a profile's data too.
  const dropped: string[] = named ? lists.filter((list) => list in shorthands) : [...supplied];
  // Nor for its row caps, which are there to make the profile's own large datasets fit.
  if (!named && supplied.includes("datasets")) dropped.push("maxRows");
  if (layers.some(hasNoModels)) dropped.push("models");
  const kept = Record.filter(profiles[profile] as Settings, (_, name) => !dropped.includes(name));

  // A member that gets another source keeps only the settings that did not belong to the old one.
  const renew = (list: List, keep: readonly string[]): Settings =>
    Record.map(membersOf(kept, list), (member, name) =>
      hasOrigin(list, membersOf(own, list)[name]) ? Struct.pick(member as Settings, keep) : member,
    );
  const models = renew("models", ["train", "generate", "evaluateOnly", "pivot"]);
  return { profile, layer: { ...kept, datasets: renew("datasets", []), models } };
}

/** Drops the members that were set to null, and refuses those that are misnamed or come from nowhere. */
function checkMembers(list: List, members: unknown): unknown {
  if (!Predicate.isObject(members)) return members ?? {};
  const present = Object.entries(members).filter(([, member]) => member !== null);
  for (const [name, member] of present) {
    if (!/^[\p{L}\p{N}][\p{L}\p{N}_.-]*$/u.test(name)) {
      throw new InputError({
        message: `"${name}" cannot name one of the ${list}. Use letters, digits, "-", "_" and ".".`,
      });
    }
    if (!Predicate.isObject(member) || hasOrigin(list, member)) continue;
    const others = present.filter(([, other]) => hasOrigin(list, other)).map(([other]) => other);
    const hint = others.length > 0 ? ` ${suggest(name, others)}` : "";
    throw new InputError({ message: `${list}.${name} has settings but no source.${hint}` });
  }
  return Object.fromEntries(present);
}

function checkPredictions({ predictions, datasets }: Config): void {
  const names = Object.keys(datasets);
  for (const [name, { dataset }] of Object.entries(predictions)) {
    if (dataset === undefined ? names.length === 1 : names.includes(dataset)) continue;
    throw new InputError({
      message: `Set predictions.${name}.dataset to the one that it summarizes: ${names.join(", ")}.`,
    });
  }
}

export async function resolveSettings(flags: SettingFlags): Promise<Resolved> {
  const file = flags.config === undefined ? {} : await readConfigFile(flags.config);
  const parts = await loadParts(file, flags.set);
  const schema = declareParts(parts);
  checkNames(schema.ast, Struct.pick(file, ["parts"]), flags.config ?? "");

  const shorthands = readShorthands(flags, file);
  const layers = [{ parts: Object.fromEntries(parts.map(({ name }) => [name, {}])) }, file, shorthands];
  const mergeLayers = (): Settings => layers.reduce(addLayer, {});
  for (const assignment of flags.set) layers.push(await readAssignment(schema.ast, assignment, mergeLayers()));
  const own = mergeLayers();

  const { profile, layer } = chooseProfile(flags.profile, shorthands, own, layers);
  const settings = [layer, own].reduce(merge, readDefaults(Config));
  for (const list of lists) settings[list] = checkMembers(list, settings[list]);

  const live = { datasets: Object.keys(membersOf(shorthands, "datasets")), refresh: flags.refresh ?? false };
  const chosen = [layer, own].flatMap((each) => Object.keys(membersOf(each, "train")));
  const axes = findAxes(schema.ast, settings);
  const variants = expandSweep(axes, settings).map(({ labels, settings }) => ({
    labels,
    // A part's settings stay as they were given, which is plain JSON. `listParts` decodes them.
    config: { ...decode(schema, settings), parts: settings.parts as Config["parts"], live, chosen },
  }));
  checkPredictions(variants[0].config);
  return { profile, settings, axes, variants, config: variants[0].config };
}
