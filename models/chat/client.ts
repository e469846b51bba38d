/** One request to an OpenAI-compatible chat API, with its retries. No message or reply that leaves here holds the key. */
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import * as HttpBody from "effect/http/HttpBody";
import * as HttpClient from "effect/http/HttpClient";
import type { HttpClientResponse } from "effect/http/HttpClientResponse";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { attempt, InputError, type Problem, WorkError } from "../../schemas/errors.ts";

export interface Server {
  /** Such as http://localhost:8000/v1, with no slash at its end. */
  readonly endpoint: string;
  /** The name to ask for. */
  readonly model: string;
  /** The user's label for what stands behind that name. */
  readonly revision?: string;
  readonly keyVariable?: string;
  readonly concurrency: number;
}

/** What is kept of a server's answer. Users' stores hold these: the fields must keep their meaning. */
export interface Reply {
  readonly content: string;
  /** The API's `finish_reason`. Any refusal is `content_filter`. */
  readonly finish: string | null;
  readonly model: string | null;
  readonly promptTokens: number | null;
  readonly tokens: number | null;
}

/** The server will not take so long a prompt. */
export class TooLongError extends Data.TaggedError("TooLongError")<{ readonly message: string }> {}

/** A failure that another try may mend. */
class TransientError extends Data.TaggedError("TransientError")<{
  readonly message: string;
  /** The server is overloaded, and not at fault. */
  readonly isBusy?: boolean;
  /** How long it asked to be left alone. */
  readonly seconds?: number;
}> {}

const maybe = <S extends Schema.Top>(type: S) => Schema.optionalKey(Schema.NullOr(type));
const Text = Schema.String;
const decodeCompletion = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Struct({
      model: maybe(Text),
      choices: Schema.NonEmptyArray(
        Schema.Struct({
          message: Schema.Struct({ content: maybe(Text), refusal: maybe(Text) }),
          finish_reason: maybe(Text),
        }),
      ),
      usage: maybe(Schema.Struct({ prompt_tokens: maybe(Schema.Int), completion_tokens: maybe(Schema.Int) })),
    }),
  ),
);

/** vLLM and llama.cpp read the first, and Ollama the second. A server that objects to one is asked without it. */
const THINKING_OFF = { chat_template_kwargs: { enable_thinking: false }, reasoning_effort: "none" };
const TOO_LONG = /context[ _](size|length|window)|maximum model length|too long/i;
const FILTERED = /content_(filter|policy)/i;

/** The longest that one answer is awaited, and that an overloaded server is waited for. */
const PATIENCE_SECONDS = 1800;
/** The waits after a fault that is no overload, in seconds. */
const BACKOFF = [0.25, 0.5, 1, 2];
const MAX_REPLY_BYTES = 4e6;

function readKey({ keyVariable, endpoint }: Server): string | undefined {
  if (keyVariable === undefined) return undefined;
  const key = process.env[keyVariable]?.trim();
  // Node would quote a malformed header in its error.
  if (key && /^[!-~]+$/.test(key)) return key;
  const fault = key ? "has spaces or odd characters in it" : "is not set";
  throw new InputError({ message: `The variable ${keyVariable}, with the key for ${endpoint}, ${fault}. Set it.` });
}

