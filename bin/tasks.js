/** The developers' commands behind `npm test`, `npm run lint` and the like. Each does its own set-up. */
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { cacheFolder, packageFolder } from "./setup/cache.js";
import { provideDependencies } from "./setup/dependencies.js";
import { launch } from "./setup/launch.js";
import { provideNode } from "./setup/node.js";
import { provideBenchmarkPeers, providePeers } from "./setup/peers.js";
import { prependPath } from "./setup/programs.js";
import { chooseTensorRuntime, provideTensorRuntime } from "./setup/tensors.js";

/** @type {Record<string, string>} */
const suites = { test: "tests/**/*.test.ts", "test:real": "tests/**/*.check.ts" };

/** @type {Record<string, string>} */
const scripts = { declare: "tests/releases/declare.ts", docs: "tests/docs/write.ts" };

const [task, ...args] = process.argv.slice(2);

await launch(async () => {
  const node = await provideNode();
  await provideDependencies(node, { dev: true });
  const env = prependPath(node);
  if (!(task in suites) && !(task in scripts) && task !== "bench")
    return { program: join(packageFolder, "node_modules", ".bin", task), args, env };

  const tensors = await provideTensorRuntime(chooseTensorRuntime("cpu"));
  if (task in scripts) {
    const main = ["--disable-warning=ExperimentalWarning", join(packageFolder, scripts[task])];
    return { program: node, args: [...main, ...args], env: { ...env, ...tensors } };
  }
  if (task === "bench") {
    const main = ["--disable-warning=ExperimentalWarning", join(packageFolder, "bench", "main.ts"), ...args];
    return { program: node, args: main, env: { ...env, ...tensors, SUNTO_TEST_PYTHON: await provideBenchmarkPeers() } };
  }
  const python = process.env.SUNTO_TEST_PYTHON || (await providePeers());
  const options = [`--test-concurrency=${availableParallelism()}`, ...args.filter((arg) => arg.startsWith("-"))];
  // The tests' servers are on loopback, where this machine's own proxy may be too.
  const no_proxy = `${process.env.no_proxy || process.env.NO_PROXY || ""},127.0.0.1,localhost`;
  const files = args.filter((arg) => !arg.startsWith("-"));
  return {
    program: node,
    args: ["--disable-warning=ExperimentalWarning", "--test", ...options, ...(files.length ? files : [suites[task]])],
    env: {
      NODE_COMPILE_CACHE: join(cacheFolder(), "compiled"),
      ...env,
      ...tensors,
      no_proxy,
      SUNTO_TEST_PYTHON: python,
    },
  };
});
