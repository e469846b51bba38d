import assert from "node:assert/strict";
import { test } from "node:test";
import * as Effect from "effect/Effect";
import { computeBertScores } from "../../../models/encoders/bert-score.ts";
import { checkClassifier } from "../../../models/encoders/folder.ts";
import { loadArticleTokenizer } from "../../../models/rewriting/article-tokens.ts";
import { readEncoderInfo } from "../../../models/rewriting/encoder-folder.ts";
import { trainExtractor } from "../../../models/rewriting/extractor.ts";
import { loadRuntime } from "../../../models/tensor/runtime.ts";
import { splitSentences } from "../../../text/sentences.ts";
import { scratchFolder } from "../../support/folders.ts";
import { needsPython } from "../../support/python.ts";
import { writeArticles } from "../articles.ts";
import { ARGUMENTS, run } from "../support.ts";
import { ask, compareLogits, compareStates, findGap, oddPairs, withEntailer } from "./support.ts";

const articles = writeArticles(40, 1);
const corpus = articles.map(({ source }) => source);
const pairs = [...oddPairs, [corpus[0].slice(0, 90), articles[0].target.slice(0, 30)]];

const relative = { relative_attention: true, pos_att_type: ["p2c", "c2p"], pooler_hidden_size: 16 };
const third = {
  ...relative,
  position_buckets: 16,
  share_att_key: true,
  norm_rel_ebd: "layer_norm",
  position_biased_input: false,
};
const models = Object.entries({
  BERT: ["bert", true],
  RoBERTa: ["roberta", true, { type_vocab_size: 1 }],
  "RoBERTa, from its merges": ["roberta", false],
  "XLM-R": ["xlm-roberta", true, { type_vocab_size: 1 }],
  "XLM-R, from SentencePiece": ["xlm-roberta", false],
  "DeBERTa-v3": ["deberta-v2", true, third],
  "DeBERTa-v2, with its convolution": ["deberta-v2", false, { ...third, conv_kernel_size: 3, conv_act: "gelu" }],
  "DeBERTa, with projections of its own": [
    "deberta-v2",
    true,
    { ...relative, max_relative_positions: 20, type_vocab_size: 2 },
  ],
  "DeBERTa, without distances": ["deberta-v2", true, { pooler_hidden_size: 16 }],
  BART: ["bart", true],
}).map(([name, [family, whole, config = {}]]) => ({ name, folder: scratchFolder(), family, whole, config }));
const folderOf = (name) => models.find((model) => model.name === name).folder;

const summaries = articles.slice(0, 12).map(({ target }, at) => ({
  prediction: articles[at + 12].target,
  references: [target, articles[at + 24].target].slice(0, 1 + (at % 2)),
}));
const scorings = ["RoBERTa", "XLM-R", "DeBERTa-v3"].flatMap((name) =>
  [false, true].map((idf) => ({ folder: folderOf(name), idf, layer: idf ? 2 : 1 })),
);

test("the encoders and their heads", needsPython, async (t) => {
  const [predictions, references] = ["prediction", "references"].map((key) => summaries.map((each) => each[key]));
  const answers = ask(
    ...models.map(({ name: _, ...model }) => ["create", { ...model, corpus }]),
    ...models.map(({ folder }) => ["run", { folder, pairs }]),
    ...scorings.map(({ layer, ...each }) => ["bert_score", { ...each, predictions, references, num_layers: layer }]),
  ).slice(models.length);

  for (const [at, { name, folder }] of models.entries()) {
    await t.test(`${name} gives transformers' ids and logits, and frees its tensors`, async () => {
      const held = loadRuntime().getNumOfTensors();
      assert.ok(findGap(answers[at][0].values, answers[at][3].values) > 0.01);
      const gap = await compareLogits(folder, pairs, answers[at]);
      assert.ok(gap < 1e-4, `${gap}`);
      assert.equal(loadRuntime().getNumOfTensors(), held);
    });
  }

  await t.test("BERTScore is the package's, with idf and several references", async () => {
    for (const [at, { folder, ...settings }] of scorings.entries()) {
      const { scores } = await run(Effect.scoped(computeBertScores(folder, summaries, settings, () => {})));
      const ours = ["precision", "recall", "f"].flatMap((name) => scores.map((score) => score[name]));
      assert.ok(findGap(ours, answers[models.length + at].flat()) < 1e-5);
    }
  });

  await t.test("entailment is that label's probability, and texts of any length are read whole", async () => {
    const [logits, long] = [answers[1][3].values.map(Math.exp), corpus.slice(0, 4).join(" ")];
    const [short, ...others] = await withEntailer(folderOf("RoBERTa"), ({ entail }) =>
      entail([pairs[3], [long, "Il museo."], ["Il museo.", long], [long, long]]),
    );
    const [, entailment, contradiction] = logits.map((each) => each / (logits[0] + logits[1] + logits[2]));
    assert.ok(findGap([short.entailment, short.support], [entailment, (1 + entailment - contradiction) / 2]) < 1e-5);
    assert.ok(others.every(({ entailment }) => entailment > 0 && entailment < 1));
  });

  await t.test("an extractor is trained on RoBERTa, and transformers opens its encoder", async () => {
    const [encoder, tuned] = [folderOf("RoBERTa"), scratchFolder()];
    const tokenize = await loadArticleTokenizer(await readEncoderInfo(encoder), { windowTokens: 512, windows: 1 });
    await run(
      trainExtractor({
        encoder,
        outputs: { encoder: tuned, pointer: scratchFolder() },
        train: [
          { ...(await tokenize(splitSentences(corpus.slice(0, 3).join(" "), "it"))), oracle: Int32Array.of(1, 0) },
        ],
        validation: [],
        args: { ...ARGUMENTS, epochs: 3, warmupSteps: 1, hidden: 8, pooling: "mean", pointerGain: 1 },
        checkpoints: scratchFolder(),
        checkpointSeconds: Infinity,
      }),
    );
    const [theirs] = ask(["run", { folder: tuned, pairs, head: false }]);
    assert.ok((await compareStates(tuned, pairs, theirs)) < 1e-4);
    assert.ok((await compareStates(encoder, pairs, theirs)) > 1e-4);
    await assert.rejects(readEncoderInfo(folderOf("DeBERTa-v3")), /"deberta-v2". Choose a BERT, RoBERTa or XLM-R/);
  });
});

test("a model that does not name entailment is refused by its config", () => {
  const refuse = (config, cause) => assert.throws(() => checkClassifier("theirs", config), cause);
  refuse({ model_type: "t5" }, /theirs is of type "t5"/);
  refuse({ model_type: "roberta" }, /id2label, and it has none/);
  refuse({ model_type: "bert", id2label: { 0: "LABEL_0", 1: "LABEL_1" } }, /its labels are LABEL_0, LABEL_1/);
  refuse({ model_type: "bert", id2label: { 0: "not_entailment", 1: "neutral" } }, /needs one label "entailment"/);
});
