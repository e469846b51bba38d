/** What tasks ask of a Slurm cluster. None of it enters a key. config/slurm.ts explains each field. */
import * as Schema from "effect/Schema";
import * as Struct from "effect/Struct";
import { Count, Positive } from "./numbers.ts";

const Name = Schema.NullOr(Schema.String);

const Allocation = Schema.Struct({
  partition: Name,
  account: Name,
  time: Schema.Union([
    Count,
    Schema.String.check(Schema.isPattern(/^(\d+-)?\d+(:\d+){0,2}$/, { expected: "a time such as 4:00:00 or 2-00" })),
  ]),
  cpus: Schema.NullOr(Count),
  memoryGb: Schema.NullOr(Positive),
  gpu: Name,
  gpuPartition: Name,
  options: Schema.Array(Schema.String.check(Schema.isPattern(/^--\w/, { expected: "an option such as --qos=long" }))),
});
export type Allocation = typeof Allocation.Type;

export const SlurmSettings = Schema.Struct({
  ...Allocation.fields,
  stages: Schema.Record(Schema.String, Allocation.mapFields(Struct.map(Schema.optionalKey))),
  maxArraySize: Schema.NullOr(Count),
  retries: Schema.Natural,
  pollSeconds: Positive,
  lateFileSeconds: Positive,
});
export type SlurmSettings = typeof SlurmSettings.Type;
