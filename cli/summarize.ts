/** `pipeline summarize`: a model's summary of a text, or of every row of a table, one a line. */
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Predicate from "effect/Predicate";
import * as Record from "effect/Record";
import type { Workspace } from "../engine/ingredients.ts";
import { listLatest } from "../engine/results.ts";
import { isRewriter, loadRewriter } from "../models/rewriting/rewriter.ts";
import { loadSummarizer } from "../models/summarizer.ts";
import { attempt, InputError, type Problem } from "../schemas/errors.ts";
import { findFormat, isFolder } from "../stages/ingest/files.ts";
import { readTexts, type TextOptions, type TextRow } from "../stages/ingest/texts.ts";
import { modelSource } from "../stages/train/source.ts";
import { cleanText } from "../text/cleaning.ts";
import { count, device, store, text, toggle } from "./shared/flags.ts";
import { showProgress } from "./shared/progress.ts";
import { chooseOutput, findStored } from "./shared/stored.ts";
import { openWorkspace, provideTensors } from "./shared/workspace.ts";

/** Summaries are printed after each so many rows. */
const rowsAtOnce = 64;

const readArticles = Effect.fnUntraced(function* (
  file: string,
  options: TextOptions,
): Effect.fn.Return<TextRow[], Problem> {
  const piped = file === "-";
  if (!piped && ((yield* attempt(() => isFolder(file))) || findFormat(file) || options.column !== undefined)) {
    return yield* readTexts(file, "source", options);
  }
  const name = piped ? "Standard input" : file;
  if (piped && process.stdin.isTTY) console.error("Type or paste the text, then press Ctrl-D.");
  const bytes = yield* attempt(() => (piped ? buffer(process.stdin) : readFile(file)));
  const { encoding = "utf-8" } = options;
  const article = yield* Effect.try({
    try: () => new TextDecoder(encoding, { fatal: true }).decode(bytes),
    catch: () => new InputError({ message: `${name} is not ${encoding} text. Name its encoding with --encoding.` }),
  });
  if (article.trim() === "") return yield* new InputError({ message: `${name} holds no text to summarize.` });
  return [{ id: null, texts: [article] }];
});

const findModel = Effect.fnUntraced(function* (workspace: Workspace, name: string, progress: (share: number) => void) {
  const ids = yield* listLatest(workspace.store);
  const isStage = /^(?!hf:)\w+:/.test(name) || ids.some((id) => id.startsWith(`${name}:`));
  if (isStage && !existsSync(name)) {
    return workspace.store.pathOf(yield* chooseOutput(yield* findStored(workspace.store, name), "model"));
  }
  if (isRewriter(name)) return name;
  const resolved = yield* modelSource(name).resolve(workspace);
  return (yield* resolved.fetch(progress)).place;
});

export const summarizeCommand = Command.make(
  "summarize",
  {
    file: Argument.String("file").pipe(
      Argument.withDescription("A text or a table; standard input by default"),
      Argument.optional,
    ),
    model: Flag.String("model").pipe(
      Flag.withMetavar("MODEL"),
      Flag.withDescription("A Hub id, a folder, or a train or rewriter stage"),
    ),
    beams: count("beams", "Beams to search with; the model's own number by default"),
    maxTokens: count("max-tokens", "The longest summary, in tokens"),
    prefix: text("prefix", "TEXT", "Goes before each text; the model's own by default"),
    language: text("language", "CODE", "The texts' language, such as it, for a model with language codes"),
    column: text("column", "NAME", "A table's column of articles, if its name is unusual"),
    encoding: text("encoding", "NAME", "The file's encoding, if not UTF-8"),
    json: toggle("json", "Print one object a line, with id and prediction"),
    device,
    store,
  },
  Effect.fnUntraced(function* (flags) {
    const rows = yield* readArticles(
      Option.getOrElse(flags.file, () => "-"),
      flags,
    );
    const workspace = yield* openWorkspace(flags, { write: false });
    const { progress, print } = yield* showProgress();
    const folder = yield* findModel(workspace, flags.model, (share) => progress("summarize", share, "downloading"));
    if (isRewriter(folder) && (flags.maxTokens ?? flags.prefix) !== undefined) {
      return yield* new InputError({
        message: "A rewriter takes no --max-tokens or --prefix: it has learnt when to stop.",
      });
    }
    Object.assign(process.env, yield* provideTensors(workspace.runtime), {
      CUDA_VISIBLE_DEVICES: workspace.runtime.gpus[0] ?? "",
    });

    const generation = Record.filter({ beams: flags.beams, maxTokens: flags.maxTokens }, Predicate.isNumber);
    const summarizer = isRewriter(folder)
      ? yield* loadRewriter(folder, flags)
      : yield* loadSummarizer(folder, { prefix: flags.prefix, language: flags.language, generation });
    for (let start = 0; start < rows.length; start += rowsAtOnce) {
      const batch = rows.slice(start, start + rowsAtOnce);
      const articles = batch.map(({ texts }) => cleanText(texts.join("\n")));
      const summaries = yield* summarizer.summarize(articles.filter(Boolean), (done) =>
        progress("summarize", (start + done) / rows.length),
      );
      const lines = batch.map(({ id }, i) => {
        // A row without text keeps its place, with an empty summary.
        const prediction = articles[i] ? (summaries.shift()?.text ?? "") : "";
        return flags.json ? JSON.stringify({ id, prediction }) : prediction.replaceAll("\n", " ");
      });
      print(lines.join("\n"));
    }
  }, Effect.scoped),
).pipe(Command.withDescription("Summarize a text, or every row of a table"));
