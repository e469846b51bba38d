/** Takes the summaries that some other program wrote for a test set, as a system's predictions. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../engine/ports.ts";
import { defineStage } from "../../engine/stage.ts";
import { InputError } from "../../schemas/errors.ts";
import { Pair } from "../../schemas/pair.ts";
import { Prediction } from "../../schemas/prediction.ts";
import { plural } from "../../text/plural.ts";
import { DataFiles } from "../ingest/ports.ts";
import { readTexts } from "../ingest/texts.ts";

export const OutsideSettings = Schema.Struct({
  column: Schema.optionalKey(Schema.String),
  encoding: Schema.optionalKey(Schema.String),
});

export const outside = defineStage({
  name: "outside",
  module: import.meta.url,
  inputs: { data: DataFiles, pairs: table(Pair) },
  outputs: { predictions: table(Prediction) },
  settings: OutsideSettings,
  run: Effect.fnUntraced(function* ({ inputs: { data, pairs }, outputs, settings, note }) {
    const flag = `--set predictions.${data.dataset}`;
    const options = { ...settings, columnFlag: `${flag}.column=`, encodingFlag: `${flag}.encoding=` };
    const rows = (yield* Effect.forEach(data.files, ({ path }) => readTexts(path, "prediction", options))).flat();
    const refuse = (cause: string): InputError => new InputError({ message: `${data.files[0].name} ${cause}` });
    const texts = new Map<string, string>();
    for (const [
      at,
      {
        id,
        texts: [text],
      },
    ] of rows.entries()) {
      if (id === null)
        return yield* refuse(`has no id in row ${at + 1}. Keep the ids that \`pipeline export DATASET\` writes.`);
      if (texts.has(id)) return yield* refuse(`has the id ${id} again in row ${at + 1}. Keep one summary for each.`);
      texts.set(id, text);
    }

    const wanted = (yield* Stream.runCollect(pairs.select("id", "target", "language"))).flat();
    const missing = wanted.filter(({ id }) => !texts.has(id));
    if (missing.length > 0) {
      return yield* refuse(
        `lacks ${missing.length} of the ${wanted.length} test pairs, such as ${missing[0].id}. Add them, if only with empty summaries.`,
      );
    }
    if (texts.size > wanted.length)
      note(`Left out ${plural(texts.size - wanted.length, "summary", "summaries")} of pairs outside the test set.`);
    yield* outputs.predictions.write(
      wanted.map((pair) => ({ ...pair, prediction: texts.get(pair.id) as string, tokens: null })),
    );
  }),
});
