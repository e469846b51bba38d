/** Greedy oracles for the whole CNN/Daily Mail test set, beside the same search over rouge-score on every 100th article. */

import { needsData } from "../tests/support/data.ts";
import { needsPython, python } from "../tests/support/python.ts";
import { readRows } from "../tests/text/corpora.ts";
import { greedyOracle } from "../text/oracles.ts";
import { splitSentences } from "../text/sentences.ts";
import { summaryLines } from "../text/summary-lines.ts";

if (needsData.skip || needsPython.skip) {
  console.error(`${needsData.skip || needsPython.skip}.`);
  process.exit(2);
}

const peer = `
import json, sys, time
from rouge_score.rouge_scorer import RougeScorer
scorer, chosen, articles = RougeScorer(["rougeLsum"], use_stemmer=True), [], json.load(sys.stdin)
start = time.process_time()
for sentences, references in articles:
    taken, best = [], 0
    while True:
        scores = [0 if at in taken else scorer.score("\\n".join(references), "\\n".join(sentences[i] for i in [*taken, at]))["rougeLsum"].fmeasure for at in range(len(sentences))]
        if max(scores) <= best + 1e-12: break
        best = max(scores)
        taken.append(next(at for at, score in enumerate(scores) if score > best - 1e-12))
    chosen.append(taken)
print(json.dumps({"seconds": time.process_time() - start, "chosen": chosen}))`;

const articles: string[][][] = readRows("cnndm/test.jsonl.gz").map((row) => [
  splitSentences(row.article, "en"),
  summaryLines(row.highlights, "en"),
]);
const before = process.cpuUsage();
const ours = articles.map(
  ([sentences, references]) =>
    greedyOracle(sentences, references, { dialect: "rouge-score", stem: true, language: "en" }).indices,
);
const { user, system } = process.cpuUsage(before);

const part = [...articles.keys()].filter((at) => at % 100 === 0);
const theirs = python(
  peer,
  part.map((at) => articles[at]),
);
const [seconds, projected] = [(user + system) / 1e6, (theirs.seconds * articles.length) / part.length];
console.table({
  "Sunto, processor seconds": seconds.toFixed(1),
  [`rouge-score, projected from ${part.length} of ${articles.length} articles`]: projected.toFixed(0),
  ratio: (projected / seconds).toFixed(0),
  "articles with the same choice": part.filter((at, place) => `${ours[at]}` === `${theirs.chosen[place]}`).length,
});
