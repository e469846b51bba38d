/** Nothing to do with summaries: monthly totals from made-up daily readings. `pipeline run examples/rainfall.ts`. */
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineStage, Effect, fileSource, files, Schema, step, table } from "sunto";

const Readings = files("readings");
const Rain = table(Schema.Struct({ id: Schema.String, millimetres: Schema.Finite }));
const common = { module: import.meta.url, settings: Schema.Struct({}), outputs: { rain: Rain } };

const days = defineStage({
  ...common,
  name: "days",
  inputs: { file: Readings },
  run({ inputs, outputs }) {
    const readings: Record<string, number> = JSON.parse(readFileSync(inputs.file, "utf8"));
    return outputs.rain.write(Object.entries(readings).map(([id, millimetres]) => ({ id, millimetres })));
  },
});

const months = defineStage({
  ...common,
  name: "months",
  inputs: { rain: Rain },
  run: Effect.fnUntraced(function* ({ inputs, outputs }) {
    const totals = new Map<string, number>();
    for (const { id, millimetres } of yield* inputs.rain.all) {
      totals.set(id.slice(0, 7), (totals.get(id.slice(0, 7)) ?? 0) + millimetres);
    }
    yield* outputs.rain.write([...totals].map(([id, millimetres]) => ({ id, millimetres })));
  }),
});

const file = fileSource(Readings, fileURLToPath(new URL("rainfall.json", import.meta.url)));
export default { steps: [step(months, [], step(days, [], { file }, {}).outputs, {})] };
