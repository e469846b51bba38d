/** A served model as a row of the tables, from `plan` to `trace`. */
import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { completion, startChatServer } from "../support/chat-server.ts";
import { createProject, waitUntil } from "../support/cli.ts";
import { makePairs, toJsonLines } from "../support/news.ts";

const KEY = "sk-never-in-the-store";
const run = "finetune --config sunto.yaml";
const split = (pairs, name) => pairs.map((pair) => ({ ...pair, split: name }));
const [train, tested] = [split(makePairs(6), "train"), split(makePairs(7, 100), "test")];

const configure = (model) =>
  JSON.stringify({
    datasets: { news: { source: "news.jsonl", language: "it", shards: 1 } },
    filter: { enabled: false },
    baselines: { oracles: [], textRank: null, bestLead: false },
    models: { served: { source: "my-model", keyVariable: "MY_KEY", shots: 2, concurrency: 1, ...model } },
  });

test("no row is paid for twice, flawed answers are shown, and the key stays out of the store", async () => {
  const flawed = [completion("Mezza", { finish: "length" }), completion(""), completion(null, { refusal: "No." })];
  const server = await startChatServer(() => flawed.shift() ?? new Promise(() => {}));
  const files = {
    "news.jsonl": toJsonLines([...train, ...tested.slice(1)]),
    "sunto.yaml": configure({ endpoint: server.endpoint }),
  };
  const project = createProject(files, { MY_KEY: KEY });
  assert.match(await project.succeed(`plan ${run}`), /It would send 6 requests/);
  assert.deepEqual([server.requests, existsSync(join(project.folder, ".pipeline"))], [[], false]);

  const killed = project.start(`run ${run}`);
  await waitUntil(() => server.requests.length === 4);
  killed.child.kill("SIGKILL");
  await killed.done;
  project.write("news.jsonl", toJsonLines([...train, ...tested]));
  assert.equal((await project.stages(`plan ${run}`))["predict:served:news"].requests, 4);

  server.reply = ({ headers }) => completion(`Il riassunto, per ${headers.authorization}.`);
  const { code, stdout, stderr } = await project.call(`run ${run} --set models.served.concurrency=2`);
  assert.deepEqual([code, server.requests.length], [0, 8], stderr);
  assert.match(stderr, /Of 7 answers, 1 cut at 256 tokens, 1 empty, 1 refused/);
  assert.match(stdout, /Outputs empty, which score worst: 1 of 7 \(served\)\.\s+Outputs refused/);
  for (const { body, url } of server.requests) {
    assert.deepEqual([url, body.model, body.messages.length], ["/v1/chat/completions", "my-model", 5]);
    for (const at of [1, 3]) assert.ok(train.some(({ target }) => target === body.messages[at].content));
  }
  const trace = await project.succeed("trace evaluate:served:news");
  assert.match(trace, /prompt +"Articolo:\\n\{source\}.*" for 7 rows\n +model +"as-named-7b" for 7 rows/);
  for (const name of globSync(".pipeline/**/*", { cwd: project.folder })) {
    const path = join(project.folder, name);
    assert.ok(statSync(path).isDirectory() || !readFileSync(path).includes(KEY), name);
  }
  assert.ok((await project.rows("predict:served:news")).some(({ prediction }) => prediction.endsWith("Bearer [key].")));

  const swept = await project.stages(`plan ${run}`, "--set", 'models.served.prompt=["A: {source}", "B: {source}"]');
  assert.deepEqual(
    [1, 2].map((place) => swept[`predict:served:prompt=${place}:news`].requests),
    [7, 7],
  );
  await Promise.all([
    project.refuse(`plan ${run} --set models.served.prompt=Riassumi`, /no place for the article/),
    project.refuse(`plan ${run} --set models.served.endpoint=http://me:word@127.0.0.1/v1`, /no password or query/),
  ]);
});

test("an answer that ran out of tokens while thinking is cut, an aborted one is asked again, and `forget` finds replies", async () => {
  const flawed = [completion("Mez", { finish: "abort" }), completion("<think>Dunque", { finish: "length" })];
  const markOf = (prompt) => tested.findIndex(({ source }) => prompt.includes(source));
  const server = await startChatServer(({ prompt }) => flawed.shift() ?? completion(`Parafrasi${markOf(prompt)}X`));
  const rows = tested.map((pair) => ({ ...pair, url: `https://example.com/${pair.id}` }));
  const project = createProject({
    "news.jsonl": toJsonLines(rows),
    "sunto.yaml": configure({ endpoint: server.endpoint, keyVariable: undefined, shots: 0 }),
  });
  const { stdout, stderr } = await project.call(`run ${run}`);
  assert.match(stderr, /Of 7 answers, 1 cut at 256 tokens\./);
  assert.match(stdout, /Outputs empty, which score worst: 1 of 7/);
  assert.equal(server.requests.length, 8);

  const readMemos = () =>
    globSync(join(project.folder, ".pipeline/memo/*/*.json"))
      .map((path) => readFileSync(path, "utf8"))
      .join();
  assert.match(readMemos(), /Parafrasi3X/);
  await project.succeed(`forget ${rows[3].url}`);
  assert.deepEqual(
    [3, 4].map((at) => readMemos().includes(`Parafrasi${at}X`)),
    [false, true],
  );
});
