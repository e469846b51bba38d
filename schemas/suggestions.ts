/** The nearest right name to a mistyped one. */

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + Number(a[i] !== b[j])));
    row = next;
  }
  return row[b.length];
}

/** "Did you mean …?" if one name is close, else the list of names. */
export function suggest(wrong: string, names: readonly string[]): string {
  if (names.length === 0) return "There are none.";
  const gaps = names.map((name) => distance(wrong.toLowerCase(), name.toLowerCase()));
  const best = gaps.indexOf(Math.min(...gaps));
  return gaps[best] <= Math.max(2, wrong.length / 2)
    ? `Did you mean ${names[best]}?`
    : `Choose from: ${names.join(", ")}.`;
}
