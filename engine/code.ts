/** A stage's code: its module, all that this imports locally, and the versions of the libraries that they use. */
import { existsSync, realpathSync } from "node:fs";
import { findPackageJSON, isBuiltin } from "node:module";
import { dirname, join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as Effect from "effect/Effect";
import { readJson } from "../artifacts/files.ts";
import manifest from "../package.json" with { type: "json" };
import type { Problem } from "../schemas/errors.ts";
import type { FileHashes } from "./file-hashes.ts";
import { type ModuleFacts, readModule } from "./syntax.ts";

/** Stands for engine/ and artifacts/ in every key. Raise it when a change there alters what stages produce. */
export const engineVersion = 1;

const product = join(import.meta.dirname, "..");
const versioned = ["engine", "artifacts"].map((folder) => join(product, folder, "/"));

export interface Code {
  /** Each module's hash, by a name for people. Only the hashes enter keys. */
  readonly modules: Readonly<Record<string, string>>;
  readonly libraries: Readonly<Record<string, string>>;
  /** Each module's hash by its path, for a worker to check that it runs this very code. */
  readonly paths: Readonly<Record<string, string>>;
}

export function factsOf(hashes: FileHashes, path: string): Effect.Effect<ModuleFacts, Problem> {
  return hashes.derive(`syntax-${engineVersion}`, path, readModule);
}

/** The installed version; undefined for a library that is loaded from elsewhere, as the tensor runtime is. */
const versionOf = Effect.fnUntraced(function* (library: string, importer: string) {
  const file = yield* Effect.try(() => findPackageJSON(library, importer)).pipe(Effect.orElseSucceed(() => undefined));
  return file ? (yield* readJson<{ version?: string }>(file))?.version : undefined;
});

/** Gives a function from a stage's module URL to its code. It looks at each module once. */
export function createCodeReader(hashes: FileHashes): (module: string) => Effect.Effect<Code, Problem> {
  const seen = new Map<string, { hash: string; locals: string[]; libraries: Record<string, string> }>();

  const inspect = Effect.fnUntraced(function* (path: string) {
    const facts = yield* factsOf(hashes, path);
    const locals: string[] = [];
    const libraries: Record<string, string> = facts.usesIcu ? { ICU: process.versions.icu ?? "none" } : {};
    for (const specifier of facts.imports.filter((name) => !isBuiltin(name))) {
      if (/^(\.|\/|file:)/.test(specifier)) {
        const local = fileURLToPath(new URL(specifier, pathToFileURL(path)));
        if (existsSync(local)) locals.push(realpathSync(local));
      } else {
        const library = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
        const version = library === manifest.name ? manifest.version : yield* versionOf(library, path);
        if (version) libraries[library] = version;
      }
    }
    const module = {
      hash: facts.hash,
      locals: locals.filter((l) => !versioned.some((v) => l.startsWith(v))),
      libraries,
    };
    seen.set(path, module);
    return module;
  });

  return Effect.fnUntraced(function* (url: string) {
    const entry = fileURLToPath(url);
    const code = { modules: {}, libraries: {}, paths: {} } as Record<keyof Code, Record<string, string>>;
    const paths = new Set([entry]);
    for (const path of paths) {
      const { hash, locals, libraries } = seen.get(path) ?? (yield* inspect(path));
      code.modules[relative(path.startsWith(join(product, "/")) ? product : dirname(entry), path)] = hash;
      code.paths[path] = hash;
      Object.assign(code.libraries, libraries);
      for (const local of locals) paths.add(local);
    }
    return code;
  });
}
