/** The rows of sentence rewriting. */
import * as Schema from "effect/Schema";
import { Float32s, Int32s } from "./columns.ts";
import { Language } from "./pair.ts";

/** A pair by sentence. The sentences are the article's own, or an abstractor's rewrites of them. */
export const Article = Schema.Struct({
  id: Schema.String,
  language: Language,
  target: Schema.String,
  references: Schema.Array(Schema.String),
  sentences: Schema.Array(Schema.String),
  /** How many of the sentences, from the first, the encoder reads. */
  reach: Schema.Int,
});
export type Article = typeof Article.Type;

/** The sentences within reach as token ids, with each one's length and window, and the greedy oracle among them. */
export const ArticleTokens = Schema.Struct({
  id: Schema.String,
  tokens: Int32s,
  lengths: Int32s,
  windows: Int32s,
  oracle: Int32s,
});

/** The vectors of those sentences, end to end. */
export const ArticleVectors = Schema.Struct({ id: Schema.String, vectors: Float32s });

/** The word is spelled as it usually is inside a sentence. */
export const WordVector = Schema.Struct({ word: Schema.String, count: Schema.Int, vector: Float32s });

const Mean = Schema.NullOr(Schema.Finite);

/** A step of reinforcement learning. Rewards are summary-level ROUGE-L F1, from 0 to 100. */
export const ReinforcementPoint = Schema.Struct({
  step: Schema.Int,
  epoch: Schema.Finite,
  learningRate: Schema.Finite,
  loss: Mean,
  /** These three are of the sampled summaries. Entropy is in nats an action. */
  reward: Mean,
  entropy: Mean,
  sentences: Mean,
  /** Of the likeliest summaries of the validation split. */
  validationReward: Mean,
});
export type ReinforcementPoint = typeof ReinforcementPoint.Type;
