/** Lays a decoder's examples end to end. */
import type { Example } from "../nn/transformer.ts";
import { cutBatches } from "../tensor/compute.ts";

/** Short examples lie end to end, up to so many tokens. A longer one goes alone, so nothing is ever padded. */
const PACKED_TOKENS = 512;
/** Two packs go through the model together up to so many. The products of one are too small for several threads. */
const PAIRED_TOKENS = 1400;
/** The most that one lane's tokens may be, as a multiple of the other's. */
const MAX_IMBALANCE = 1.5;
/** Attention takes a stretch of queries for each so many tokens, up to a number of stretches. Each number is traced anew. */
const [STRETCH_TOKENS, MAX_STRETCHES] = [150, 6];

export type Pack = readonly Example[];

export const countTokens = (examples: Pack): number =>
  examples.reduce((total, { source, target }) => total + source.length + target.length - 1, 0);

export function packExamples(examples: readonly Example[]): Pack[] {
  const packs: Example[][] = [];
  let room = 0;
  for (const example of examples) {
    const length = countTokens([example]);
    if (length > room) {
      packs.push([]);
      room = PACKED_TOKENS;
    }
    packs[packs.length - 1].push(example);
    room -= length;
  }
  return packs;
}

/** Whether there is memory for these packs at once. */
export type HasRoom = (packs: readonly Pack[]) => boolean;

/** The packs of each pass through the model. */
export function pairPacks(packs: readonly Pack[], hasRoom: HasRoom): Pack[][] {
  const [left, passes]: [Pack[], Pack[][]] = [[...packs], []];
  while (left.length > 0) {
    const pair = left.slice(0, 2);
    passes.push(left.splice(0, countTokens(pair.flat()) <= PAIRED_TOKENS && hasRoom(pair) ? 2 : 1));
  }
  return passes;
}

/** Deals an even number of the packs to two lanes, the longest first, unless one lane would stand idle for long. */
export function dealPacks(packs: readonly Pack[], hasRoom: HasRoom): [Pack[], Pack[]] {
  const fitting = packs.filter((pack) => hasRoom([pack, pack])).sort((a, b) => countTokens(b) - countTokens(a));
  const lanes: [Pack[], Pack[]] = [[], []];
  const loads = [0, 0];
  for (const pack of fitting.slice(0, fitting.length - (fitting.length % 2))) {
    const lighter = loads[0] <= loads[1] ? 0 : 1;
    lanes[lighter].push(pack);
    loads[lighter] += countTokens(pack);
  }
  return Math.max(...loads) <= MAX_IMBALANCE * Math.min(...loads) ? lanes : [[], []];
}

/** For each pack, its stretches: their tokens' positions, and how many of the pack's tokens come earlier. */
export function cutStretches(packs: readonly Pack[]): { positions: number[]; earlier: number }[][] {
  const count = Math.min(Math.ceil(Math.max(...packs.map(countTokens)) / STRETCH_TOKENS), MAX_STRETCHES);
  return packs.map((pack) => {
    const { positions } = layOut(pack);
    const size = Math.ceil(positions.length / count);
    return cutBatches(positions, size).map((each, at) => ({ positions: each, earlier: at * size }));
  });
}

/** An answer's last token is predicted, but never read. */
export function layOut(examples: readonly Example[]) {
  const [ids, positions, rows, labels]: number[][] = [[], [], [], []];
  for (const { source, target } of examples) {
    for (const [at, label] of target.entries()) {
      rows.push(ids.length + source.length - 1 + at);
      labels.push(label);
    }
    for (const [position, id] of [...source, ...target.subarray(0, -1)].entries()) {
      ids.push(id);
      positions.push(position);
    }
  }
  return { ids, positions, rows, labels };
}
