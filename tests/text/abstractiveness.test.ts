import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { listWholeSentences, mostCopiedSentence } from "../../text/abstractiveness.ts";
import { hasOpening } from "../../text/rouge/bound.ts";
import { stemLikeNltk } from "../../text/rouge/porter.ts";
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

const precisionOf = (source, target, language = "it") => mostCopiedSentence(source, target, language).precision;

test("no stub condemns a pair, wherever the splitter breaks", () => {
  // A line break forces the false break that an unknown abbreviation would make.
  const source = "Secondo quanto riferito dal zzq. Bianchi, verso il 300 d. C. la Wow! Spa «è chiusa?» da tempo.";
  for (const target of [
    "Il zzq.\nNeri lascia tutto dopo vent'anni di carriera.",
    "Wow!\nChiude per sempre i suoi negozi storici.",
    "Secondo quanto riferito dal zzq.\nBianchi nessuno riaprirà più quei negozi.",
    "Dal zzq verso il 300 d.\nC. nessuno abita più quelle colline.",
    "La Wow Spa «è chiusa?\n», chiedono i clienti davanti alle serrande.",
    "Nessuno riaprirà più quei negozi, dice il cav.\nBianchi.",
  ]) {
    assert.ok(precisionOf(source, target) < 0.7, target);
  }
});

test("a copied sentence still condemns one, beside a stub or as the whole of a short summary", () => {
  const source = "Il ponte resta chiuso fino a marzo. Il sindaco promette un traghetto.";
  assert.equal(precisionOf(source, "Che guaio! Il ponte resta chiuso fino a marzo. Il paese protesta da giorni."), 1);
  assert.equal(precisionOf(source, "Ponte chiuso."), 1);
  assert.equal(precisionOf(source, "Tutti protestano da giorni in paese.<n>Il sindaco promette un traghetto.</s>"), 1);
});

test("reads other scripts", () => {
  const source = "Το 2019 ο δήμος άνοιξε ένα νέο σχολείο. Οι γονείς χάρηκαν.";
  assert.equal(precisionOf(source, "Ο δήμος άνοιξε ένα νέο σχολείο.", "el"), 1);
  assert.equal(precisionOf(source, "Μαθήματα ξεκινούν εκεί από 2019.", "el"), 1 / 5);
  assert.equal(precisionOf("昨天市政府关闭了大桥。居民很不满。", "市政府关闭了大桥。", "zh"), 1);
});

test("drops about 218 of the 957 Fanpage pairs", needsData, (context) => {
  const pairs = readRows("italian/fanpage-2020.jsonl");
  const { length } = pairs.filter(({ source, target }) => mostCopiedSentence(source, target, "it", 0.95));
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
    pairs.map(({ source, target }) => [source, listWholeSentences(source, target, "it")]),
  );
  assert.deepEqual(
    pairs.map(({ source, target }) => mostCopiedSentence(source, target, "it").precision),
    expected,
  );
});

const endings =
  `s es ies ied ed eed ing y e l ational tional enci anci izer bli alli entli eli ousli ization ation ator alism
  iveness fulness aliti iviti biliti bility fulli logi icate ative alize iciti ical ful ness al able ement ion ous`.split(
    /\s+/,
  );

test("a stem that has an opening has that of its word", () => {
  const letters = [..."abdeilosty"];
  const roots = letters.flatMap((a) => [a, ...letters.flatMap((b) => [a + b, `${a}${b}t`])]);
  const words = roots.flatMap((root) =>
    endings.flatMap((first) => ["", ...endings].map((last) => root + first + last)),
  );
  const strays = [...words, "skies", "dying"].filter((word) => {
    const stem = word.length > 3 ? stemLikeNltk(word) : word;
    return hasOpening(stem) && !word.startsWith(stem.slice(0, 3));
  });
  assert.deepEqual(strays, []);
});

function assertFoundAtItsPrecision(source, target) {
  const copied = mostCopiedSentence(source, target, "it");
  assert.deepEqual(mostCopiedSentence(source, target, "it", copied.precision), copied);
  assert.equal(mostCopiedSentence(source, target, "it", copied.precision + 1e-9), undefined);
}

test("a threshold hides no sentence that reaches it", () => {
  const words =
    "casa Casale l'uomo luomo (us)ing used abilities able 2020 città İstanbul \u212ailo kilo dying die <n>".split(" ");
  const text = fc
    .array(fc.constantFrom(...words, "stop. Poi", "a\n"), { maxLength: 90, size: "max" })
    .map((all) => all.join(" "));
  fc.assert(fc.property(text, text, assertFoundAtItsPrecision), { numRuns: 2000, seed: 1 });
  fc.assert(
    fc.property(text, (same) => assertFoundAtItsPrecision(same, same)),
    { numRuns: 500, seed: 1 },
  );
});

test("nor does it in the Fanpage pairs", needsData, () => {
  for (const { source, target } of readRows("italian/fanpage-2020.jsonl")) assertFoundAtItsPrecision(source, target);
});

test("a sentence is copied whole only where its first and last words are", () => {
  const sentence = "orso bruno vive nel bosco";
  const precisions = ["Un $.", "$", "Un\n$\u00a0qui", "L'$ qui", "Un $'alto", "Il d$sa"].map((frame) =>
    precisionOf(frame.replace("$", sentence), sentence),
  );
  assert.deepEqual(precisions, [1, 1, 1, 0.8, 0.8, 0.6]);
});
