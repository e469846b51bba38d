/** Finds the articles of a test set that nearly duplicate one in any training set, published splits included. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { many, type TableReader, table } from "../../engine/ports.ts";
import { defineStage } from "../../engine/stage.ts";
import { Share } from "../../schemas/numbers.ts";
import { Fingerprint, Leak, Pair } from "../../schemas/pair.ts";
import { NearDuplicates } from "../../text/minhash.ts";
import { plural } from "../../text/plural.ts";

const eachSignature = Effect.fnUntraced(function* (
  pairs: TableReader<Pair>,
  fingerprints: TableReader<Fingerprint>,
  visit: (id: string, signature: Int32Array) => void,
) {
  const ids = new Set(
    (yield* Stream.runCollect(Stream.map(pairs.select("id"), (rows) => rows.map(({ id }) => id)))).flat(),
  );
  yield* Stream.runForEach(fingerprints.select("id", "signature"), (rows) =>
    Effect.sync(() => {
      for (const { id, signature } of rows) if (ids.has(id)) visit(id, signature);
    }),
  );
});

export const audit = defineStage({
  name: "audit",
  module: import.meta.url,
  /** `training` and `fingerprints` are by dataset. */
  inputs: {
    test: table(Pair),
    own: table(Fingerprint, "arrow"),
    training: many(table(Pair)),
    fingerprints: many(table(Fingerprint, "arrow")),
  },
  outputs: { leaks: table(Leak) },
  settings: Schema.Struct({ threshold: Share }),
  resources: { memory: (bytes) => bytes.own },
  run: Effect.fnUntraced(function* ({ inputs, outputs, settings, count }) {
    const [index, ids] = [new NearDuplicates(), [] as string[]];
    yield* eachSignature(inputs.test, inputs.own, (id, signature) => {
      ids[index.add(signature)] = id;
    });
    for (const dataset of Object.keys(inputs.training).sort()) {
      const closest = new Map<number, Leak>();
      yield* eachSignature(inputs.training[dataset], inputs.fingerprints[dataset], (trainingId, signature) => {
        for (const { index: at, similarity } of index.find(signature, settings.threshold)) {
          if (similarity > (closest.get(at)?.similarity ?? 0))
            closest.set(at, { id: ids[at], dataset, trainingId, similarity });
        }
      });
      count(dataset, closest.size);
      yield* outputs.leaks.write([...closest.values()]);
    }
  }),
  describe(counts) {
    const found = Object.entries(counts).flatMap(([name, rows]) =>
      rows > 0 ? `${plural(rows, "test pair")} from the training set of ${name}` : [],
    );
    return found.length > 0 ? `Leaked: ${found.join("; ")}.` : undefined;
  },
});
