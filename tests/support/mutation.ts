/** Seeded damage to a file's bytes, for fuzzing. */
import * as fc from "fast-check";

const patches = [
  [0],
  [0xff],
  [0xff, 0xff, 0xff, 0x7f],
  [0xff, 0xff, 0xff, 0xff],
  [...Buffer.from("99999999999")],
  [...Buffer.from("-1")],
  [0x3c],
  [0x22],
  [0x5b],
];

/** Overwrites, insertions and deletions, half of them near an end, where headers lie; and now and then a cut. */
export function mutationsOf(original) {
  const last = original.length - 1;
  const near = fc.nat(Math.min(last, 600));
  const place = fc.oneof(
    fc.nat(last),
    fc.nat(last),
    near,
    near.map((at) => last - at),
  );
  const patch = fc.oneof(fc.constantFrom(...patches), fc.array(fc.nat(255), { maxLength: 3 }));
  const edit = fc.tuple(place, patch, fc.option(fc.nat(8), { freq: 2 }));
  return fc.tuple(fc.array(edit, { minLength: 1, maxLength: 3 }), fc.nat(9), place).map(([edits, dice, end]) => {
    const apply = (bytes, [at, put, removed]) =>
      Buffer.concat([bytes.subarray(0, at), Buffer.from(put), bytes.subarray(at + (removed ?? put.length))]);
    return edits.reduce(apply, original).subarray(0, dice === 0 ? end : undefined);
  });
}
