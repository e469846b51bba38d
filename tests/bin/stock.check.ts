/** Set-up without conda. npm is real; a server on loopback stands in for Google's, and serves the tests' own binding. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { createMachine, needsRuntime } from "./machine.ts";

const pack = (folder, name) => execFileSync("tar", ["-czf", "-", "-C", folder, name]);

test("without conda, tfjs-node-gpu's own script fetches the library and the binding", needsRuntime, async (t) => {
  const machine = createMachine({
    main: `import { checkTensorRuntime, chooseTensorRuntime, provideTensorRuntime } from "../bin/setup/tensors.js";
      const runtime = chooseTensorRuntime("auto");
      await provideTensorRuntime(runtime);
      console.log(runtime.tensorflow, await checkTensorRuntime(runtime));`,
  });
  machine.write(join(machine.home, "lib", "libtensorflow.so.2.9.1"), "");
  const library = pack(machine.home, "lib");
  const binding = pack(join(process.env.SUNTO_RUNTIME, "node_modules/@tensorflow/tfjs-node-gpu/lib"), "napi-v8");
  const requests = [];
  const server = createServer(({ url }, response) => {
    requests.push(url);
    const body = url.startsWith("/binding/") ? binding : library;
    response.writeHead(200, { "content-length": body.length }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const origin = `http://127.0.0.1:${server.address().port}`;

  const programs = join(machine.home, "programs");
  mkdirSync(programs);
  symlinkSync("/bin/sh", join(programs, "sh"));
  const { stdout, stderr, code } = await machine.run([], {
    ...process.env,
    PATH: programs,
    SUNTO_CACHE: join(machine.home, "cache"),
    TFJS_NODE_CDN_STORAGE: `${origin}/`,
    npm_config_tfjs_binding_binary_host_mirror: `${origin}/binding/`,
    // Should the script fall back to node-gyp, this keeps it from downloading Node's headers.
    npm_config_nodedir: machine.home,
  });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^stock .* 2\.\d+\.\d+\n$/);
  assert.match(requests.join(" "), /^\S+libtensorflow\S+cpu\S+ \/binding\/napi-v8\/4\.22\.0\/\S+$/);
});
