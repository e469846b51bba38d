/** A small pipeline of a user's own, as files to edit: numbers → scale (by shard) → total, and numbers → label. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createProject, root } from "../support/cli.ts";

export const header = `
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { step } from "${pathToFileURL(join(root, "engine/graph/pipeline.ts"))}";
import { files, table } from "${pathToFileURL(join(root, "engine/graph/ports.ts"))}";
import { Checkpoints, Memo, PageArchive } from "${pathToFileURL(join(root, "engine/graph/services.ts"))}";
import { defineRowStage, defineStage } from "${pathToFileURL(join(root, "engine/graph/stage.ts"))}";
const Numbers = table(Schema.Struct({ id: Schema.String, value: Schema.Finite }));
const common = { module: import.meta.url, settings: Schema.Struct({}) };
`;

export const wiring = ({ count = 40 } = {}) => `${header}
import { label } from "./label.ts";
import { numbers } from "./numbers.ts";
import { scale } from "./scale.ts";
import { total } from "./total.ts";
const { rows } = step(numbers, [], {}, { count: ${count} }).outputs;
const scaled = step(scale, [], { rows }, {}).outputs;
export default { steps: [step(total, [], scaled, {}), step(label, [], { rows }, {})] };`;

const stages = {
  "numbers.ts": `${header}
export const numbers = defineStage({
  ...common, name: "numbers", inputs: {}, outputs: { rows: Numbers }, settings: Schema.Struct({ count: Schema.Int }),
  run: ({ outputs, settings }) =>
    outputs.rows.write(Array.from({ length: settings.count }, (_, value) => ({ id: "n" + value, value }))),
});`,
  "helper.ts": "export const grow = (value: number): number => value * 2;\n",
  "scale.ts": `${header}
import { grow } from "./helper.ts";
export const scale = defineRowStage({
  ...common, name: "scale", input: Numbers, outputs: { rows: Numbers },
  map: (row) => ({ rows: { id: row.id, value: grow(row.value) } }),
});`,
  "total.ts": `${header}
export const total = defineStage({
  ...common, name: "total", inputs: { rows: Numbers }, outputs: { sum: table(Schema.Struct({ sum: Schema.Finite })) },
  run: ({ inputs, outputs }) =>
    Effect.flatMap(inputs.rows.all, (rows) => outputs.sum.write([{ sum: rows.reduce((sum, row) => sum + row.value, 0) }])),
});`,
  // It logs each row that it really works on.
  "label.ts": `${header}
export const label = defineStage({
  ...common, name: "label", inputs: { rows: Numbers }, shardBy: ["rows"], outputs: { rows: Numbers },
  run: Effect.fnUntraced(function* ({ inputs, outputs }) {
    const work = (row) => { appendFileSync("labelled.log", row.id + "\\n"); return { ...row, value: -row.value }; };
    const memo = yield* Memo;
    yield* outputs.rows.write(yield* memo.answer(yield* inputs.rows.all, (rows) => Effect.sync(() => rows.map(work))));
  }),
});`,
};

export const createToy = (files = {}) => createProject({ ...stages, "toy.ts": wiring(), ...files });

/** A `scale` that logs each shard, and stalls in the one that holds n0 for as long as the file "hold" exists. */
export const stalling = (hold = true) => ({
  ...(hold && { hold: "" }),
  "scale.ts": `${header}
    export const scale = defineStage({
      ...common, name: "scale", inputs: { rows: Numbers }, shardBy: ["rows"], outputs: { rows: Numbers },
      run: Effect.fnUntraced(function* ({ inputs, outputs }) {
        const rows = yield* inputs.rows.all;
        yield* outputs.rows.write(rows);
        if (rows.some((row) => row.id === "n0")) {
          writeFileSync("stalled", String(process.pid));
          while (existsSync("hold")) yield* Effect.sleep(20);
        }
        appendFileSync("shards.log", rows.length + "\\n");
      }),
    });`,
});

/** A `scale` that fills the heap when it comes to n0. */
export const hungry = {
  "helper.ts": `import { appendFileSync } from "node:fs";
    export function grow(value) {
      if (value === 0) appendFileSync("hungry.log", "began\\n");
      for (const kept = []; value === 0; ) kept.push(new Array(1e6).fill(0.5));
      return value;
    }`,
};

export function readLog({ folder }, name) {
  const path = join(folder, name);
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
}
