/**
 * Preloaded, to shorten every start. Node resolves an import anew for each module that names it, though the answer
 * depends only on that module's folder. Users' modules are left to Node, since they may change during a run.
 */
import { lstatSync } from "node:fs";
import { type ResolveFnOutput, registerHooks } from "node:module";
import { fileURLToPath } from "node:url";
import { isOwn } from "./resolution.ts";

const known = new Map<string, ResolveFnOutput>();
const fixed = new Map<string, boolean>();

function isFixed(url: string): boolean {
  if (!fixed.has(url))
    fixed.set(url, url.startsWith("file:") && (url.includes("/node_modules/effect/") || isOwn(fileURLToPath(url))));
  return fixed.get(url) as boolean;
}

/** Sunto and Effect are all ES modules, so a relative path among them needs no search for a package.json. */
function locate(url: string): ResolveFnOutput | undefined {
  const isPlain =
    /\.[jt]s$/.test(url) && isFixed(url) && lstatSync(fileURLToPath(url), { throwIfNoEntry: false })?.isFile();
  return isPlain ? { url, format: url.endsWith(".ts") ? "module-typescript" : "module" } : undefined;
}

registerHooks({
  resolve(specifier, context, next) {
    const { parentURL = "", importAttributes } = context;
    if (!isFixed(parentURL) || !context.conditions.includes("import") || importAttributes?.type)
      return next(specifier, context);
    const isRelative = specifier.startsWith(".");
    const name = isRelative
      ? new URL(specifier, parentURL).href
      : `${parentURL.slice(0, parentURL.lastIndexOf("/"))} ${specifier}`;
    if (!known.has(name))
      known.set(name, { ...((isRelative && locate(name)) || next(specifier, context)), shortCircuit: true });
    return known.get(name) as ResolveFnOutput;
  },
});
