/** What tasks ask of a Slurm cluster. None of it enters a key. docs/clusters.md explains each setting. */
import * as Schema from "effect/Schema";
import * as Struct from "effect/Struct";
import { Count } from "./numbers.ts";

const Name = Schema.NullOr(Schema.String);

const Allocation = Schema.Struct({
  partition: Name,
  account: Name,
  /** Minutes, or any of sbatch's spellings. */
  time: Schema.Union([
    Count,
    Schema.String.check(Schema.isPattern(/^(\d+-)?\d+(:\d+){0,2}$/, { expected: "a time such as 4:00:00 or 2-00" })),
  ]),
  /** null follows the stage. */
  cpus: Schema.NullOr(Count),
  memoryGb: Schema.NullOr(Schema.Finite.check(Schema.isGreaterThan(0))),
  /** For a model's tasks: the value of --gres, and the partition that has it. */
  gpu: Name,
  gpuPartition: Name,
  /** Further arguments of sbatch. */
  options: Schema.Array(Schema.String.check(Schema.isPattern(/^--\w/, { expected: "an option such as --qos=long" }))),
});
export type Allocation = typeof Allocation.Type;

export const SlurmSettings = Schema.Struct({
  ...Allocation.fields,
  /** By a glob of stages. A later match overrides an earlier one. */
  stages: Schema.Record(Schema.String, Allocation.mapFields(Struct.map(Schema.optionalKey))),
  maxArraySize: Schema.NullOr(Count),
  retries: Schema.Natural,
  pollSeconds: Schema.Finite.check(Schema.isGreaterThan(0)),
});
export type SlurmSettings = typeof SlurmSettings.Type;

export const defaultSlurm: SlurmSettings = {
  partition: null,
  account: null,
  time: "4:00:00",
  cpus: null,
  memoryGb: null,
  gpu: null,
  gpuPartition: null,
  options: [],
  stages: {},
  maxArraySize: null,
  retries: 2,
  pollSeconds: 5,
};
