/** What a row's `language` column says. */
import * as Schema from "effect/Schema";
import { Language } from "../schemas/pair.ts";
import type { FileRecord } from "./cells.ts";

const isLanguage = Schema.is(Language);

/** What language detectors, pandas and people write where they do not know, though some are also codes. */
const unknown = new Set(" un und unk unknown nan na nd nil nul tba tbc tbd xx xxx mul mis zxx".split(" "));

let codesByName: Map<string, string> | undefined;

/** The names of the languages with two letters: in English, Italian and Spanish, and each one's own. */
function listNames(): Map<string, string> {
  const letters = [..."abcdefghijklmnopqrstuvwxyz"];
  const nameIn = (locale: string) => new Intl.DisplayNames([locale, "en"], { type: "language", fallback: "none" });
  const common = ["en", "it", "es"].map(nameIn);
  const codes = letters.flatMap((first) => letters.map((second) => first + second));
  return new Map(
    codes
      .filter((code) => common[0].of(code) && new Intl.Locale(code).language === code)
      .flatMap((code) => [...common, nameIn(code)].map((names) => [names.of(code)?.toLowerCase() ?? code, code])),
  );
}

/** A code or a name, in any letter case and with any region: `it-IT`, `ita` and `Italian` all give "it". */
export function readLanguage({ language }: FileRecord["values"]): string | undefined {
  const word = typeof language === "string" ? language.toLowerCase().split(/[-_(]/)[0].trim() : "";
  if (unknown.has(word)) return undefined;
  if (/^[a-z]{2,3}$/.test(word)) {
    const code = word.length === 2 ? word : new Intl.Locale(word).language;
    return isLanguage(code) ? code : undefined;
  }
  codesByName ??= listNames();
  return codesByName.get(word);
}
