/** A served model's requests, and the answers in its replies. The prompt is shortened until the server takes it. */
import * as Effect from "effect/Effect";
import { InputError, type Problem } from "../../schemas/errors.ts";
import { checkSampling } from "../generation/config.ts";
import type { Generation } from "../settings.ts";
import type { Reply, Send, Server } from "./client.ts";
import {
  ANSWER_TOKENS,
  type Answer,
  dropThinking,
  judgeEnding,
  listSources,
  listTurns,
  type Question,
  shareRoom,
} from "./prompts.ts";

export interface KeptReply extends Reply {
  /** Whether an article was cut because the server refused the whole. */
  readonly isShortened: boolean;
}

/** What the chat API lacks, each with the value that turns it off. */
const LACKING: Generation = { beams: 1, minTokens: 0, noRepeatNgram: 0, repetitionPenalty: 1, topK: 0 };

/** Throws an InputError for a setting that a server could ignore in silence. */
export function checkServedGeneration(model: string, generation: Generation): void {
  checkSampling(generation);
  const names = (Object.keys(LACKING) as (keyof Generation)[]).filter(
    (name) => (generation[name] ?? LACKING[name]) !== LACKING[name],
  );
  if (names.length === 0) return;
  throw new InputError({
    message: `${model} is served, and the chat API has no ${names.join(", ")}. Set that only for the models that run here, under models.NAME.generate.`,
  });
}

/** The spellings of the supported families' control tokens. */
const CONTROL =
  /<(?=\|[^\s|<>]+\|>|\/?(s|bos|eos|pad|unk|think|tool_\w+|(start|end)_of_\w+)>)|\[(?=\/?(INST|SYSTEM_PROMPT)\])/g;

/** Servers look for control tokens in the users' turns too. A zero-width space keeps such a spelling text. */
const defuse = (text: string): string => text.replace(CONTROL, "$&\u200b");

/** All that an answer depends on. Kept answers are found by it, so a change here makes users pay for them again. */
export function writeRequest(
  { model }: Server,
  generation: Generation,
  question: Question,
  sources?: string[],
): object {
  const { maxTokens = ANSWER_TOKENS, temperature = 0, topP = 1, samplingSeed: seed = 0 } = generation;
  return {
    model,
    messages: listTurns(question, sources).map(({ role, content }) => ({ role, content: defuse(content) })),
    max_tokens: maxTokens,
    temperature,
    ...(temperature > 0 && { top_p: topP, seed }),
  };
}

/** The first so many characters, less a word that they would split. */
function cutText(text: string, length: number): string {
  if (text.length <= length) return text;
  const space = text.lastIndexOf(" ", length);
  return text.slice(0, space > length / 2 ? space : length).replace(/\p{Cs}$/u, "");
}

/** What each try keeps of the articles. A refusal costs nothing, so the steps are small. */
const KEPT_SHARE = 0.85;

export const requestReply = Effect.fnUntraced(function* (
  send: Send,
  server: Server,
  generation: Generation,
  question: Question,
  onWait: (seconds: number) => void,
): Effect.fn.Return<KeptReply, Problem> {
  const whole = listSources(question);
  for (let sources = whole; ; ) {
    const request = send(writeRequest(server, generation, question, sources), onWait);
    const outcome = yield* Effect.catchTag(request, "TooLongError", Effect.succeed);
    if (!("_tag" in outcome)) return { ...outcome, isShortened: sources !== whole };
    const lengths = sources.map(({ length }) => length);
    const limit = shareRoom(lengths, KEPT_SHARE * lengths.reduce((total, length) => total + length));
    if (limit < 40 || limit === Infinity) {
      return yield* new InputError({
        message: `${server.endpoint} has no room for an article (${outcome.message}). Lower generate.maxTokens or shots, or give the server a longer context.`,
      });
    }
    sources = whole.map((source) => cutText(source, limit));
  }
});

/**
 * Ollama cuts a long prompt without a word, and only its count of tokens shows that: there are fewer than the prompt has
 * words, or it is the largest count of all and comes with far more text than a token usually holds.
 */
function findSilentCuts(questions: readonly Question[], replies: readonly KeptReply[]): boolean[] {
  const sizes = questions.map((question, at) => {
    const text = listTurns(question).reduce((all, { content }) => `${all} ${content}`, "");
    const { promptTokens, isShortened } = replies[at];
    if (!promptTokens || isShortened) return undefined;
    return { tokens: promptTokens, words: text.match(/\S+/g)?.length ?? 0, density: text.length / promptTokens };
  });
  const known = sizes.filter((size) => size !== undefined);
  const most = known.reduce((largest, { tokens }) => Math.max(largest, tokens), 0);
  const usual = known.reduce(
    (densest, { tokens, density }) => (tokens < most ? Math.max(densest, density) : densest),
    0,
  );
  const isAtLimit = known.filter(({ tokens }) => tokens === most).length > 2;
  return sizes.map(
    (size) =>
      size !== undefined &&
      (size.tokens < size.words || (size.tokens === most && usual > 0 && size.density > (isAtLimit ? 1 : 1.2) * usual)),
  );
}

export interface ServedAnswer extends Answer {
  /** The server seems to have cut the prompt by itself, and so perhaps its instruction. */
  readonly isCutByServer: boolean;
}

export function readReplies(questions: readonly Question[], replies: readonly KeptReply[]): ServedAnswer[] {
  const silent = findSilentCuts(questions, replies);
  return replies.map(({ content, finish, tokens, model, isShortened }, at) => {
    const isRefused = finish === "content_filter";
    const text = isRefused ? "" : dropThinking(content);
    return {
      text,
      ending: isRefused ? "refused" : judgeEnding(text, finish === "length"),
      tokens,
      model: model ?? undefined,
      isSourceCut: isShortened || silent[at],
      isCutByServer: silent[at],
    };
  });
}
