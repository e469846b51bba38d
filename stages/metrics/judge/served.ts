/** A served language model marks a system's summaries by a rubric. Every answer is kept, so none is paid for twice. */
import * as Effect from "effect/Effect";
import { defineStage } from "../../../engine/graph/stage.ts";
import { askServer, countRequests, ServedModel } from "../../systems/server.ts";
import { JudgeSettings, judged, listQuestions, readSummaries, runJudge, verdicts } from "./verdicts.ts";

export const servedJudge = defineStage({
  name: "judge",
  module: import.meta.url,
  inputs: { ...judged, model: ServedModel },
  outputs: verdicts,
  settings: JudgeSettings,
  resources: { network: true, memory: (bytes) => 10 * (bytes.predictions + bytes.pairs) },
  countRequests: ({ inputs, settings }) =>
    Effect.flatMap(readSummaries(inputs), (summaries) =>
      countRequests(inputs.model, { maxTokens: settings.maxTokens }, listQuestions(summaries, settings)),
    ),
  run(context) {
    const { inputs, settings, progress } = context;
    const generation = { maxTokens: settings.maxTokens };
    return runJudge(context, (questions) => askServer(inputs.model, questions, { generation, progress }));
  },
});
