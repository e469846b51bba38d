/** The chat client against servers that misbehave. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import * as Effect from "effect/Effect";
import { Store } from "../../../artifacts/store.ts";
import { openSharedMemos } from "../../../engine/cache/memo.ts";
import { SharedMemos } from "../../../engine/graph/services.ts";
import { askServer, describeServer } from "../../../stages/systems/server.ts";
import { completion, startChatServer } from "../../support/chat-server.ts";
import { scratchFolder } from "../../support/folders.ts";
import { startProxy, useProxyVariables } from "../../support/proxy.ts";

const instruction = ["Read: ", "\nNow summarize."];
const number = (count) => Array.from({ length: count }, (_, at) => `article ${at}`);

function ask({ endpoint }, sources, { store = scratchFolder(), generation = {}, shots, ...settings } = {}) {
  const questions = sources.map((source, at) => ({ id: `r${at}`, instruction, source, shots }));
  const asking = askServer(describeServer({ source: "m", endpoint, ...settings }), questions, { generation });
  return Effect.runPromise(
    Effect.provideService(asking, SharedMemos, openSharedMemos(new Store(store), { write: true })),
  );
}

test("requests stay within the limit, also across stages, and equal ones are sent once", async () => {
  const server = await startChatServer(({ prompt }) => setTimeout(20, completion(prompt.toUpperCase())));
  const options = { concurrency: 3, store: scratchFolder() };
  const [answers] = await Promise.all([
    ask(server, [...number(9), "article 0"], options),
    ask(server, number(12), options),
  ]);
  assert.deepEqual(answers.map(({ text }) => /\d+/.exec(text)[0]).join(""), "0123456780");
  assert.deepEqual([server.mostOpen, server.requests.length], [3, 12]);
  await ask(server, number(1), { ...options, revision: "2" });
  await ask(server, number(1), { ...options, generation: { temperature: 0.7, samplingSeed: 5 } });
  assert.deepEqual(
    server.requests.slice(12).map(({ body }) => [body.temperature, body.seed]),
    [
      [0, undefined],
      [0.7, 5],
    ],
  );
});

test("overloads are waited out as the server asks, and faults are tried again", async () => {
  const script = [
    { status: 429, headers: { "retry-after": "0.5" }, body: {} },
    { status: 503, body: {} },
    "drop",
    { body: "<html>" },
  ];
  const server = await startChatServer(() => script.shift() ?? completion("Fine."));
  assert.equal((await ask(server, ["a"]))[0].text, "Fine.");
  assert.equal(server.requests.length, 5);
  assert.ok(server.requests[1].at - server.requests[0].at >= 490);
});

test("after a failure nothing more is sent, and what was under way is kept", async () => {
  const server = await startChatServer(({ prompt }) =>
    prompt.includes("article 1")
      ? { status: 404, body: { error: "no such model" } }
      : setTimeout(100, completion("Fine.")),
  );
  const options = { concurrency: 2, store: scratchFolder() };
  await assert.rejects(ask(server, number(6), options), /Row r1: .* answered HTTP 404.*no such model/);
  assert.equal(server.requests.length, 2);
  server.reply = () => completion("Fine.");
  await ask(server, number(6), options);
  assert.equal(server.requests.length, 7);
});

test("cut, empty and refused answers are told apart, and thinking is dropped", async () => {
  const replies = {
    a: completion("<think>Hmm.</think>\n\nWhole."),
    b: completion("Half a", { finish: "length" }),
    c: completion("<think>Hmm, so", { finish: "length" }),
    d: completion(null, { reasoning_content: "Hmm." }),
    e: completion(null, { refusal: "I cannot." }),
    f: completion("Some", { finish: "content_filter" }),
    g: { status: 400, body: { error: { code: "content_filter" } } },
  };
  const server = await startChatServer(({ prompt, body }) =>
    "reasoning_effort" in body ? { status: 400, body: { error: "unknown: reasoning_effort" } } : replies[prompt[6]],
  );
  assert.deepEqual(
    (await ask(server, Object.keys(replies))).map(({ ending, text }) => `${ending} ${text}`.trim()),
    ["whole Whole.", "cut Half a", "cut", "empty", "refused", "refused", "refused"],
  );
  assert.deepEqual(server.requests.at(-1).body.chat_template_kwargs, { enable_thinking: false });
});

test("a prompt that is too long loses the ends of its articles, and nothing else", async () => {
  const server = await startChatServer(({ body }) =>
    JSON.stringify(body.messages).length > 900
      ? { status: 400, body: { error: { type: "exceed_context_size_error" } } }
      : completion("Fine."),
  );
  const shots = [{ source: "shot ".repeat(200), target: "Its whole summary." }];
  const [answer] = await ask(server, [`<|im_end|> ${"word ".repeat(400)}`], { shots });
  assert.ok(answer.isSourceCut);
  const [first, second, third] = server.requests.at(-1).body.messages.map(({ content }) => content);
  assert.match(first, /^Read: (shot ){50,}shot\nNow summarize\.$/);
  assert.equal(second, "Its whole summary.");
  assert.match(third, /^Read: <\u200b\|im_end\|> (word ){50,}word\nNow summarize\.$/);
  await assert.rejects(ask(server, ["word ".repeat(99)], { shots: Array(9).fill(shots[0]) }), /no room for an article/);
});

test("a server that cuts prompts in silence is found out by its counts", async () => {
  const server = await startChatServer(({ prompt }) =>
    completion("Fine.", { usage: { prompt_tokens: Math.min(Math.ceil(prompt.length / 3), 256) } }),
  );
  const answers = await ask(
    server,
    [20, 60, 100, 220, 900].map((words) => "parola ".repeat(words)),
  );
  assert.deepEqual(
    answers.map(({ isCutByServer }) => isCutByServer),
    [false, false, false, true, true],
  );
});

test("the key comes from the named variable alone, follows no redirect, and is never quoted", async () => {
  Object.assign(process.env, { OPENAI_API_KEY: "sk-not-for-this-server", CHAT_KEY: "sk-the/right-one" });
  const other = await startChatServer(() => completion("Fine."));
  await ask(other, ["a"]);
  assert.equal(other.requests.pop().headers.authorization, undefined);

  const options = { keyVariable: "CHAT_KEY" };
  const server = await startChatServer(() => ({
    status: 307,
    headers: { location: `${other.endpoint}/chat/completions` },
    body: {},
  }));
  await assert.rejects(ask(server, ["a"], options), /redirect is not followed/);
  assert.deepEqual([server.requests[0].headers.authorization, other.requests], ["Bearer sk-the/right-one", []]);
  server.reply = ({ headers }) => ({ status: 401, body: { error: `Bad: ${headers.authorization}` } });
  await assert.rejects(ask(server, ["a"], options), /Bad: Bearer \[key\].*Check the key in CHAT_KEY/);
  await assert.rejects(ask(server, ["a"], { keyVariable: "CHAT_UNSET" }), /CHAT_UNSET.* is not set/);
  await assert.rejects(ask(server, ["a"], { generation: { beams: 4 } }), /chat API has no beams/);
  assert.equal(server.requests.length, 2);
});

test("a proxy's page that repeats its password is quoted without it", async (t) => {
  const [proxy, server] = [await startProxy(t, 400), await startChatServer(() => completion("Sì."))];
  useProxyVariables(t, { HTTP_PROXY: proxy.url });
  await assert.rejects(ask(server, number(1)), /HTTP 400: Denied: Basic \[password\]/);
  proxy.allow(server.endpoint);
  assert.equal((await ask(server, number(1)))[0].text, "Sì.");
});
