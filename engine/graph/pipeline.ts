/** Wiring: a step is a stage with its subjects, inputs and settings, and a pipeline is the steps that it wants. */
import type * as Effect from "effect/Effect";
import * as Predicate from "effect/Predicate";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import * as SchemaAST from "effect/SchemaAST";
import { hashValue } from "../../artifacts/hashes.ts";
import type { Store } from "../../artifacts/store.ts";
import { InputError, type Problem } from "../../schemas/errors.ts";
import type { FileHashes } from "../cache/file-hashes.ts";
import type { Pins } from "../cache/pins.ts";
import { type Identity, printId } from "./identity.ts";
import type { FilesPort, ManyPort, Port } from "./ports.ts";
import type { Inputs, Outputs, Stage } from "./stage.ts";
import { checkWires } from "./wiring.ts";

export interface Output<P extends Port = Port> {
  readonly port: P;
  readonly step: Step;
  readonly name: string;
}

export interface Resolved<Place = unknown> {
  /** Stands for the content in keys. */
  readonly hash: string;
  /** The files behind it that may be edited while a task waits or runs. */
  readonly paths?: readonly string[];
  /** Brings the content to this machine. Called only when a stage must really read it. */
  fetch(progress: (share: number) => void): Effect.Effect<{ readonly place: Place; readonly bytes: number }, Problem>;
}

export interface SourceTools {
  readonly hashes: FileHashes;
  readonly pins: Pins;
  /** To read only: `plan` resolves sources too. */
  readonly store: Store;
}

/** Content from outside the store: the user's files, or a Hub repository. */
export interface Source<P extends Port = Port> {
  readonly port: P;
  resolve(
    tools: SourceTools,
  ): Effect.Effect<Resolved<P extends FilesPort<string, infer Place> ? Place : never>, Problem>;
}

export type Wire<P extends Port = Port> = Output<P> | Source<P>;

type AllWires<I extends Inputs> = {
  readonly [Name in keyof I]: I[Name] extends ManyPort<infer Each>
    ? Readonly<Record<string, Wire<Each>>>
    : Wire<Extract<I[Name], Port>>;
};

type Optional<I extends Inputs> = { [Name in keyof I]: I[Name] extends { optional: true } ? Name : never }[keyof I];
type Wires<I extends Inputs> = Omit<AllWires<I>, Optional<I>> & Partial<AllWires<I>>;

/** A pipeline's file that assigns to a stage's variables, with the settings that it read. A worker runs it again. */
export interface Wiring {
  readonly module: string;
  readonly config: object;
}

export interface Step<O extends Outputs = Outputs> {
  readonly identity: Identity;
  /** Its identity, printed. */
  readonly id: string;
  readonly stage: Stage;
  /** By input name; the members of a `many` input are under `name/member`. */
  readonly inputs: Readonly<Record<string, Wire>>;
  readonly settings: object;
  /** How many shards its tables have. By default as many as its inputs', or else 8. */
  readonly shards?: number;
  readonly outputs: { readonly [Name in keyof O]: Output<O[Name]> };
  readonly wiring?: Wiring;
}

export interface Pipeline {
  /** What these read is part of the pipeline too. */
  readonly steps: readonly Step[];
  /** A folder with report.html, and summary.txt for the terminal. */
  readonly report?: Output;
}

const isStage = (value: unknown): boolean =>
  Predicate.hasProperty(value, "inputs") && Predicate.hasProperty(value, "run");

export const isStep = (value: unknown): value is Step =>
  Predicate.hasProperty(value, "identity") && Predicate.hasProperty(value, "stage");

function decodeSettings<Settings>(id: string, schema: Schema.Codec<Settings>, settings: Settings): Settings {
  try {
    return Schema.decodeSync(schema)(settings);
  } catch (cause) {
    throw new InputError({
      message: `The settings of ${id} are wrong: ${(cause as Error).message.replace(/\s+/g, " ")}`,
    });
  }
}

