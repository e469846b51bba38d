/** The limits that only Slurm's accounting enforces, and files that are as late as on NFS. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { byId, hashesOf } from "../support/cli.ts";
import { hideNewFiles, needsAccounting, startCluster } from "../support/slurm.ts";
import { createToy, header } from "./toy.ts";

/** Each of its eight shards wants a job. */
const heavy = {
  "scale.ts": `${header} export const scale = defineRowStage({ ...common, name: "scale", input: Numbers,
    outputs: { rows: Numbers }, resources: { memory: () => 1e9 }, map: (rows) => ({ rows }) });`,
};

test("on a cluster with accounting", needsAccounting, async (t) => {
  // A node compares a job's memory with its limit when it is pinged, three times in its timeout.
  const config = `JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdTimeout=20`;
  const { variables, call, listJobs } = await startCluster({ maxArraySize: 1001, accounting: true, config });
  const manage = (line) => call("sacctmgr", "--immediate", ...line.split(" "));
  const run = "run toy.ts --executor slurm --set slurm.pollSeconds=0.5 --json";
  const open = (files, env) => {
    const toy = createToy(files);
    Object.assign(toy.env, variables, env);
    const earlier = listJobs().length;
    return { ...toy, countJobs: () => listJobs().length - earlier };
  };
  const local = hashesOf(await createToy(heavy).stages("run toy.ts --until total"));

  const limits = {
    QOSMaxSubmitJobPerUserLimit: "qos normal set MaxSubmitJobsPerUser",
    QOSGrpSubmitJobsLimit: "qos normal set GrpSubmitJobs",
    AssocGrpSubmitJobsLimit: "account lab set GrpSubmitJobs",
  };
  for (const [reason, limit] of Object.entries(limits)) {
    await t.test(`${reason} is waited out, with an array that is larger than it`, async () => {
      manage(`modify ${limit}=2`);
      const block = (last) => call("sbatch", "--partition=closed", `--array=0-${last}`, "--wrap=true");
      block(1);
      assert.throws(() => block(0), new RegExp(reason));
      const { done } = open(heavy).start(`${run} --until total`);
      const ended = await Promise.race([done, new Promise((resolve) => setTimeout(resolve, 12_000))]);
      assert.equal(ended, undefined);
      call("scancel", "--partition=closed");
      const { code, stdout, stderr } = await done;
      assert.equal(code, 0, stderr);
      assert.deepEqual(hashesOf(byId(stdout)), local);
      manage(`modify ${limit}=-1`);
    });
  }

  await t.test("a job that Slurm kills for its memory is named, and not tried again", async () => {
    const numbers = `${header} export const numbers = defineStage({ ...common, name: "numbers", inputs: {},
      outputs: { rows: Numbers }, run: () => Effect.andThen(Effect.sync(() => { globalThis.kept = Buffer.alloc(9e8, 1); }), Effect.sleep(60_000)) });`;
    const toy = open({ "numbers.ts": numbers });
    const { stderr } = await toy.call(`${run} --set slurm.memoryGb=0.6`);
    assert.match(stderr, /numbers failed: It ran out of memory\. Raise its memoryGb/);
    assert.equal(toy.countJobs(), 1);
  });

  await t.test("a result that shows a minute late causes no second job", async () => {
    const toy = open({}, hideNewFiles(60));
    const { code, stderr } = await toy.call(`${run} --until numbers`);
    assert.deepEqual([code, toy.countJobs()], [0, 1], stderr);
    assert.match(stderr, /Hid exit\.json/);
  });
});
