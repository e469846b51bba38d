/** A summarizer for programs that use promises. */
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import { openSummarizer, type SummarizerOptions } from "../cli/shared/summarizers.ts";
import { InputError } from "../schemas/errors.ts";

export type { SummarizerOptions };

export interface Summarizer {
  /** One summary for each text, in their order. */
  summarize(texts: readonly string[]): Promise<string[]>;
  /** Frees the model's memory, once the calls under way have ended. */
  close(): Promise<void>;
}

/** `model` is a Hub id, a folder, a `train` or `rewriter` stage, or a name at `endpoint`. The first call sets the tensor runtime up. */
export async function loadSummarizer(model: string, options: SummarizerOptions = {}): Promise<Summarizer> {
  const scope = Scope.makeUnsafe();
  const close = Scope.close(scope, Exit.void);
  const summarize = await Effect.runPromise(
    Effect.onError(Scope.provide(openSummarizer(model, options), scope), () => close),
  );
  const pending = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;
  return {
    summarize(texts) {
      if (closing) return Promise.reject(new InputError({ message: `${model} is closed. Load it again.` }));
      const work = Effect.runPromise(summarize(texts)).finally(() => pending.delete(work));
      pending.add(work);
      return work;
    },
    close() {
      closing ??= Promise.allSettled(pending).then(() => Effect.runPromise(close));
      return closing;
    },
  };
}
