/** The settings of `--executor slurm`. Their types are in schemas/, since the engine reads them too. */
import type * as Schema from "effect/Schema";
import { SlurmSettings } from "../schemas/slurm.ts";
import { group, setting, unsweepable } from "./declaration.ts";

const { fields } = SlurmSettings;

export const Slurm = unsweepable(
  "it says where and how work runs, and changes no result",
  group("What tasks ask of a cluster, with `--executor slurm`. None of it enters a key.", {
    partition: setting(fields.partition, null, "`null` leaves it to the cluster"),
    account: setting(fields.account, null, "`null` leaves it to the cluster"),
    time: setting(fields.time, "4:00:00", "For each job, in minutes or as sbatch spells it"),
    cpus: setting(fields.cpus, null, "For a model's task; others take one. `null` is the login node's count, up to 8"),
    memoryGb: setting(
      fields.memoryGb,
      null,
      "`null` is the stage's estimate × 1.5, plus 1, unless `options` asks for memory",
    ),
    gpu: setting(fields.gpu, null, "The `--gres` of a model's tasks. `--device cuda` alone asks for `gpu:1`"),
    gpuPartition: setting(fields.gpuPartition, null, "The partition that has the GPUs"),
    options: setting(fields.options, [], "Further arguments of sbatch, such as `[--qos=long]`"),
    stages: setting(
      fields.stages,
      {},
      "Any of the above for some stages, by a glob of their ids. A later match overrides an earlier one",
    ).annotateKey({ repeats: "slurm" }),
    maxArraySize: setting(fields.maxArraySize, null, "The most jobs in one array. `null` is the cluster's"),
    retries: setting(fields.retries, 2, "How often a job that was cancelled or died is submitted again"),
    pollSeconds: setting(fields.pollSeconds, 5, "Between calls of `squeue`"),
    lateFileSeconds: setting(
      fields.lateFileSeconds,
      90,
      "How long the shared file system may hide another node's new file",
    ),
  } satisfies Record<keyof typeof fields, Schema.Top>),
);
