import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loadTokenizer } from "../../models/tokenizer.ts";
import { scratchFolder } from "../support/folders.ts";
import { needsPython, python } from "../support/python.ts";
import { writeArticles } from "./articles.ts";
import { createTiny, failure, run } from "./support.ts";

const corpus = writeArticles(200, 5).map(({ source }, index) => `${source} Nel ${1900 + index}, 3,5%!`);
const texts = [
  ...corpus.slice(0, 10),
  ...["", "  ", " PERCHÉ  no? ", "perche\u0301 ﬁne ½\u00a0a\u200bb\u0007c\td\n", "😀😀 字 ok", "a</s>b <pad> c , d ."],
];

async function assertSame(folder, expected) {
  const { encode, decode } = await run(loadTokenizer(folder));
  const ids = texts.map((text) => [...encode(text, Infinity)]);
  assert.deepEqual([ids, ids.map(decode)], expected);
}

test("a tokenizer trained by IT5's recipe gives the ids and text of the tokenizers library", needsPython, async () => {
  const folder = scratchFolder();
  const program = `
import json, sys
from tokenizers import Regex, Tokenizer, decoders, models, normalizers as n, pre_tokenizers as p, processors, trainers
folder, corpus, texts = json.load(sys.stdin)
t = Tokenizer(models.Unigram())
t.normalizer = n.Sequence([n.Nmt(), n.NFKC(), n.Replace(Regex(" {2,}"), " "), n.Lowercase()])
t.pre_tokenizer = p.Sequence([p.Metaspace(), p.Digits(individual_digits=True), p.Punctuation()])
t.decoder = decoders.Metaspace()
t.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 1)])
specials = ["<pad>", "</s>", "<unk>"]
t.train_from_iterator(corpus, trainers.UnigramTrainer(vocab_size=120, special_tokens=specials, unk_token="<unk>", show_progress=False))
t.save(folder + "/tokenizer.json")
ids = [t.encode(text).ids for text in texts]
print(json.dumps([ids, t.decode_batch(ids)]))`;
  await assertSame(folder, python(program, [folder, corpus, texts]));
});

test(
  "a tokenizer converted from SentencePiece, as T5's and mT5's are, gives transformers' ids and text",
  needsPython,
  async () => {
    const folder = scratchFolder();
    const program = `
import json, sys, sentencepiece, transformers
folder, corpus, texts = json.load(sys.stdin)
sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(corpus), model_prefix=folder + "/spiece", vocab_size=100, hard_vocab_limit=False, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
transformers.T5Tokenizer.from_pretrained(folder, clean_up_tokenization_spaces=True).save_pretrained(folder)
t = transformers.T5Tokenizer.from_pretrained(folder)
ids = t(texts).input_ids
print(json.dumps([ids, t.batch_decode(ids, skip_special_tokens=True)]))`;
    await assertSame(folder, python(program, [folder, corpus, texts]));
    assert.match(readFileSync(join(folder, "tokenizer.json"), "utf8"), /Precompiled/);
  },
);

test("a cut text still ends with the end token", async () => {
  const { encode } = await run(loadTokenizer(await createTiny()));
  assert.deepEqual([...encode(corpus[0], 5)], [...encode(corpus[0], Infinity).slice(0, 4), 1]);
});

test("spiece.model alone, or a broken tokenizer.json, is refused with a remedy", async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, "spiece.model"), "");
  assert.match((await failure(loadTokenizer(folder))).message, /spiece.model alone is not supported.*save_pretrained/);
  writeFileSync(join(folder, "tokenizer.json"), '{"model": ');
  assert.match((await failure(loadTokenizer(folder))).message, /tokenizer.json cannot be used.*download/);
});
