/** The ports and settings that the built-in `ingest` shares with the stage of a user's format. */
import * as Schema from "effect/Schema";
import { type Codec, codecs } from "../../../artifacts/parquet/codecs.ts";
import { table } from "../../../engine/graph/ports.ts";
import type { Counts } from "../../../engine/graph/stage.ts";
import { Language, Pair, Rejected, RowOrder } from "../../../schemas/pair.ts";
import { plural } from "../../../text/plural.ts";
import { DataFiles } from "./ports.ts";

const Name = Schema.optionalKey(Schema.String);

export const ReadSettings = Schema.Struct({
  columns: Schema.optionalKey(
    Schema.Struct({
      source: Name,
      target: Name,
      id: Name,
      url: Name,
      title: Name,
      date: Name,
      topic: Name,
      split: Name,
    }),
  ),
  /** By default each row's own, as detected. */
  language: Schema.optionalKey(Language),
  encoding: Name,
  /** Whether a TSV quotes its cells. By default the file shows it. */
  quoted: Schema.optionalKey(Schema.Boolean),
  dateOrder: Schema.optionalKey(Schema.Literals(["dmy", "mdy"])),
  /** Rejects a pair whose summary is shorter. */
  minTargetWords: Schema.optionalKey(Schema.Natural),
  clean: Schema.Boolean,
  /** By default Snappy. */
  codec: Schema.optionalKey(Schema.Literals(codecs)),
});

export const ingestion = {
  inputs: { data: DataFiles },
  outputs: { pairs: table(Pair), rejected: table(Rejected), order: table(RowOrder) },
  chooseCodec: ({ codec }: { readonly codec?: Codec }) => codec,
  describe: ({ rejected }: Counts) =>
    rejected ? `Rejected ${plural(rejected, "row")}; the output "rejected" says why.` : undefined,
};
