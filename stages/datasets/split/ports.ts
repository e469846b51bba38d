/** What the split's rounds have in common. */
import * as Schema from "effect/Schema";
import { many, table } from "../../../engine/graph/ports.ts";
import type { Round, RoundContext } from "../../../engine/graph/rounds.ts";
import { Assignment, Clearance, Fingerprint, Pair, Rejected } from "../../../schemas/pair.ts";
import { SplitRule } from "./assignment.ts";

export const splitPorts = {
  /** `fingerprints` are those of `pairs`, row for row. */
  inputs: { pairs: table(Pair), fingerprints: table(Fingerprint, "arrow"), assigned: many(table(Assignment)) },
  outputs: {
    train: table(Pair),
    validation: table(Pair),
    test: table(Pair),
    rejected: table(Rejected),
    cleared: table(Clearance),
  },
  settings: Schema.Struct({ ...SplitRule.fields, testOnly: Schema.Boolean }),
};
type Ports = typeof splitPorts;

export type SplitRound = Round<Ports["inputs"], Ports["outputs"], Ports["settings"]["Type"]>;
export type SplitContext = RoundContext<Ports["inputs"], Ports["outputs"], Ports["settings"]["Type"]>;
