/** A served model as a stage's input, and its answers, each of which is paid for once in a store. */
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { hashValue } from "../../artifacts/hashes.ts";
import { createHttpClient, describeFailure } from "../../artifacts/network/client.ts";
import { hideProxyPasswords } from "../../artifacts/network/proxies.ts";
import { keyOfItem } from "../../engine/cache/memo.ts";
import type { Source } from "../../engine/graph/pipeline.ts";
import { files } from "../../engine/graph/ports.ts";
import { SharedMemos } from "../../engine/graph/services.ts";
import { openClient, type Server } from "../../models/chat/client.ts";
import type { Question } from "../../models/chat/prompts.ts";
import {
  checkServedGeneration,
  type KeptReply,
  readReplies,
  requestReply,
  type ServedAnswer,
  writeRequest,
} from "../../models/chat/served.ts";
import type { Generation } from "../../models/settings.ts";
import { attempt, InputError, type Problem } from "../../schemas/errors.ts";

export { checkServedGeneration };

export const ServedModel = files<"model", Server>("model");

export interface ServerSettings {
  readonly source: string;
  readonly endpoint: string;
  readonly revision?: string;
  readonly keyVariable?: string;
  readonly concurrency?: number;
}

export function describeServer({ source, endpoint, revision, keyVariable, concurrency = 4 }: ServerSettings): Server {
  const url = URL.parse(endpoint);
  // Neither value is quoted: a key may have been pasted there.
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new InputError({
      message: `The endpoint of ${source} must be an address such as http://localhost:8000/v1, with no password or query. Put a key in an environment variable, and name that as keyVariable.`,
    });
  }
  if (keyVariable !== undefined && !/^[A-Za-z_]\w*$/.test(keyVariable)) {
    throw new InputError({
      message: `The keyVariable of ${source} must be the name of an environment variable, such as MY_KEY, and not the key.`,
    });
  }
  const address = url.href.replace(/\/+$/, "").replace(/\/chat\/completions$/, "");
  return { endpoint: address, model: source, revision, keyVariable, concurrency };
}

/** The model's name, its endpoint and its revision enter keys. The key's variable and the concurrency do not. */
export function serverSource(settings: ServerSettings): Source<typeof ServedModel> {
  const place = describeServer(settings);
  const hash = `${place.model}@${place.endpoint}${place.revision === undefined ? "" : ` (${place.revision})`}`;
  return {
    port: ServedModel,
    resolve: () => Effect.succeed({ hash, fetch: () => Effect.succeed({ place, bytes: 0 }) }),
  };
}

/** Looks the questions up in the endpoint's memo. Equal questions are one request. */
const recallReplies = Effect.fnUntraced(function* (
  server: Server,
  generation: Generation,
  questions: readonly Question[],
  onWait?: () => void,
) {
  const memo = yield* (yield* SharedMemos).open(`chat ${server.endpoint}`, onWait);
  const items = questions.map((question) =>
    hashValue([server.revision ?? null, writeRequest(server, generation, question)]),
  );
  const kept = yield* memo.recall<KeptReply>(items);
  const missing = new Map(items.flatMap((item, at) => (kept[at] ? [] : [[item, questions[at]] as const])));
  return { memo, items, kept, missing };
});

export const countRequests = (
  server: Server,
  generation: Generation,
  questions: readonly Question[],
): Effect.Effect<number, Problem, SharedMemos> =>
  Effect.scoped(Effect.map(recallReplies(server, generation, questions), ({ missing }) => missing.size));

export interface Asking {
  readonly generation: Generation;
  /** Takes the share of the requests that is done. */
  readonly progress?: (share: number, detail?: string) => void;
}

/** One answer for each question. One task at a time talks to an endpoint, so its limit holds for a whole store. */
export const askServer = Effect.fnUntraced(function* (
  server: Server,
  questions: readonly Question[],
  { generation, progress }: Asking,
): Effect.fn.Return<ServedAnswer[], Problem, SharedMemos | Scope.Scope> {
  yield* attempt(async () => checkServedGeneration(server.model, generation));
  const { memo, items, kept, missing } = yield* recallReplies(server, generation, questions, () =>
    progress?.(0, "waiting for another stage's requests"),
  );
  const fresh = new Map<string, KeptReply>();
  const report = (detail = `request ${fresh.size}/${missing.size}`): void =>
    progress?.(fresh.size / missing.size, detail);

  if (missing.size > 0) {
    const client = createHttpClient({ keepAlive: false });
    const send = yield* openClient(server, { client, describeFailure, conceal: hideProxyPasswords });
    const onWait = (seconds: number): void => report(`asking again in ${Math.ceil(seconds)} s`);
    // After a failure nothing more is sent, but what is under way has been paid for, and is kept.
    let failure: Problem | undefined;
    // A reply need share no word with its article, and `forget` must still find it.
    const request = (question: Question) =>
      Effect.map(requestReply(send, server, generation, question, onWait), (reply) => [
        { ...reply, id: question.id, about: keyOfItem(question.source) },
      ]);
    const ask = ([item, question]: readonly [string, Question]) =>
      Effect.match(
        memo.answer([item], () => request(question)),
        {
          onSuccess: ([reply]) => {
            fresh.set(item, reply);
            report();
          },
          onFailure: (problem) => {
            failure ??= Object.assign(problem, question.id && { message: `Row ${question.id}: ${problem.message}` });
          },
        },
      );
    yield* Effect.forEach(missing, (entry) => (failure ? Effect.void : ask(entry)), {
      concurrency: server.concurrency,
    });
    if (failure) return yield* failure;
  }
  return readReplies(
    questions,
    items.map((item, at) => kept[at] ?? (fresh.get(item) as KeptReply)),
  );
}, Effect.scoped);
