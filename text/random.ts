/** Seeded randomness: the same seed gives the same numbers on every machine. */

/** A generator of uniform numbers in [0, 1): a Weyl sequence through a 32-bit integer hash. */
export function createRandom(seed: number): () => number {
  // Hashing the seed keeps neighbouring seeds, and those beyond 32 bits, on unrelated streams.
  let state = mix(mix(Math.floor(seed / 2 ** 32)) ^ seed);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    return (mix(state) >>> 0) / 2 ** 32;
  };
}

/** Returns the items in random order (Fisher–Yates), leaving the argument as it was. */
export function shuffle<T>(items: readonly T[], random: () => number): T[] {
  const result = [...items];
  for (let last = result.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    [result[last], result[other]] = [result[other], result[last]];
  }
  return result;
}

/** MurmurHash3's finaliser: a bijection on 32-bit integers in which every bit affects every other. */
export function mix(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}
