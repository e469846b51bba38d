/** How a model with language codes is told which language to write. */
import { InputError } from "../schemas/errors.ts";
import type { GenerationSettings } from "./generation.ts";
import type { Tokenizer } from "./tokenizer.ts";

/**
 * The settings that make the model write `language`. Without one it writes the language that its settings name, or
 * failing that, `fallback`. A model without codes keeps its settings.
 */
export function chooseLanguage(
  settings: GenerationSettings,
  tokenizer: Tokenizer,
  language?: string,
  fallback?: string,
): GenerationSettings {
  const code = tokenizer.languageToken(language ?? fallback);
  if (code === undefined) return settings;
  // mBART-cc25 ends a target with the code, and so starts from it. mBART-50 starts from the end token, then the code.
  const target = tokenizer.encodeTarget("", Infinity, language ?? fallback);
  const [place, end] =
    target[0] === code ? (["forcedFirst", target[1]] as const) : (["startToken", target[0]] as const);
  // The start, padding and end tokens come first in the vocabulary, so a later one is a code.
  if (language === undefined && (settings[place] ?? end) > end) return settings;
  if ((language ?? fallback) !== undefined) return { ...settings, startToken: end, [place]: code };
  throw new InputError({
    message: "This model has language codes, and its files choose none. Name the language, as in --language it.",
  });
}
