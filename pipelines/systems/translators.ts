/** The translation model of each language pair, made once for all the steps that use it. */

import type { Config } from "../../config/settings.ts";
import { InputError } from "../../schemas/errors.ts";
import type { Translation } from "../../stages/datasets/translate/translator.ts";
import { type ModelWire, prepareModel } from "./models.ts";
import { chooseGeneration } from "./prompted.ts";

export type Translators = (from: string, to: string) => { readonly model: ModelWire; readonly settings: Translation };

export function createTranslators(config: Config): Translators {
  const models = new Map<string, ModelWire>();
  return (from, to) => {
    const pair = `${from}-${to}`;
    const given = config.translators[pair] ?? {};
    const options = typeof given === "string" ? { source: given } : given;
    const source = options.source ?? (options.scratch ? undefined : `Helsinki-NLP/opus-mt-${pair}`);
    const model = models.get(pair) ?? prepareModel(pair, { ...options, source, needsEncoder: true }, config).model;
    if (!model) throw new InputError({ message: `translators.${pair} is a new model. Give it data with trainOn.` });
    models.set(pair, model);
    const unit = config.translate.unit ?? (config.asPublished ? "text" : "sentence");
    return {
      model,
      settings: {
        from,
        to,
        unit,
        prefix: options.train?.prefix ?? null,
        ...chooseGeneration(options, { ...config, generate: {} }),
      },
    };
  };
}
