/**
 * Keeps at most `maxRows` pairs. They are chosen by a hash of their ids, so a larger cap keeps the same pairs and adds
 * more.
 */
import { hash } from "node:crypto";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../engine/graph/ports.ts";
import { defineStage } from "../../engine/graph/stage.ts";
import { RowCap } from "../../schemas/choices.ts";
import { Count } from "../../schemas/numbers.ts";
import { Pair } from "../../schemas/pair.ts";

export const subset = defineStage({
  name: "subset",
  module: import.meta.url,
  inputs: { pairs: table(Pair) },
  outputs: { pairs: table(Pair), cap: table(RowCap) },
  compressedLike: "pairs",
  /** `setting` is the cap's name in the config, for messages. */
  settings: Schema.Struct({ maxRows: Count, setting: Schema.String, seed: Schema.optionalKey(Schema.Int) }),
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings: { maxRows, setting, seed = "" }, note }) {
    const rank = ({ id }: { id: string }): string => hash("sha256", `subset${seed} ${id}`).slice(0, 16);
    const ranks = (yield* Stream.runCollect(inputs.pairs.select("id"))).flat().map(rank).sort();
    const chosen = new Set(ranks.slice(0, maxRows));
    if (ranks.length > maxRows) note(`Using only ${maxRows} of ${ranks.length} rows. Set ${setting}=null to use all.`);
    yield* outputs.cap.write([{ setting, kept: Math.min(maxRows, ranks.length), rows: ranks.length }]);
    yield* Stream.runForEach(inputs.pairs.batches, (pairs) =>
      outputs.pairs.write(pairs.filter((pair) => chosen.has(rank(pair)))),
    );
  }),
});
