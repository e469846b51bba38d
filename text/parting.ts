/** Parts a sentence that is too long for a model. Only white space is lost. */

export const hasLetters = (text: string): boolean => /\p{L}/u.test(text);

// Where a sentence may be parted, best first. The last is for scripts without spaces, and for addresses.
const joints = [/[;:]\s+|\s[-–—]\s+|[；：]/g, /,\s+|\)\s+|\s(?=\()|[，、]/g, /\s+/g, /.(?!\p{M})/gsu];

/** Parts a sentence at the best joint near its middle. A lone character has none. */
export function halve(sentence: string): [string, string] | undefined {
  const offCentre = (at: number): number => Math.abs(at / sentence.length - 0.5);
  for (const joint of joints) {
    // A joint at the very edge would leave a scrap that has no context.
    const places = Array.from(sentence.matchAll(joint), (match) => match.index + match[0].length);
    const [best] = places.filter((at) => offCentre(at) < 0.4).sort((a, b) => offCentre(a) - offCentre(b));
    if (best !== undefined) return [sentence.slice(0, best).trim(), sentence.slice(best).trim()];
  }
  return undefined;
}

export function splitToFit(sentence: string, fits: (piece: string) => boolean): string[] {
  const halves = fits(sentence) ? undefined : halve(sentence);
  return halves?.flatMap((half) => splitToFit(half, fits)) ?? [sentence];
}
