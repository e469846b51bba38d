/** Whether two systems differ on a test set, and how far a figure moves between runs. */
import { createRandom } from "./random.ts";
import type { BootstrapSettings } from "./rouge.ts";

export function describeSample(values: readonly number[]): { mean: number; deviation: number } {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { mean, deviation: Math.sqrt(squares / (values.length - 1)) };
}

/**
 * The paired bootstrap (Koehn, 2004), two-sided. `p` is how often a resample's mean difference lies as far from the
 * observed one as that lies from zero.
 */
export function comparePaired(
  ours: readonly number[],
  theirs: readonly number[],
  { seed, resamples }: BootstrapSettings,
): { difference: number; p: number } {
  const [gaps, random] = [Float64Array.from(ours, (score, at) => score - theirs[at]), createRandom(seed)];
  const total = gaps.reduce((sum, gap) => sum + gap, 0);
  let extreme = 0;
  for (let resample = 0; resample < resamples; resample++) {
    let sum = 0;
    for (let draw = 0; draw < gaps.length; draw++) sum += gaps[Math.floor(random() * gaps.length)];
    if (Math.abs(sum - total) >= Math.abs(total)) extreme++;
  }
  return { difference: total / gaps.length, p: (extreme + 1) / (resamples + 1) };
}
