/** From the flags of `run`, `plan` or `graph` to a pipeline and the steps chosen of it. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type * as Effect from "effect/Effect";
import type { Pipeline } from "../../engine/pipeline.ts";
import { importPipelineModule } from "../../engine/resolution.ts";
import { type Selection, selectSteps } from "../../engine/selection.ts";
import type { Config } from "../../pipelines/config.ts";
import type { ProfileName } from "../../pipelines/profiles.ts";
import { attempt, InputError, type Problem, toProblem } from "../../schemas/errors.ts";
import { suggest } from "../../schemas/suggestions.ts";
import type { PipelineFlags } from "./flags.ts";

export interface Request {
  readonly profile: ProfileName;
  readonly config: Config;
  /** For the run's record. */
  readonly settings: object;
  readonly pipeline: Pipeline;
  readonly selection: Selection;
}

/** The file's default export is a pipeline, or a function from the settings to one. */
async function importPipeline(file: string, config: Config): Promise<Pipeline> {
  if (!existsSync(file)) throw new InputError({ message: `There is no pipeline file at ${file}.` });
  try {
    const { default: exported } = await importPipelineModule(pathToFileURL(resolve(file)).href);
    const pipeline = typeof exported === "function" ? exported(config) : exported;
    if (Array.isArray(pipeline?.steps)) return pipeline;
  } catch (cause) {
    throw new InputError({ message: `${file} does not load: ${toProblem(cause).message}` });
  }
  throw new InputError({ message: `${file} must have a pipeline, { steps: [...] }, as its default export.` });
}

async function findPipeline(name: string, config: Config): Promise<Pipeline> {
  if (/\.m?[jt]s$/.test(name)) return importPipeline(name, config);
  const { catalogue } = await import("../../pipelines/catalogue.ts");
  if (Object.hasOwn(catalogue, name)) return catalogue[name](config);
  throw new InputError({ message: `There is no pipeline named ${name}. ${suggest(name, Object.keys(catalogue))}` });
}

export function readRequest(flags: PipelineFlags): Effect.Effect<Request, Problem> {
  return attempt(async () => {
    // The settings bring in every stage, which other commands have no need of.
    const { resolveSettings } = await import("./settings.ts");
    const { sweep } = await import("../../pipelines/sweep.ts");
    const { profile, config, settings, variants } = await resolveSettings(flags);
    const built = variants.map(async (each) => ({
      ...each,
      pipeline: await findPipeline(flags.pipeline, each.config),
    }));
    const pipeline = sweep(await Promise.all(built), config);
    return { profile, config, settings, pipeline, selection: selectSteps(pipeline, flags) };
  });
}
