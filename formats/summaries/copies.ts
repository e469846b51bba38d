/** Which text is a copy of which, though it was cut, put in a prompt, lower-cased or decoded by a tokenizer. */
import { copyCodes } from "../../text/codes.ts";
import { rollHashes } from "../../text/containment.ts";

/** Texts are compared in blocks of so many letters and digits. */
const block = 12;
/** A text is looked up by so many blocks from either end, and each block leads to no more texts than that. */
const anchors = 6;
/** Of a long text, so many blocks are compared. */
const mostBlocks = 400;
/** So many letters that open or end just one text tell it inside any prompt. */
const tellingLetters = 48;

export const foldText = (text: string): string =>
  text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[^\p{L}\p{N}]+/gu, "");

/** The share of the shorter folded text that stands in the other. */
export function measureShare(one: string, other: string): number {
  const [short, long] = one.length <= other.length ? [one, other] : [other, one];
  const count = Math.min(Math.ceil(short.length / block), mostBlocks);
  let [found, from] = [0, 0];
  for (let at = 0; at < count; at++) {
    const start = Math.max(0, Math.min(at * block, short.length - block));
    const piece = short.slice(start, start + block);
    const next = long.indexOf(piece, from);
    if (next >= 0) from = next;
    if (next >= 0 || long.includes(piece)) found++;
  }
  return count === 0 ? 0 : found / count;
}

/** A hash of the block that starts at each place. It has 30 bits, which a Map takes as they are. */
function hashBlocks(text: string): Int32Array {
  const hashes = new Int32Array(Math.max(0, text.length - block + 1));
  rollHashes(copyCodes(text), text.length, block, hashes);
  for (let at = 0; at < hashes.length; at++) hashes[at] >>>= 2;
  return hashes;
}

interface Original {
  readonly text: string;
  /** The hashes of its blocks, end to end. */
  readonly blocks: Int32Array;
}

/** An opening that many texts share is passed over, so that boilerplate does not make every text a candidate. */
function indexEnds(texts: readonly string[]): Map<number, Original[]> {
  const index = new Map<number, Original[]>();
  for (const text of texts) {
    const hashes = hashBlocks(text);
    const blocks = new Int32Array(Math.floor(text.length / block)).map((_, at) => hashes[at * block]);
    const original = { text, blocks };
    for (const isEnd of [false, true]) {
      for (let [at, added] = [0, 0]; at < hashes.length && added < anchors; at += block) {
        const hash = hashes[isEnd ? hashes.length - 1 - at : at];
        const holders = index.get(hash) ?? [];
        if (holders.length >= anchors) continue;
        index.set(hash, [...holders, original]);
        added++;
      }
    }
  }
  return index;
}

/** Tells, far sooner than `measureShare`, that an original has only a phrase in common with the copy of these hashes. */
function createSieve(hashes: Int32Array): (original: Original) => boolean {
  const bits = new Int32Array(2 ** (32 - Math.clz32(hashes.length)));
  const mask = bits.length - 1;
  for (const hash of hashes) bits[(hash >> 5) & mask] |= 1 << hash;
  return ({ blocks }) => {
    let wanted = Math.floor(Math.min(hashes.length / block, blocks.length, mostBlocks) / 3);
    for (let at = 0; at < blocks.length && wanted > 0; at++)
      wanted -= (bits[(blocks[at] >> 5) & mask] >>> blocks[at]) & 1;
    return wanted === 0;
  };
}

interface Link {
  readonly copy: string;
  readonly original: string;
  /** How many letters they share. */
  readonly shared: number;
}

function findLinks(copy: string, index: ReadonlyMap<number, readonly Original[]>): Link[] {
  const [links, tried, hashes] = [[] as Link[], new Set<Original>(), hashBlocks(copy)];
  const mayMatch = createSieve(hashes);
  let end = copy.length;
  for (let at = 0; at + block <= end; at++) {
    for (const holder of index.get(hashes[at]) ?? []) {
      if (tried.has(holder)) continue;
      tried.add(holder);
      const original = holder.text;
      const share = mayMatch(holder) ? measureShare(copy, original) : 0;
      if (share < 0.6) continue;
      const shared = share * Math.min(copy.length, original.length);
      links.push({ copy, original, shared });
      // Once most of the copy is explained, only a rival with the same opening is left to find.
      if (shared > 0.9 * copy.length) end = Math.min(end, at + 40 * block);
    }
  }
  return links;
}

