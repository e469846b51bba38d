/** A user's pipeline gets the Sunto that runs it when it imports "sunto", whether or not its project has one. */
import { registerHooks } from "node:module";

const entry = new URL("../library/index.ts", import.meta.url).href;
let isRegistered = false;

export function importPipelineModule(url: string): Promise<{ default?: unknown }> {
  if (!isRegistered)
    registerHooks({ resolve: (name, context, next) => next(name === "sunto" ? entry : name, context) });
  isRegistered = true;
  return import(url);
}
