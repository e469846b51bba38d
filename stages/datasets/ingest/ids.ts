/** Makes ids unique. An id is given back the first time, and then with #2, #3 and so on. */

/** Only ids with the same stem can get in each other's way. */
export function findStem(id: string): string {
  let end = id.length;
  for (let at = end - 1; at >= 0; at--) {
    if (id[at] === "#" && at < end - 1) end = at;
    else if (id[at] < "0" || id[at] > "9") break;
  }
  return id.slice(0, end);
}

/** It holds the ids that it is shown, and not those that it makes: `a#2` to `a#9` are all taken once `a` has counted to 9. */
export function createIdRegister(): (id: string) => string {
  const uses = new Map<string, number>();
  const isTaken = (id: string): boolean => {
    if (uses.has(id)) return true;
    const mark = id.includes("#") ? /#([2-9]|[1-9]\d+)$/.exec(id) : null;
    return mark !== null && Number(mark[1]) <= (uses.get(id.slice(0, mark.index)) ?? 0);
  };
  return (id) => {
    let unique = id;
    let count = uses.get(id) ?? 1;
    while (isTaken(unique)) unique = `${id}#${++count}`;
    uses.set(id, count);
    return unique;
  };
}
