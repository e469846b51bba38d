/** Published vocabularies on real news, from each set of files that can stand for them. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { AWKWARD, ask, assertSame, makeFolder, needsPeers, open, readItalian, readSpanish } from "./support.ts";

const ROBERTA = "FacebookAI/xlm-roberta-base";
const PIECES = "sentencepiece.bpe.model";

function borrow(model, names, config) {
  const [folder] = Object.values(ask([["download", { model }]]));
  const files = names.map((name) => [name, readFileSync(join(folder, name))]);
  return makeFolder({ ...Object.fromEntries(files), "config.json": config });
}

for (const [model, names, config] of [
  ["facebook/bart-large-cnn", ["tokenizer.json"], { model_type: "bart" }],
  ["facebook/bart-large-cnn", ["vocab.json", "merges.txt"], { model_type: "bart" }],
  ["google-t5/t5-small", ["tokenizer.json"], { model_type: "t5" }],
  ["google-t5/t5-small", ["spiece.model"], { model_type: "t5" }],
  [ROBERTA, [PIECES], { model_type: "mbart" }],
  [ROBERTA, [PIECES], { model_type: "mbart", tokenizer_class: "MBart50Tokenizer" }],
]) {
  test(`${names.join(" and ")} of ${model}, as ${Object.values(config).at(-1)}`, needsPeers, async (t) => {
    const [folder, texts] = [borrow(model, names, config), [...readItalian(), ...readSpanish(), ...AWKWARD]];
    const languages = model === ROBERTA && { src_lang: "es_XX", tgt_lang: "it_IT" };
    const { theirs } = ask({ theirs: ["tokenize", { folder, texts, limit: 512, ...languages }] });
    await assertSame(folder, texts, theirs, { limit: 512, from: "es", into: "it" });
    if (languages) assert.equal((await open(folder)).languageToken("it"), 250_011);
    t.diagnostic(`equal: ${texts.length} texts, ${theirs.whole.flat().length} tokens`);
  });
}

test("two published SentencePiece models, as Marian's source and target", needsPeers, async (t) => {
  const source = join(borrow(ROBERTA, [PIECES], {}), PIECES);
  const target = join(borrow("google-t5/t5-small", ["spiece.model"], {}), "spiece.model");
  const files = { "source.spm": readFileSync(source), "target.spm": readFileSync(target) };
  const folder = makeFolder({ ...files, "config.json": { model_type: "marian" } });
  const texts = [...readItalian(), ...readSpanish(), ...AWKWARD];
  const { theirs } = ask({
    ids: ["number_marian", { folder, codes: [] }],
    theirs: ["tokenize", { folder, texts, limit: 512 }],
  });
  await assertSame(folder, texts, theirs, { limit: 512 });
  t.diagnostic(`equal: ${texts.length} texts, ${theirs.whole.flat().length} tokens`);
});
