/** A pivot system translates the articles, summarizes them in that language, and translates the summaries back. */
import { step } from "../engine/pipeline.ts";
import type { Pair } from "../schemas/pair.ts";
import { predict } from "../stages/predict/stage.ts";
import { translate, translatePredictions } from "../stages/translate/stage.ts";
import type { Config, ModelConfig } from "./config.ts";
import type { ModelWire } from "./models.ts";
import type { Cell, Corpus, Table } from "./parts.ts";
import type { Translators } from "./translators.ts";

interface PivotModel {
  readonly name: string;
  readonly options: ModelConfig;
  readonly model: ModelWire;
  /** The language that it knows. */
  readonly through: string;
}

/** Models of one language share the translation of a test set. */
export function createPivot(translators: Translators, config: Config): (model: PivotModel, corpus: Corpus) => Cell {
  const translated = new Map<string, Table<Pair>>();
  const translateTest = ({ name, splits }: Corpus, from: string, to: string): Table<Pair> => {
    const { model, settings } = translators(from, to);
    const whole = { ...settings, fields: "source", flagged: "keep" } as const;
    const pairs =
      translated.get(`${to}:${name}`) ??
      step(translate, [to, name], { model, pairs: splits.test }, whole).outputs.pairs;
    translated.set(`${to}:${name}`, pairs);
    return pairs;
  };

  return ({ name, options, model, through }, corpus) => {
    const { name: test, language = "it" } = corpus;
    // The checkpoint keeps its own summary lengths, which are those of the corpus that it was trained on.
    const settings = {
      ...config.train,
      ...options.train,
      ...config.generate,
      ...options.generate,
      rawLineBreaks: config.asPublished,
    };
    const summarize = (pairs: Table<Pair>) => step(predict, [name, test], { model, pairs }, settings).outputs;
    const cell = { test, model: name, unsplit: config.asPublished };
    if (language === through) return { ...cell, system: name, ...summarize(corpus.splits.test) };

    const { predictions } = summarize(translateTest(corpus, language, through));
    const back = translators(through, language);
    const returned = step(translatePredictions, [name, test], { model: back.model, predictions }, back.settings);
    return { ...cell, system: `${name}, through ${through}`, predictions: returned.outputs.predictions };
  };
}
