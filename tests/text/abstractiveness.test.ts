import assert from "node:assert/strict";
import { test } from "node:test";
import { mostCopiedSentence } from "../../text/abstractiveness.ts";
import { splitSentences } from "../../text/sentences.ts";
import { needsData } from "../support/data.ts";
import { needsPython, python } from "../support/python.ts";
import { readRows } from "./corpora.ts";

test("names the copied sentence, even when the article spreads it out", () => {
  const source = "Oggi l'orso bruno è tornato.\nVive nel bosco, da solo.";
  const copied = mostCopiedSentence(source, "Una bella notizia. L'orso vive nel bosco!", "it");
  assert.deepEqual(copied, { precision: 1, sentence: "L'orso vive nel bosco!" });
  assert.equal(mostCopiedSentence(source, "Un orso nel bosco.", "it").precision, 0.5);
  assert.deepEqual(mostCopiedSentence(source, "", "it"), { precision: 0, sentence: "" });
  assert.deepEqual(mostCopiedSentence("", "?!", "it"), { precision: 0, sentence: "?!" });
});

test("drops about 218 of the 957 Fanpage pairs", needsData, (context) => {
  const pairs = readRows("italian/fanpage-2020.jsonl");
  const { length } = pairs.filter(({ source, target }) => mostCopiedSentence(source, target, "it").precision >= 0.95);
  context.diagnostic(`${length} dropped`);
  assert.ok(Math.abs(length - 218) <= 4);
});

test("gives rouge-score's precision", { skip: needsData.skip || needsPython.skip }, () => {
  const pairs = readRows("italian/fanpage-2020.jsonl", 150);
  const expected = python(
    `import json, string, sys
from rouge_score.rouge_scorer import RougeScorer
scorer = RougeScorer(["rougeL"], True)
bare = lambda text: text.translate(str.maketrans("", "", string.punctuation))
print(json.dumps([max(scorer.score(bare(source), bare(s))["rougeL"].precision for s in sentences)
                  for source, sentences in json.load(sys.stdin)]))`,
    pairs.map(({ source, target }) => [source, splitSentences(target, "it")]),
  );
  assert.deepEqual(
    pairs.map(({ source, target }) => mostCopiedSentence(source, target, "it").precision),
    expected,
  );
});