export function step<I extends Inputs, O extends Outputs, Settings extends object>(
  stage: Stage<I, O, Settings>,
  subjects: readonly string[],
  inputs: NoInfer<Wires<I>>,
  settings: NoInfer<Settings>,
  options: { readonly shards?: number } = {},
): Step<O> {
  if (!isStage(stage) || !Array.isArray(subjects))
    throw new InputError({ message: "step takes a stage, a list of subjects, its inputs and its settings." });
  const identity = { stage: stage.name, subjects, sweep: {} };
  const [id, outputs] = [printId(identity), {} as Record<string, Output>];
  const made: Step = {
    identity,
    id,
    stage: stage as unknown as Stage,
    inputs: checkWires(id, stage.inputs, inputs),
    // Decoding drops what the stage does not declare, so that it stays out of the key.
    settings: decodeSettings(id, stage.settings, settings),
    shards: options.shards,
    outputs,
  };
  for (const [name, port] of Object.entries(stage.outputs)) outputs[name] = { port, step: made, name };
  return made as Step<O>;
}

/** A changed copy of a step, which reads the outputs that `outputOf` puts in place of its parents'. */
export function rewire(step: Step, changes: Partial<Step>, outputOf: (output: Output) => Output): Step {
  const inputs = Record.map(step.inputs, (wire) => ("step" in wire ? outputOf(wire) : wire));
  const made = { ...step, ...changes, inputs };
  made.outputs = Record.map(step.outputs, (output) => ({ ...output, step: made }));
  return made;
}

/** A copy of some lists and records, with another step in the place of each that they hold, or hold an output of. */
export function mapSteps<A>(value: A, replace: (step: Step) => Step): A {
  if (Array.isArray(value)) return value.map((each) => mapSteps(each, replace)) as A;
  if (!Predicate.isObject(value)) return value;
  if (isStep(value)) return replace(value) as A;
  if (isStep(value.step)) return replace(value.step).outputs[value.name as string] as A;
  return Record.map(value, (each) => mapSteps(each, replace)) as A;
}

/**
 * The settings that are at their Schema's default or, lacking one, at null. No two values of a setting are both
 * neutral, so an optional one never is: it could be absent too.
 */
export function listNeutral({ stage, settings }: Step): string[] {
  const { ast } = stage.settings;
  if (!SchemaAST.isObjects(ast)) return [];
  return ast.propertySignatures.flatMap(({ name, type }) => {
    if (typeof name !== "string" || SchemaAST.isOptional(type)) return [];
    const value = (settings as Record<string, unknown>)[name];
    const bare =
      type.encoding && Schema.decodeUnknownOption(stage.settings)({ ...Record.remove(settings, name as never) });
    const usual = bare?._tag === "Some" ? (bare.value as Record<string, unknown>)[name] : null;
    return hashValue([value]) === hashValue([usual]) ? [name] : [];
  });
}

export function parentsOf(child: Step): Step[] {
  return [...new Set(Object.values(child.inputs).flatMap((wire) => ("step" in wire ? [wire.step] : [])))];
}

/** The given steps with all that they read, each after its parents. */
export function withAncestors(steps: readonly Step[]): Step[] {
  const ordered = new Map<string, Step>();
  const visit = (each: Step): void => {
    if (ordered.get(each.id) === each) return;
    parentsOf(each).forEach(visit);
    if (ordered.has(each.id)) {
      const remedy = "Rename one, or the dataset or model that it is named after.";
      throw new InputError({ message: `Two stages have the id ${each.id}. ${remedy}` });
    }
    ordered.set(each.id, each);
  };
  steps.forEach(visit);
  return [...ordered.values()];
}

/** Every step of a pipeline, each after its parents. */
export const listSteps = ({ steps, report }: Pipeline): Step[] =>
  withAncestors(report ? [...steps, report.step] : steps);
