/** Lays a decoder's examples end to end. */
import type { Example } from "../nn/transformer.ts";

/** Short examples lie end to end, up to so many tokens. A longer one goes alone, so nothing is ever padded. */
const PACKED_TOKENS = 512;

export function packExamples(examples: readonly Example[]): Example[][] {
  const packs: Example[][] = [];
  let room = 0;
  for (const example of examples) {
    const length = example.source.length + example.target.length - 1;
    if (length > room) {
      packs.push([]);
      room = PACKED_TOKENS;
    }
    packs[packs.length - 1].push(example);
    room -= length;
  }
  return packs;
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