/** Each copy's original, among folded texts. No original is given twice: equal texts come first, then the closest. */
function matchCopies(copies: readonly string[], originals: readonly string[]): Map<string, string> {
  const [ours, free] = [copies, originals].map((texts) => new Set(texts.filter(Boolean)));
  const matches = new Map(Array.from(ours.intersection(free), (text) => [text, text]));
  for (const text of matches.keys()) free.delete(text);
  const left = free.size > 0 ? [...ours].filter((text) => !matches.has(text)) : [];
  if (left.length === 0) return matches;
  const index = indexEnds([...free]);
  // Most columns are no copies, which a sample shows.
  const stride = Math.ceil(left.length / Math.max(100, (10 * left.length) / free.size));
  if (!left.some((copy, at) => at % stride === 0 && findLinks(copy, index).length > 0)) return matches;

  const size = ({ copy, original }: Link): number => copy.length + original.length;
  const links = left.flatMap((copy) => findLinks(copy, index)).sort((a, b) => b.shared - a.shared || size(a) - size(b));
  for (const { copy, original } of links) if (!matches.has(copy) && free.delete(original)) matches.set(copy, original);
  return matches;
}

/** The opening and the end that all the texts have, such as an instruction and its examples. */
export function findTemplate(texts: readonly string[]): [head: string, tail: string] {
  const [first = "", ...others] = texts.filter(Boolean);
  let [head, tail] = [first.length, first.length];
  for (const text of others) {
    let [start, end] = [0, 0];
    while (start < head && text[start] === first[start]) start++;
    while (end < tail && text.at(-1 - end) === first.at(-1 - end)) end++;
    [head, tail] = [start, end];
  }
  return [first.slice(0, head), first.slice(first.length - tail)];
}

function removeTemplate(texts: readonly string[]): readonly string[] {
  const [head, tail] = findTemplate(texts).map(({ length }) => length);
  return head + tail < block ? texts : texts.map((text) => text.slice(head, Math.max(head, text.length - tail)));
}

export const cutOpening = (text: string): string => text.slice(0, tellingLetters);
const cutEnding = (text: string): string => text.slice(-tellingLetters);

/** Gives a search of a copy for the openings and endings of just one original each: those originals, with their last places. */
export function seekEnds(originals: readonly string[]): (copy: string) => Map<string, number> {
  const ends = [...new Set(originals)]
    .filter(({ length }) => length >= tellingLetters)
    .flatMap((text) => [...new Set([cutOpening(text), cutEnding(text)])].map((end) => ({ end, text })));
  const byEnd = Map.groupBy(ends, ({ end }) => end);
  const openings = new Set(byEnd.keys().map((end) => hashBlocks(end)[0]));
  return (copy) => {
    const found = new Map<string, number>();
    if (openings.size === 0) return found;
    hashBlocks(copy).forEach((hash, at) => {
      const holders = openings.has(hash) ? byEnd.get(copy.slice(at, at + tellingLetters)) : undefined;
      if (holders?.length === 1) found.set(holders[0].text, at);
    });
    return found;
  };
}

/** For prompts that differ from row to row. An original that stands in several is an example, and tells nothing. */
function matchEnds(copies: readonly string[], originals: readonly string[]): Map<string, string> {
  const seek = seekEnds(originals);
  const links = [...new Set(copies)].flatMap((copy) =>
    Array.from(seek(copy).keys(), (original) => [copy, original] as const),
  );
  const keepSingles = (all: typeof links, side: number): typeof links =>
    [...Map.groupBy(all, (link) => link[side]).values()].filter(({ length }) => length === 1).flat();
  const singles = keepSingles(keepSingles(links, 1), 0);
  // Prompts keep the same end of their articles. One that has only the other end of an original has its footer or byline.
  const [opened, closed] = [cutOpening, cutEnding].map((cut) =>
    singles.filter(([copy, original]) => copy.includes(cut(original))),
  );
  return new Map(keepLongCopies(opened.length >= closed.length ? opened : closed));
}

/** A prompt that has far less of an original than the others have of theirs shares only a dateline or the like with it. */
function keepLongCopies(links: readonly (readonly [string, string])[]): (readonly [string, string])[] {
  const kept = links.map(([copy, original]) => {
    const held = new Set(hashBlocks(copy));
    return block * hashBlocks(original).filter((hash, at) => at % block === 0 && held.has(hash)).length;
  });
  const usual = kept.toSorted((a, b) => a - b)[kept.length >> 1];
  return links.filter(([, original], at) => 3 * kept[at] >= Math.min(usual, original.length));
}

/** The original of each of the folded copies, where it has one. */
export function findOriginals(copies: readonly string[], originals: readonly string[]): (string | undefined)[] {
  let best: (string | undefined)[] = copies.map(() => undefined);
  const count = (found: typeof best): number => found.filter(Boolean).length;
  function attempt(texts: readonly string[], match: typeof matchCopies): void {
    const matches = match(texts, originals);
    const found = texts.map((text) => matches.get(text));
    if (count(found) > count(best)) best = found;
  }
  const most = Math.min(copies.length, originals.length);
  attempt(copies, matchCopies);
  const bare = count(best) < most ? removeTemplate(copies) : copies;
  if (bare !== copies) attempt(bare, matchCopies);
  if (count(best) < most) attempt(copies, matchEnds);
  return best;
}
