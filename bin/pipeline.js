#!/usr/bin/env node
/** The `pipeline` command. It runs on Node 20, provides what the program needs, and starts it on a newer Node. */
import { join, sep } from "node:path";
import { cacheFolder, packageFolder } from "./setup/cache.js";
import { provideDependencies } from "./setup/dependencies.js";
import { launch } from "./setup/launch.js";
import { provideNode } from "./setup/node.js";

await launch(async () => {
  const node = await provideNode();
  await provideDependencies(node, { dev: false });
  const isInstalled = packageFolder.split(sep).includes("node_modules");
  return {
    program: node,
    args: [
      "--disable-warning=ExperimentalWarning",
      ...(isInstalled ? [`--import=${new URL("type-stripping.js", import.meta.url)}`] : []),
      `--import=${new URL("../engine/graph/resolution-cache.ts", import.meta.url)}`,
      join(packageFolder, "cli", "main.ts"),
      ...process.argv.slice(2),
    ],
    env: { NODE_COMPILE_CACHE: join(cacheFolder(), "compiled"), ...process.env },
  };
});
