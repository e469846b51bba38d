/** The one language in which a whole test set is scored. */
import type { Language } from "./language.ts";

export function commonestLanguage(languages: readonly Language[]): Language {
  const groups = [...Map.groupBy(languages.toSorted(), (language) => language).values()];
  return groups.sort((a, b) => b.length - a.length)[0]?.[0] ?? "it";
}
