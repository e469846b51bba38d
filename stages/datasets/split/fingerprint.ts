/**
 * Computes each pair's content hash and MinHash signature, and samples its article's passages. `split` and `audit`
 * find duplicates by these.
 */
import { hash } from "node:crypto";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";
import { table } from "../../../engine/graph/ports.ts";
import { defineStage } from "../../../engine/graph/stage.ts";
import { Fingerprint, Pair } from "../../../schemas/pair.ts";
import { sketchPassages } from "../../../text/excerpts.ts";
import { minhash } from "../../../text/minhash.ts";

let scratch = Buffer.alloc(0);

/** Given a string, `hash` would take longer to encode it than to hash it. */
function hashContent(source: string, target: string): string {
  const most = 3 * (source.length + target.length) + 1;
  if (most > scratch.length) scratch = Buffer.alloc(most);
  const middle = scratch.writeUInt8(0, scratch.write(source));
  return hash("sha256", scratch.subarray(0, middle + scratch.write(target, middle)), "base64url").slice(0, 16);
}

function takeFingerprint({ id, date, split, source, target }: Pick<Pair, (typeof columns)[number]>): Fingerprint {
  const content = hashContent(source, target);
  return { id, date, split, content, signature: minhash(source), passages: sketchPassages(source) };
}
const columns = ["id", "date", "split", "source", "target"] as const;

export const fingerprint = defineStage({
  name: "fingerprint",
  module: import.meta.url,
  inputs: { rows: table(Pair) },
  shardBy: ["rows"],
  outputs: { fingerprints: table(Fingerprint, "arrow") },
  /** `onlyPublished` leaves out the rows that have no published split. */
  settings: Schema.Struct({ onlyPublished: Schema.optionalKey(Schema.Boolean) }),
  run: Effect.fnUntraced(function* ({ inputs: { rows }, outputs, settings: { onlyPublished }, progress }) {
    const isWanted = ({ split }: Pick<Pair, "split">): boolean => !onlyPublished || split !== null;
    if (onlyPublished) {
      const first = yield* Stream.runHead(Stream.filter(rows.select("split"), (batch) => batch.some(isWanted)));
      if (first._tag === "None") return;
    }
    let done = 0;
    yield* Stream.runForEach(rows.select(...columns), (pairs) => {
      done += pairs.length;
      progress(done / rows.rows);
      return outputs.fingerprints.write(pairs.filter(isWanted).map(takeFingerprint));
    });
  }),
});
