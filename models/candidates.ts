/** The best next tokens of each row, under transformers' penalties and bans. Only those few leave the device. */
import { WorkError } from "../schemas/errors.ts";
import type { Row } from "./decoder.ts";
import type { GenerationSettings } from "./generation.ts";
import { floats, integer, integers, multiply, read, run, runMany, type Tensor } from "./tensor.ts";

export interface Candidate {
  readonly token: number;
  readonly score: number;
}

/** Up to `count` candidates for each row of `scores` [rows, vocabulary], best first. */
export function findCandidates(
  scores: Tensor,
  rows: readonly Row[],
  count: number,
  settings: GenerationSettings,
): Candidate[][] {
  const forced = findForced(rows[0].tokens.length, settings);
  if (forced !== undefined) return rows.map(() => [{ token: forced, score: 0 }]);

  let adjusted = scores;
  if (settings.repetitionPenalty !== 1) {
    const cells = listCells(rows, (tokens) => tokens);
    adjusted = penalise(adjusted, integers(cells, [cells.length / 2, 2]), settings.repetitionPenalty);
  }
  // A config may suppress tokens that the model does not have.
  const banned = listCells(rows, (tokens) => findBanned(tokens, settings).filter((token) => token < scores.shape[1]));
  if (banned.length > 0) {
    const size = banned.length / 2;
    const never = floats(new Float32Array(size).fill(-Infinity), [size]);
    adjusted = run("TensorScatterUpdate", [adjusted, integers(banned, [size, 2]), never]);
  }
  if (settings.renormalise) adjusted = run("LogSoftmax", [adjusted]);

  const width = Math.min(count, scores.shape[1]);
  const [values, tokens] = runMany("TopKV2", [adjusted, integer(width)], 2).map(read);
  if (values.some(Number.isNaN)) {
    throw new WorkError({
      message: "The model's scores are NaN: its weights are damaged. Download or train it again.",
    });
  }
  return rows.map((_, row) =>
    Array.from({ length: width }, (_, rank) => ({
      token: tokens[row * width + rank],
      score: values[row * width + rank],
    })),
  );
}

function findForced(position: number, { forcedFirst, forcedLast, maxTokens }: GenerationSettings): number | undefined {
  return (position === maxTokens ? forcedLast : undefined) ?? (position === 1 ? forcedFirst : undefined);
}

function findBanned(tokens: readonly number[], settings: GenerationSettings): number[] {
  const { minTokens, endTokens, noRepeatNgram } = settings;
  const banned = tokens.length <= minTokens ? [...endTokens] : [];
  const banIfDue = (sequence: readonly number[], start: number, length: number): void => {
    const tail = tokens.length - (length - 1);
    for (let place = 0; place < length - 1; place++) if (sequence[start + place] !== tokens[tail + place]) return;
    banned.push(sequence[start + length - 1]);
  };
  for (const sequence of settings.banned) banIfDue(sequence, 0, sequence.length);
  if (noRepeatNgram > 0) {
    for (let start = 0; start + noRepeatNgram <= tokens.length; start++) banIfDue(tokens, start, noRepeatNgram);
  }
  return banned;
}

/** Distinct (row, token) pairs, flattened. */
function listCells(rows: readonly Row[], choose: (tokens: readonly number[]) => readonly number[]): number[] {
  return rows.flatMap(({ tokens }, row) => [...new Set(choose(tokens))].flatMap((token) => [row, token]));
}

function penalise(scores: Tensor, cells: Tensor, penalty: number): Tensor {
  const seen = run("GatherNd", [scores, cells]);
  const changed = run("SelectV2", [run("Less", [seen, 0]), multiply(seen, penalty), run("RealDiv", [seen, penalty])]);
  return run("TensorScatterUpdate", [scores, cells, changed]);
}
