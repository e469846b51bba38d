/** How ROUGE reads words. docs/scoring.md compares the dialects. */
import * as Schema from "effect/Schema";

export const dialects = ["rouge-score", "perl", "unicode"] as const;

export const RougeSettings = Schema.Struct({ dialect: Schema.Literals(dialects), stem: Schema.Boolean });
