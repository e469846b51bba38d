/** An encoder-decoder as data: its sizes, and the name of each weight in a checkpoint. A family is a function that fills this in. */

export interface Attention {
  readonly norm: string;
  readonly query: string;
  readonly key: string;
  readonly value: string;
  readonly output: string;
}

export interface FeedForward {
  readonly norm: string;
  /** The projection that the activation is applied to. */
  readonly up: string;
  /** A second projection, which multiplies the activation's result. */
  readonly gated?: string;
  readonly down: string;
}

export interface Block {
  readonly self: Attention;
  readonly cross?: Attention;
  readonly feedForward: FeedForward;
}

export interface Stack {
  readonly causal: boolean;
  /** The table of relative position biases, and the distance from which all share one bucket. */
  readonly positions: string;
  readonly maxDistance: number;
  readonly blocks: readonly Block[];
  readonly norm: string;
}

export interface Architecture {
  readonly heads: number;
  readonly activation: "relu" | "tanhGelu";
  readonly epsilon: number;
  readonly dropout: number;
  /** Multiplies the decoder's output before the head. */
  readonly outputScale: number;
  readonly embedding: string;
  /** Other names under which a checkpoint may keep the embedding. */
  readonly embeddingAliases: readonly string[];
  /** A checkpoint without this weight, or with a copy of the embedding there, has a tied head. */
  readonly head: string;
  readonly encoder: Stack;
  readonly decoder: Stack;
  /** The shape of every weight, the head included. */
  readonly shapes: ReadonlyMap<string, readonly number[]>;
}
