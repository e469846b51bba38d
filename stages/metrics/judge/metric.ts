/** The judge as a metric: a local or served language model's mark for each summary. */
import * as Effect from "effect/Effect";
import { step } from "../../../engine/graph/pipeline.ts";
import type { Server } from "../../../models/chat/client.ts";
import { InputError } from "../../../schemas/errors.ts";
import { placeholders, type Rubric } from "../../../text/rubric.ts";
import { languageModelSource, openLanguageModel } from "../../systems/language-model.ts";
import { type ServerSettings, serverSource } from "../../systems/server.ts";
import type { FileMetric } from "../metric.ts";
import { nameModel } from "../sources.ts";
import { localJudge } from "./local.ts";
import { servedJudge } from "./served.ts";
import { listQuestions, readVerdicts } from "./verdicts.ts";

interface Chosen extends Rubric, Partial<Omit<ServerSettings, "source">> {
  readonly model: string | null;
  readonly maxTokens: number;
}

function resolve({ model, rubric, scale, maxTokens, ...server }: Chosen) {
  const refuse = (message: string): InputError => new InputError({ message });
  if (model === null)
    throw refuse("The metric judge needs a language model. Set judge.model, with judge.endpoint for a served one.");
  if (!(scale[0] < scale[1]))
    throw refuse(`judge.scale is [${scale}]. Give the worst mark and then the best, as in [1, 5].`);
  const used = new Set(rubric.match(/\{\w+\}/g));
  if (used.size > 0 && used.symmetricDifference(new Set(placeholders)).size > 0) {
    throw refuse(
      `judge.rubric has ${[...used].join(" and ")}. For a whole prompt write ${placeholders.join(" and ")}, and otherwise nothing in braces.`,
    );
  }
  if (server.endpoint === undefined && server.keyVariable !== undefined)
    throw refuse("judge.keyVariable is set, but judge.endpoint is not. Give the server's address.");
  return { model: { ...server, source: model }, settings: { model: nameModel(model), rubric, scale, maxTokens } };
}

export const judgeMetric: FileMetric<Chosen, string | Server> = {
  kind: "metric",
  name: "judge",
  module: import.meta.url,
  columns: [
    { key: "judge", heading: "Judge", better: "higher", decimals: 2, partial: true },
    { key: "unread", heading: "Judge unread %", decimals: 1 },
  ],
  reads: "source",
  wire({ subjects, predictions, pairs }, chosen) {
    const [{ model, settings }, { endpoint }] = [resolve(chosen), chosen];
    const made =
      endpoint === undefined
        ? step(localJudge, subjects, { predictions, pairs, model: languageModelSource(model) }, settings, { shards: 1 })
        : step(servedJudge, subjects, { predictions, pairs, model: serverSource({ ...model, endpoint }) }, settings, {
            shards: 1,
          });
    return made.outputs;
  },
  findModel: (chosen) => languageModelSource(resolve(chosen).model),
  scoreFile: Effect.fnUntraced(function* (pairs, chosen, { model, progress }) {
    const { settings } = resolve(chosen);
    const ask = yield* openLanguageModel(model, { generation: { maxTokens: settings.maxTokens } });
    const questions = listQuestions(pairs, settings);
    const answers = yield* ask(questions, (done) => progress(done / questions.length));
    const { texts, ...verdicts } = readVerdicts(pairs, answers, settings);
    return { ...verdicts, details: texts.map((text) => ({ judge_answer: text })) };
  }),
};
