/** chrF on the pointer-generator's 11,490 summaries, and faithfulness on QAGS. */
import assert from "node:assert/strict";
import type { Verdict } from "../../models/encoders/entailment.ts";
import { readRows } from "../../tests/text/corpora.ts";
import { report, runOurs, runPeer } from "../measure.ts";
import { compareClassifiers } from "./classifiers.ts";

function compareChrf(): void {
  const references = new Map(readRows("cnndm/test.jsonl.gz").map(({ id, highlights }) => [id, highlights]));
  const pairs = readRows("cnndm/pointer-gen-cov.jsonl.gz").map(({ id, prediction }) => [
    prediction,
    references.get(id),
  ]);
  for (const [name, wordOrder] of [
    ["chrF", 0],
    ["chrF++", 2],
  ]) {
    const ours = runOurs("metrics", "chrf", { pairs, wordOrder, repeats: 5 });
    const theirs = runPeer("metrics", "chrf", { pairs: pairs.slice(0, 1000), wordOrder, repeats: 3 });
    assert.ok(Math.abs((ours.first as number) - (theirs.first as number)) < 1e-9, "sacreBLEU gives another score");
    report(`${name}, one core, pairs/s`, "sacreBLEU", ours, theirs, "the peer on 1,000 pairs");
  }
}

/** Our side does all of the metric's work. The peer is handed the premises and hypotheses that ours asked about. */
function compareFaithfulness(name: string): void {
  const { folder } = runPeer("metrics", "download", { name });
  const rows = [...readRows("qags/cnndm.jsonl", 4), ...readRows("qags/xsum.jsonl", 1)];
  const summaries = rows.map((row) => ({ ...row, language: "en" }));
  const ours = runOurs("metrics", "faithfulness", { folder, summaries, repeats: 3 });
  const theirs = runPeer("metrics", "entail", { folder, pairs: ours.asked, summaries: summaries.length, repeats: 3 });
  const gaps = (ours.answers as Verdict[]).map(({ entailment }, at) =>
    Math.abs(entailment - (theirs.answers as number[])[at]),
  );
  assert.ok(Math.max(...gaps) < 1e-3, "transformers gives other probabilities");
  report(
    `Faithfulness, ${name.split("/")[1]}, summaries/s`,
    "transformers",
    ours,
    theirs,
    `the same ${gaps.length} pairs`,
  );
}

export const metricCases = {
  chrf: compareChrf,
  "italian-classifiers": compareClassifiers,
  faithfulness: () => compareFaithfulness("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"),
  "faithfulness-bart": () => compareFaithfulness("facebook/bart-large-mnli"),
};
