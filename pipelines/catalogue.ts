/** The built-in pipelines, by the names that commands take. */
import type { Pipeline } from "../engine/pipeline.ts";
import type { Config } from "./config.ts";
import { datasets } from "./datasets.ts";
import { finetune } from "./finetune.ts";
import { full } from "./full.ts";
import { italian } from "./italian.ts";
import { rewriting } from "./rewriting.ts";

export const catalogue: Readonly<Record<string, (config: Config) => Pipeline>> = {
  datasets,
  finetune,
  italian,
  rewriting,
  full,
};
