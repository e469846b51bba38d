/** The whole sample under a hundred kills, and on Slurm, against the hashes of an undisturbed local run. */
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { test } from "node:test";
import { byId, createProject, hashesOf, waitUntil } from "../support/cli.ts";
import { runWithKills } from "../support/faults.ts";
import { needsAccounting, startCluster } from "../support/slurm.ts";

const project = createProject();
const comparable = (stages) => hashesOf(stages).filter(([id]) => id !== "report");
const undisturbed = await project.stages("run full");

test("over a hundred kills, in every kind of stage", async (t) => {
  const kinds = new Set(Object.keys(undisturbed).map((id) => id.split(":")[0]));
  const all = [];
  for (let seed = 1; all.length <= 100 || new Set(all.map(({ kind }) => kind)).size < kinds.size; seed++) {
    assert.ok(seed < 6, `Never killed: ${[...kinds.difference(new Set(all.map(({ kind }) => kind)))]}`);
    const { stages, kills } = await runWithKills(project, `run full --store killed-${seed}`, {
      seed,
      perKind: 2,
      longest: 3 / seed ** 3,
    });
    assert.deepEqual(comparable(stages), comparable(undisturbed));
    await project.succeed(`verify --store killed-${seed}`);
    all.push(...kills);
  }
  t.diagnostic(
    `${all.length} kills, ${all.filter(({ victim }) => victim === "driver").length} of the driver, in ${kinds.size} kinds of stage`,
  );
});

test(
  "on two Slurm nodes with a submit limit of 4, jobs cancelled and the driver killed",
  needsAccounting,
  async (t) => {
    const { variables, call, listJobs } = await startCluster({ maxArraySize: 1001, accounting: true });
    call("sacctmgr", "--immediate", "modify", "qos", "normal", "set", "MaxSubmitJobsPerUser=4");
    Object.assign(project.env, variables);
    const run = "run full --store cluster --executor slurm --set slurm.pollSeconds=0.5 --json";
    const first = project.start(run);
    await waitUntil(
      () => globSync("cluster/work/*/checkpoints/latest.safetensors", { cwd: project.folder }).length > 0,
    );
    call("scancel", "--me", "--state=RUNNING");
    const cancelled = listJobs().length;
    await waitUntil(
      () => listJobs().filter(({ state }) => state === "RUNNING").length > 0 && listJobs().length > cancelled,
    );
    first.child.kill("SIGKILL");
    await first.done;

    const { code, stdout, stderr } = await project.start(run).done;
    assert.equal(code, 0, stderr);
    assert.deepEqual(comparable(byId(stdout)), comparable(undisturbed));
    const jobs = listJobs();
    assert.ok(jobs.length <= 60, `${jobs.length} jobs`);
    assert.ok(jobs.some(({ state }) => state === "CANCELLED"));
    t.diagnostic(`${jobs.length} jobs, ${jobs.filter(({ node }) => node === "a").length} on the first node`);
  },
);
