/** ROUGE on the pointer-generator's 11,490 summaries. */
import assert from "node:assert/strict";
import { readRows } from "../../tests/text/corpora.ts";
import { report, runOurs, runPeer } from "../measure.ts";

function compareRouge(): void {
  process.env.RAYON_NUM_THREADS = "1";
  const references = new Map(readRows("cnndm/test.jsonl.gz").map(({ id, highlights }) => [id, highlights]));
  const pairs = readRows("cnndm/pointer-gen-cov.jsonl.gz").map(({ id, prediction }) => [
    prediction,
    references.get(id),
  ]);
  for (const library of ["rouge-score", "rouge-score-rs", "rouge-rust"]) {
    const [stem, slow] = [library !== "rouge-rust", library === "rouge-score"];
    const ours = runOurs("text", "rouge", { pairs, stem, repeats: 5 });
    const theirs = runPeer("text", "rouge", {
      library,
      stem,
      pairs: slow ? pairs.slice(0, 1000) : pairs,
      repeats: slow ? 3 : 5,
    });
    assert.ok(Math.abs((ours.first as number) - (theirs.first as number)) < 1e-6, `${library} gives other scores`);
    const notes = [
      ...(slow ? ["the peer on 1,000 pairs"] : []),
      ...(stem ? [] : ["the peer has no stemmer and no ROUGE-Lsum"]),
    ];
    report(`ROUGE${stem ? "" : ", unstemmed"}, one core, pairs/s`, library, ours, theirs, ...notes);
  }
}

export const textCases = { rouge: compareRouge };
