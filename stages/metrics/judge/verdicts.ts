/** What the two judges share: their questions, and the rows that their answers become. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { hashValue } from "../../../artifacts/hashes.ts";
import { table } from "../../../engine/graph/ports.ts";
import type { StageContext } from "../../../engine/graph/stage.ts";
import type { Answer, Question } from "../../../models/chat/prompts.ts";
import { InputError, type Problem } from "../../../schemas/errors.ts";
import { Count } from "../../../schemas/numbers.ts";
import { Pair } from "../../../schemas/pair.ts";
import { hashReference, Prediction } from "../../../schemas/prediction.ts";
import { plural } from "../../../text/plural.ts";
import { readMark, writeInstruction } from "../../../text/rubric.ts";
import { describeSample } from "../../../text/significance.ts";
import { stripSpecialTokens } from "../../../text/special-tokens.ts";
import type { FilePair } from "../metric.ts";

export const JudgeSettings = Schema.Struct({
  /** It only names the model in the signature. */
  model: Schema.String,
  rubric: Schema.String,
  scale: Schema.Tuple([Schema.Finite, Schema.Finite]),
  maxTokens: Count,
});
export type JudgeSettings = typeof JudgeSettings.Type;

const values = { judge: Schema.NullOr(Schema.Finite), unread: Schema.Finite };

export const judged = { predictions: table(Prediction), pairs: table(Pair) };
export const verdicts = {
  means: table(Schema.Struct({ ...values, signature: Schema.String })),
  pairs: table(Schema.Struct({ id: Schema.String, reference: Schema.String, ...values, answer: Schema.String })),
};
type Context = StageContext<typeof judged, typeof verdicts, JudgeSettings>;

type Summary = Pick<FilePair, "id" | "source" | "prediction">;

/** A judge finds no fault in an empty summary, so it is not asked. */
const isEmpty = ({ prediction }: Summary): boolean => stripSpecialTokens(prediction).trim() === "";

export const listQuestions = (summaries: readonly Summary[], settings: JudgeSettings): Question[] =>
  summaries
    .filter((summary) => !isEmpty(summary))
    .map(({ id, source = "", prediction }) => ({
      id,
      source,
      instruction: writeInstruction(settings, stripSpecialTokens(prediction)),
    }));

export const readSummaries = Effect.fnUntraced(function* (inputs: Context["inputs"]) {
  const articles = (yield* Stream.runCollect(inputs.pairs.select("id", "source"))).flat();
  const [sources, rows] = [new Map(articles.map(({ id, source }) => [id, source])), yield* inputs.predictions.all];
  const stray = rows.find(({ id }) => !sources.has(id));
  if (stray) return yield* new InputError({ message: `The prediction ${stray.id} is of no pair in its test set.` });
  return rows.map((row) => ({ ...row, source: sources.get(row.id) }));
});

/** The answers are to `listQuestions`. `unread` is 100 or 0, so that its mean is a percentage. */
export function readVerdicts(summaries: readonly Summary[], answers: readonly Answer[], settings: JudgeSettings) {
  const [{ model, rubric, scale, maxTokens }, next] = [settings, answers.values()];
  const given = summaries.map((summary) => (isEmpty(summary) ? undefined : next.next().value));
  const markOf = ({ text, ending }: Answer): number | null =>
    ending === "refused" ? null : readMark(text, ending === "cut", scale);
  const rows = given.map((answer) => {
    const judge = answer ? markOf(answer) : scale[0];
    return { judge, unread: judge === null ? 100 : 0 };
  });
  const [unread, empty] = [answers.filter((answer) => markOf(answer) === null), summaries.length - answers.length];
  const [cut, shortened] = [
    unread.filter(({ ending }) => ending === "cut"),
    answers.filter((each) => each.isSourceCut),
  ];
  const notes = [
    empty > 0 && `${plural(empty, "empty summary gets", "empty summaries get")} the worst mark, ${scale[0]}.`,
    unread.length > 0 &&
      `The judge gave no mark that could be read for ${unread.length} of ${plural(summaries.length, "summary", "summaries")}, which its mean leaves out. One answer was ${JSON.stringify(unread[0].text.slice(0, 80))}.`,
    cut.length > 0 && `Of those answers, ${cut.length} reached judge.maxTokens, which is ${maxTokens}.`,
    shortened.length > 0 && `The judge saw only the start of ${plural(shortened.length, "article")}, for want of room.`,
  ];
  const signature = `judge:${model}|rubric:${hashValue(rubric).slice(0, 8)}|scale:${scale.join("-")}|tokens:${maxTokens}`;
  return {
    rows,
    texts: given.map((answer) => answer?.text ?? ""),
    signature,
    notes: notes.filter((note) => note !== false),
  };
}

export const runJudge = Effect.fnUntraced(function* <R>(
  context: Context,
  ask: (questions: readonly Question[]) => Effect.Effect<readonly Answer[], Problem, R>,
) {
  const { inputs, outputs, settings, note } = context;
  const given = yield* readSummaries(inputs);
  if (given.length === 0) return;
  const answers = yield* ask(listQuestions(given, settings));
  const { rows, texts, signature, notes } = readVerdicts(given, answers, settings);
  for (const text of notes) note(text);
  yield* outputs.pairs.write(
    given.map(({ id, target }, at) => ({
      id,
      reference: hashReference(target),
      ...rows[at],
      answer: texts[at],
    })),
  );
  const marks = rows.flatMap(({ judge }) => judge ?? []);
  const unread = describeSample(rows.map(({ unread }) => unread)).mean;
  yield* outputs.means.write([{ judge: marks.length > 0 ? describeSample(marks).mean : null, unread, signature }]);
});
