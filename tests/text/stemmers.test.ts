import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { stemLikeNltk, stemLikePerl } from "../../text/rouge/porter.ts";
import { createTokenizer } from "../../text/rouge/tokens.ts";
import { createUnicodeTokenizer } from "../../text/rouge/unicode.ts";
import { needsData } from "../support/data.ts";
import { needsPython, python } from "../support/python.ts";
import { readLines } from "./corpora.ts";

const needsBoth = { skip: needsData.skip || needsPython.skip };

const stemInPython = (stemmer, words) =>
  python(
    `import json, sys
from nltk.stem import PorterStemmer, SnowballStemmer
print(json.dumps(list(map(${stemmer}.stem, json.load(sys.stdin)))))`,
    words,
  );

function checkPorter(words) {
  const expected = stemInPython("PorterStemmer()", words);
  assert.deepEqual(
    words.filter((word, at) => stemLikeNltk(word) !== expected[at]),
    [],
  );
}

const listWords = (names, pattern) => {
  const words = new Set();
  for (const line of names.flatMap(readLines))
    for (const word of line.toLowerCase().match(pattern) ?? []) words.add(word);
  return [...words];
};

test("Porter matches NLTK on made-up piles of suffixes", needsPython, async () => {
  const piece = fc.constantFrom(
    ...`a e o y yy b t s l ll w x zz at bl iz ed ied ies eed ing sses alli logi fulli bli ation ational tional ion
      ement ment ent ness ful ical icate ative ize iti ous er able sky news dying innings`.split(/\s+/),
  );
  const word = fc.array(piece, { minLength: 1, maxLength: 5 }).map((pieces) => pieces.join(""));
  checkPorter((await fc.sample(word, { seed: 1, numRuns: 20000 })).filter(({ length }) => length > 3));
});

test("Porter matches NLTK on all the words of CNN/Daily Mail and Fanpage", needsBoth, (context) => {
  const words = listWords(["cnndm/test.jsonl.gz", "italian/fanpage-2020.jsonl"], /[a-z0-9]{4,}/g);
  context.diagnostic(`${words.length} words`);
  assert.ok(words.length > 100000);
  checkPorter(words);
  assert.equal(new Set(createTokenizer({})(words.join(" ")).ids).size, words.length, "distinct words share a token");
});

test("Perl's Porter differs from NLTK's where ROUGE-1.5.5 does", () => {
  const words = ["agreement", "accidental", "dying", "news", "days"];
  assert.deepEqual(words.map(stemLikePerl), ["agreem", "accid", "dy", "new", "dai"]);
  assert.deepEqual(words.map(stemLikeNltk), ["agreement", "accident", "die", "news", "day"]);
});

for (const [language, name, files] of [
  ["it", "italian", ["italian/fanpage-2020.jsonl"]],
  ["es", "spanish", ["mlsum-es/es_train.jsonl", "mlsum-es/es_val.jsonl", "mlsum-es/es_test.jsonl"]],
]) {
  test(`the unicode dialect groups ${name} words as NLTK's Snowball does`, needsBoth, (context) => {
    // NLTK departs from Snowball on the Italian "-enza": it turns "esperienza" into "esperit".
    const words = listWords(files, /[a-zß-öø-ÿ]{4,}/g).filter((word) => !/enz[ae]$/.test(word));
    const { ids } = createUnicodeTokenizer(language, true)(words.join(" "));
    const findGroups = (keys) => {
      const groups = Map.groupBy(words, (_, at) => keys[at]);
      return keys.map((key) => groups.get(key).join());
    };
    const [ours, theirs] = [ids, stemInPython(`SnowballStemmer("${name}")`, words)].map(findGroups);
    const different = words.filter((_, at) => ours[at] !== theirs[at]);
    context.diagnostic(`${words.length} words`);
    assert.deepEqual(different, []);
  });
}
