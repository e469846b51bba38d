/** A served model's summaries of a test split. It is not sharded: every answer is kept, so a new row costs one request. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Struct from "effect/Struct";
import { table } from "../../engine/graph/ports.ts";
import { type Counts, defineStage, type StageContext } from "../../engine/graph/stage.ts";
import { ANSWER_TOKENS, choosePrompt, endings } from "../../models/chat/prompts.ts";
import { Generation } from "../../models/settings.ts";
import { listFacts, nameFact } from "../../schemas/facts.ts";
import { Pair } from "../../schemas/pair.ts";
import { Prediction } from "../../schemas/prediction.ts";
import { Truncation } from "../../schemas/truncation.ts";
import { plural } from "../../text/plural.ts";
import { Framing } from "../training/ports.ts";
import { AnyShots, readShots, toQuestion } from "./questions.ts";
import { askServer, countRequests, ServedModel } from "./server.ts";

const ServedPrediction = Schema.Struct({
  ...Prediction.fields,
  ending: Schema.Literals(endings),
  /** As the server named it. */
  model: Schema.NullOr(Schema.String),
});

const Settings = Schema.Struct({
  ...Struct.pick(Generation.fields, ["maxTokens", "temperature", "topP", "samplingSeed"]),
  ...Struct.pick(Framing.fields, ["prompt", "language"]),
});
type Settings = typeof Settings.Type;

const inputs = { model: ServedModel, pairs: table(Pair), shots: AnyShots };

const listQuestions = Effect.fnUntraced(function* ({
  inputs: given,
  settings,
}: Pick<StageContext<typeof inputs, never, Settings>, "inputs" | "settings">) {
  const [pairs, shots] = [yield* given.pairs.all, yield* readShots(given.shots)];
  return { pairs, questions: pairs.map((pair) => toQuestion(pair, settings, shots)) };
});

function describeAnswers(counts: Counts, { maxTokens = ANSWER_TOKENS }: Settings): string | undefined {
  const { pairs, cut, empty, refused, shortened, cutByServer } = counts;
  const models = listFacts("model", counts).map(([name, rows]) => `${JSON.stringify(name)} for ${rows}`);
  const flaws = [
    cut && `${cut} cut at ${plural(maxTokens, "token")}`,
    empty && `${empty} empty`,
    refused && `${refused} refused`,
  ].filter(Boolean);
  const sentences = [
    flaws.length > 0 &&
      `Of ${plural(pairs, "answer")}, ${flaws.join(", ")}. Each is scored as it is, and the column "ending" marks it.`,
    shortened && `${plural(shortened, "prompt was", "prompts were")} too long for the server, and had the article cut.`,
    cutByServer &&
      `By its count of tokens, the server cut ${plural(cutByServer, "prompt")} by itself, and perhaps the instruction. Give it a longer context, and the model a new revision.`,
    models.length > 1 && `The server named several models: ${models.join(", ")}.`,
  ];
  return sentences.filter(Boolean).join(" ") || undefined;
}

/** Asks a served model for its summary of each test article. It is used in place of the other `predict`. */
export const predictServed = defineStage({
  name: "predict",
  module: import.meta.url,
  inputs,
  outputs: { predictions: table(ServedPrediction), truncation: table(Truncation) },
  settings: Settings,
  resources: { network: true, memory: (bytes) => 10 * bytes.pairs },
  countRequests: (context) =>
    Effect.flatMap(listQuestions(context), ({ questions }) =>
      countRequests(context.inputs.model, context.settings, questions),
    ),
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, count, progress }) {
    const { pairs, questions } = yield* listQuestions({ inputs, settings });
    const answers = yield* askServer(inputs.model, questions, { generation: settings, progress });
    for (const [at, { ending, model, isSourceCut, isCutByServer }] of answers.entries()) {
      count("pairs");
      count(ending);
      count(nameFact("prompt", choosePrompt(settings.prompt, settings.language ?? pairs[at].language)));
      if (model !== undefined) count(nameFact("model", model));
      if (isSourceCut) count(isCutByServer ? "cutByServer" : "shortened");
    }
    yield* outputs.predictions.write(
      answers.map(({ text, tokens, ending, model = null }, at) => ({
        ...pairs[at],
        prediction: text,
        tokens,
        ending,
        model,
      })),
    );
    const countEnding = (wanted: string): number => answers.filter(({ ending }) => ending === wanted).length;
    yield* outputs.truncation.write([
      {
        pairs: pairs.length,
        inputsCut: answers.filter(({ isSourceCut }) => isSourceCut).length,
        outputsCut: countEnding("cut"),
        empty: answers.filter(({ text, ending }) => text === "" && ending !== "refused").length,
        refused: countEnding("refused"),
        inputLimit: null,
        outputLimit: settings.maxTokens ?? ANSWER_TOKENS,
        unwritable: "",
      },
    ]);
  }),
  describe: describeAnswers,
});
