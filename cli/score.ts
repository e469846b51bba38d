/** `pipeline score`: ROUGE of a file of predictions against a file of references. */

import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import * as Effect from "effect/Effect";
import { InputError, type Problem } from "../schemas/errors.ts";
import { Language } from "../schemas/pair.ts";
import { dialects } from "../schemas/rouge.ts";
import { readTexts, type TextRow } from "../stages/ingest/texts.ts";
import { alignColumns } from "../text/columns.ts";
import { commonestLanguage } from "../text/commonest-language.ts";
import { detectLanguage } from "../text/language.ts";
import { plural } from "../text/plural.ts";
import { createScorer, metrics, rougeSignature, summarizeScores } from "../text/rouge.ts";
import { splitSentences } from "../text/sentences.ts";
import { count, json, optional, text } from "./shared/flags.ts";

/** Blank lines at the end of a file are empty texts only as far as the other file has rows for them. */
function dropSurplus(rows: TextRow[], wanted: number): TextRow[] {
  const last = rows.findLastIndex(({ id, texts }) => id !== null || texts.join("").trim() !== "");
  return rows.slice(0, Math.max(last + 1, wanted));
}

/** By id where both files have the same ids, else by position. */
function alignRows(predictions: TextRow[], references: TextRow[], files: string): Effect.Effect<TextRow[], Problem> {
  const refuse = (cause: string) => Effect.fail(new InputError({ message: `${files}: ${cause}` }));
  if (predictions.length !== references.length) {
    return refuse(
      `${plural(predictions.length, "prediction")} but ${plural(references.length, "reference")}. Give one for each.`,
    );
  }
  if (predictions.length === 0) return refuse("there is nothing to score.");
  const byId = new Map(references.map((row) => [row.id, row]));
  const unique = [byId.size, new Set(predictions.map(({ id }) => id)).size].every((size) => size === references.length);
  const stray = predictions.find(({ id }) => !byId.has(id));
  if (!unique || byId.has(null) || !predictions.some(({ id }) => byId.has(id))) return Effect.succeed(references);
  if (stray) return refuse(`the prediction with id ${stray.id} has no reference. Give both files the same rows.`);
  return Effect.succeed(predictions.map(({ id }) => byId.get(id) as TextRow));
}

const file = (name: string) =>
  Flag.String(name).pipe(Flag.withMetavar("FILE"), Flag.withDescription(`The ${name}: a text a line, or a table`));

export const scoreCommand = Command.make(
  "score",
  {
    predictions: file("predictions"),
    references: file("references"),
    rouge: Flag.Literals("rouge", dialects).pipe(Flag.withDescription("The dialect"), Flag.withDefault("rouge-score")),
    stem: Flag.Boolean("stem").pipe(Flag.withDescription("Stem words; --no-stem does not"), Flag.withDefault(true)),
    sentences: optional(
      Flag.Literals("sentences", ["lines", "split"]),
      "What ends a sentence; by default line breaks in a file that has any, else the splitter",
    ),
    language: optional(
      Flag.String("language").pipe(Flag.withMetavar("CODE"), Flag.withSchema(Language)),
      "For the splitter and unicode; detected by default",
    ),
    limitWords: count("limit-words", "Cut predictions and references to so many words"),
    limitToReference: Flag.Boolean("limit-to-reference").pipe(
      Flag.withDescription("Cut each prediction to its reference's length, for limited-length recall"),
      Flag.withDefault(false),
    ),
    predictionColumn: text("prediction-column", "NAME", "The predictions' column, if its name is unusual"),
    referenceColumn: text("reference-column", "NAME", "The references' column, if its name is unusual"),
    encoding: text("encoding", "NAME", "The files' encoding, if not UTF-8"),
    seed: Flag.Int("seed").pipe(Flag.withDescription("Seeds the bootstrap"), Flag.withDefault(42)),
    json,
  },
  Effect.fnUntraced(function* (flags) {
    const { encoding } = flags;
    const listed = yield* readTexts(flags.predictions, "prediction", { column: flags.predictionColumn, encoding });
    const read = yield* readTexts(flags.references, "reference", { column: flags.referenceColumn, encoding });
    const unaligned = dropSurplus(read, dropSurplus(listed, 0).length);
    const predictions = dropSurplus(listed, unaligned.length);
    const files = `${flags.predictions} and ${flags.references}`;
    const references = yield* alignRows(predictions, unaligned, files);

    const language =
      flags.language ?? commonestLanguage(references.map(({ texts }) => detectLanguage(texts.join(" "))));
    const [predicted, expected] = [predictions, references].map((rows) => {
      const hasLines = rows.some(({ texts }) => texts.some((summary) => summary.trim().includes("\n")));
      const rule = flags.sentences ?? (hasLines ? "lines" : "split");
      const toLines = (summary: string): string =>
        rule === "lines" ? summary : splitSentences(summary, language).join("\n");
      return { rule, texts: rows.map(({ texts }) => texts.map(toLines)) };
    });

    const limit = flags.limitToReference ? ("reference" as const) : flags.limitWords;
    const settings = { dialect: flags.rouge, stem: flags.stem, language, limit, seed: flags.seed, resamples: 1000 };
    const scorer = createScorer(settings);
    const pairs = predicted.texts.map(([prediction = ""], i) => scorer.score(prediction, expected.texts[i]));
    const scores = summarizeScores(pairs, settings);
    const signature = rougeSignature({
      ...settings,
      sentences: [...new Set([predicted.rule, expected.rule])].join(","),
    });
    if (flags.json) return console.log(JSON.stringify({ ...scores, signature }, null, 2));

    const rows = metrics.map((metric) => {
      const { f, precision, recall, low, high } = scores[metric];
      return [
        metric,
        ...[f, precision, recall].map((value) => value.toFixed(2)),
        `${low.toFixed(2)}–${high.toFixed(2)}`,
      ];
    });
    console.log(
      [
        ...alignColumns([[plural(pairs.length, "pair"), "F1", "Precision", "Recall", "95% of F1"], ...rows]),
        signature,
      ].join("\n"),
    );
  }),
).pipe(
  Command.withDescription("Score predictions against references with ROUGE"),
  Command.withExamples([
    {
      command: "pipeline score --predictions mine.txt --references test.jsonl --rouge perl",
      description: "As ROUGE-1.5.5 would",
    },
  ]),
);