/** Retry-After is a number of seconds, or a date. */
function readRetryAfter({ headers }: HttpClientResponse): number | undefined {
  const text = headers["retry-after"] ?? "";
  const seconds = /^[\d.]+$/.test(text) ? Number(text) : (Date.parse(text) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : seconds;
}

const readBody = Effect.fnUntraced(function* (response: HttpClientResponse) {
  let bytes = 0;
  const chunks = yield* Stream.runCollect(
    Stream.takeWhile(response.stream, ({ length }) => {
      bytes += length;
      return bytes <= MAX_REPLY_BYTES;
    }),
  );
  return Buffer.concat(chunks).toString();
});

/** The way to a server. Its client must follow no redirect, so that the key goes nowhere else. */
export interface Transport {
  readonly client: HttpClient.HttpClient;
  describeFailure(error: Error): string;
  /** Takes the transport's own secrets out of an answer that is to be quoted. */
  conceal(text: string): string;
}

export type Send = (body: object, onWait: (seconds: number) => void) => Effect.Effect<Reply, Problem | TooLongError>;

export const openClient = Effect.fnUntraced(function* (
  server: Server,
  { client, describeFailure, conceal }: Transport,
) {
  const { endpoint, keyVariable } = server;
  const key = yield* attempt(async () => readKey(server));
  const switches: Record<string, unknown> = { ...THINKING_OFF };

  // A short key, such as EMPTY, is no secret, and may well be a word of a summary.
  const redact = (text: string): string =>
    key && key.length >= 8
      ? [key, JSON.stringify(key).slice(1, -1)].reduce((rest, form) => rest.replaceAll(form, "[key]"), text)
      : text;
  const quote = (text: string): string =>
    conceal(key ? redact(text.replaceAll("\\/", "/")).replaceAll(key, "[key]") : text)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .slice(0, 300);

  function interpret(
    response: HttpClientResponse,
    text: string,
  ): Effect.Effect<Reply, Problem | TooLongError | TransientError> {
    const { status } = response;
    const completion = status < 300 ? Option.getOrUndefined(decodeCompletion(text)) : undefined;
    if (completion) {
      const [{ model, usage }, { message, finish_reason = null }] = [completion, completion.choices[0]];
      if (finish_reason === "abort")
        return Effect.fail(new TransientError({ message: "The server aborted its answer" }));
      return Effect.succeed({
        content: redact(message.content ?? "").toWellFormed(),
        finish: message.refusal ? "content_filter" : finish_reason && quote(finish_reason),
        model: model ? redact(model).toWellFormed() : null,
        promptTokens: usage?.prompt_tokens ?? null,
        tokens: usage?.completion_tokens ?? null,
      });
    }
    const message = `HTTP ${status}${status < 300 ? " with no chat completion" : ""}: ${quote(text)}`;
    const refuse = (remedy: string) =>
      Effect.fail(new InputError({ message: `${endpoint} answered ${message}. ${remedy}` }));
    if (status === 429 && text.includes("insufficient_quota")) return refuse("Add to the quota, and run again.");
    if (status === 429 || status === 503)
      return Effect.fail(new TransientError({ message, isBusy: true, seconds: readRetryAfter(response) }));
    if (status === 413 || ([400, 422].includes(status) && TOO_LONG.test(text)))
      return Effect.fail(new TooLongError({ message }));
    if (status < 300 || status >= 500 || status === 408) return Effect.fail(new TransientError({ message }));
    if (status < 400) return refuse("A redirect is not followed: give the final address as the endpoint.");
    if (FILTERED.test(text))
      return Effect.succeed({ content: "", finish: "content_filter", model: null, promptTokens: null, tokens: null });
    if (status === 401 || status === 403)
      return refuse(
        keyVariable ? `Check the key in ${keyVariable}.` : "Name the variable with its key as keyVariable.",
      );
    return refuse(
      `Check that it serves ${server.model}, and that the endpoint ends as the API's address does, usually in /v1.`,
    );
  }

  const post = Effect.fnUntraced(
    function* (body: object) {
      for (;;) {
        const sent = { ...switches };
        const response = yield* client.post(`${endpoint}/chat/completions`, {
          headers: key ? { authorization: `Bearer ${key}` } : {},
          body: HttpBody.jsonUnsafe({ ...body, ...sent }),
        });
        const text = yield* readBody(response);
        const unknown = [400, 422].includes(response.status) && Object.keys(sent).find((name) => text.includes(name));
        if (!unknown) return yield* interpret(response, text);
        delete switches[unknown];
      }
    },
    Effect.provideService(HttpClient.TracerDisabledWhen, () => true),
    Effect.catchTag("HttpClientError", (error) =>
      Effect.fail(new TransientError({ message: quote(describeFailure(error)) })),
    ),
    Effect.timeoutOrElse({
      duration: PATIENCE_SECONDS * 1000,
      orElse: () => giveUp(`nothing in ${PATIENCE_SECONDS} s`),
    }),
  );

  function giveUp(cause: string): Effect.Effect<never, WorkError> {
    const remedy = "Check the server, and run again: the answers so far are kept.";
    return Effect.fail(new WorkError({ message: `${endpoint} gave no answer: ${cause}. ${remedy}` }));
  }

  const send: Send = Effect.fnUntraced(function* (body, onWait) {
    let [faults, overloads, waited] = [0, 0, 0];
    for (;;) {
      const outcome = yield* Effect.catchTag(post(body), "TransientError", Effect.succeed);
      if (!(outcome instanceof TransientError)) return outcome;
      const growing = (): number => Math.min(0.25 * 2 ** overloads++, 30) * (1 + Math.random() / 2);
      const seconds = outcome.isBusy ? Math.max(outcome.seconds ?? growing(), 0.1) : (BACKOFF[faults++] ?? Infinity);
      waited += seconds;
      if (waited > PATIENCE_SECONDS) return yield* giveUp(outcome.message);
      onWait(seconds);
      yield* Effect.sleep(seconds * 1000);
    }
  });
  return send;
});
