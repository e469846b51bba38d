import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as Effect from "effect/Effect";
import { defaults } from "../../config/settings.ts";
import { allocate, askForMemory } from "../../engine/executors/slurm/allocation.ts";
import { createSubmitter } from "../../engine/executors/slurm/arrays.ts";
import { countMissingJobs, weigh } from "../../engine/executors/slurm/pools.ts";
import { byId, createProject, hashesOf, root, waitUntil } from "../support/cli.ts";
import { hideNewFiles, isLive, needsSlurm, startCluster } from "../support/slurm.ts";
import { createToy, header, hungry, readLog, stalling } from "./toy.ts";

function spell(...given) {
  const request = allocate(...given);
  return [...request.args, ...askForMemory(request, "--mem")].join(" ");
}

test("a stage's needs and the settings become sbatch's arguments", () => {
  const stages = { train: { time: "1-12", memoryGb: 40 }, "train:*:news": { options: ["--qos=long"] } };
  const settings = {
    ...defaults.slurm,
    partition: "cpu",
    gpu: "gpu:a100:1",
    gpuPartition: "cards",
    cpus: 6,
    time: 20,
    stages,
  };
  assert.equal(
    spell(settings, "train:it5:news", { tensors: true, memory: 9e9 }, true),
    "--partition=cards --time=1-12 --cpus-per-task=6 --gres=gpu:a100:1 --signal=B:USR2@600 --qos=long --mem=40960M",
  );
  assert.equal(
    spell(settings, "filter:news", { memory: 3e8 }, false),
    "--partition=cpu --time=20 --cpus-per-task=1 --signal=B:USR2@300 --mem=1536M",
  );
});

test("memory is asked for once, as the most specific setting says", (t) => {
  const memoryOf = (own) => spell({ ...defaults.slurm, ...own }, "train", { memory: 3e8 }, false).match(/--mem\S*/g);
  const perCpu = { options: ["--mem-per-cpu=2G"] };
  assert.deepEqual(memoryOf({ ...perCpu, memoryGb: 8 }), ["--mem-per-cpu=2G"]);
  assert.deepEqual(memoryOf({ ...perCpu, stages: { train: { memoryGb: 8 } } }), ["--mem=8192M"]);
  assert.deepEqual(memoryOf({ ...perCpu, stages: { train: { options: ["--mem-per-gpu=9G"] } } }), ["--mem-per-gpu=9G"]);
  assert.deepEqual(memoryOf({ options: ["--mem-bind=local"] }), ["--mem-bind=local", "--mem=1536M"]);
  assert.deepEqual(askForMemory({ memory: 1000, cpus: 3 }, "--mem-per-cpu"), ["--mem-per-cpu=334M"]);
  process.env.SBATCH_MEM_PER_CPU = "2G";
  t.after(() => delete process.env.SBATCH_MEM_PER_CPU);
  assert.equal(memoryOf({}), null);
});

test("light tasks share jobs, and get more of them when they are many or slow", () => {
  const count = (tasks, needs, load) =>
    countMissingJobs({
      weights: Array(tasks).fill(weigh(needs)),
      waiting: tasks,
      active: 0,
      free: 0,
      backlog: 0,
      ...load,
    });
  const light = { memory: 3e8, inputBytes: 1e4 };
  assert.deepEqual([count(1, light), count(400, light), count(400, { ...light, inputBytes: 2e6 })], [1, 2, 50]);
  assert.deepEqual([count(64, { ...light, inputBytes: 1e8 }), count(64, { ...light, memory: 5e9 })], [64, 64]);
  assert.deepEqual(
    [5, 31].map((backlog) => count(400, light, { active: 8, backlog })),
    [0, 8],
  );
  assert.equal(count(3, { ...light, memory: 5e9 }, { active: 3, free: 3 }), 0);
});

/** Each account stands for a site with a rule of its own. */
const filter = `
  local function refuse(text) slurm.log_user(text) return slurm.ERROR end
  if job.account == "per-cpu" and job.min_mem_per_node then return refuse("Use --mem-per-cpu") end
  if job.account == "by-core" and (job.min_mem_per_node or job.min_mem_per_cpu) then return refuse("No memory") end
  if job.account == "single" and job.array_inx ~= "0-0" then return refuse("QOSGrpSubmitJobsLimit") end
  if job.account == "expired" then return refuse("AssocMaxSubmitJobLimit") end`;

test("on two Slurm nodes", needsSlurm, async (t) => {
  const { variables, call, listJobs } = await startCluster({ filter });
  const slurm = "--executor slurm --set slurm.pollSeconds=0.2";
  const onCluster = (project) => {
    Object.assign(project.env, variables, { HF_TOKEN: "hf_secret" });
    const earlier = new Set(listJobs().map(({ id }) => id));
    const jobs = (stage = "") =>
      listJobs().filter(({ id, name }) => !earlier.has(id) && name.startsWith(`sunto-${stage}`));
    return {
      ...project,
      jobs,
      running: (stage) => jobs(stage).filter(isLive),
    };
  };
  const local = hashesOf(await createToy(stalling(false)).stages("run toy.ts --until total"));
  const startAndStall = async (toy, ...whole) => {
    const run = toy.start(`run toy.ts --until total --json ${slurm}`, ...whole);
    await waitUntil(() => readLog(toy, "stalled").length > 0 && readLog(toy, "shards.log").length === 7);
    return run;
  };

  await t.test("a killed run finds its jobs again, a cancelled task is resubmitted, and names stay data", async () => {
    const toy = onCluster(createToy(stalling()));
    const flags = [
      "--store",
      "a %j $(touch x) 'b'",
      "--set",
      "slurm.account=$(>x);y",
      "--set",
      "slurm.stages.scale.time=30",
    ];
    const first = await startAndStall(toy, ...flags);
    assert.deepEqual(new Set(toy.jobs().map(({ node }) => node)), new Set(["a", "b"]));
    assert.deepEqual(
      toy
        .jobs()
        .map(({ time }) => time)
        .sort(),
      ["30:00", "30:00", "4:00:00"],
      "8 shards in two jobs",
    );
    assert.doesNotMatch(readFileSync(`/proc/${readLog(toy, "stalled")[0]}/environ`, "utf8"), /hf_secret/);
    first.child.kill("SIGKILL");
    await first.done;

    const second = toy.start(`run toy.ts --until total --json ${slurm}`, ...flags);
    // Ten keys are looked up, and the eight results that are there add those of their reads.
    await waitUntil(() =>
      globSync("*/journals/*", { cwd: toy.folder }).some((file, at) => at === 1 && readLog(toy, file).length === 18),
    );
    await new Promise((resolve) => setTimeout(resolve, 1500));
    assert.equal(toy.jobs().length, 3);
    rmSync(join(toy.folder, "stalled"));
    call("scancel", ...toy.running().map(({ id }) => id));
    await waitUntil(() => readLog(toy, "stalled").length > 0);
    rmSync(join(toy.folder, "hold"));
    const { code, stdout, stderr } = await second.done;
    assert.equal(code, 0, stderr);
    assert.deepEqual(hashesOf(byId(stdout)), local);
    assert.deepEqual([toy.jobs().length, readLog(toy, "shards.log").length], [5, 8]);
    assert.equal(existsSync(join(toy.folder, "x")), false);
  });

  await t.test("Ctrl-C cancels running and waiting jobs", async () => {
    const toy = onCluster(createToy(stalling()));
    const { child, done } = toy.start(`run toy.ts ${slurm} --set slurm.stages.label.partition=closed`);
    await waitUntil(() => readLog(toy, "stalled").length > 0 && toy.running().filter(({ node }) => !node).length === 2);
    child.kill("SIGINT");
    assert.equal((await done).code, 130);
    await waitUntil(() => toy.running().length === 0);
  });

  await t.test("a failed task's log is shown, and so is a refusal", async () => {
    const numbers = `${header} export const numbers = defineStage({ ...common, name: "numbers", inputs: {}, outputs: { rows: Numbers },
      run: () => Effect.sync(() => { console.error("its last words"); process.exit(3); }) });`;
    const toy = onCluster(createToy({ "numbers.ts": numbers }));
    const { code, stderr } = await toy.call(`run toy.ts ${slurm} --set slurm.retries=1`);
    assert.match(
      stderr,
      /numbers failed: Its job ended as FAILED.*\nIts log, .*0\.log, ends:\n {2}Starting numbers\.\n {2}its last words/,
    );
    assert.deepEqual([code, toy.jobs().length], [1, 2]);
    assert.match(
      (await toy.call(`run toy.ts ${slurm} --set slurm.partition=none`)).stderr,
      /Slurm says: .*invalid partition/i,
    );
  });

  const first = `run toy.ts --until numbers ${slurm}`;

  /** Its jobs never start. */
  const submitAs = (account, count, memory = 2048) => {
    const request = { cpus: 2, memory, args: ["--partition=closed", "--cpus-per-task=2", `--account=${account}`] };
    return Effect.runPromise(createSubmitter(3)({ name: account, request, options: { folder: "/" } }, count));
  };

  await t.test("memory is asked for as the site allows, but too much of it is refused", async (t) => {
    Object.assign(process.env, variables);
    const told = t.mock.method(console, "error", () => {});
    const show = async (account) => call("scontrol", "show", "job", (await submitAs(account, 1)).jobs[0]);
    assert.match(await show("any"), /MinMemoryNode=2G/);
    assert.match(await show("per-cpu"), /MinMemoryCPU=1G/);
    assert.match(await show("by-core"), /MinMemoryNode=0/);
    assert.match(told.mock.calls.map((each) => each.arguments).join(), /ask with --mem-per-cpu.*get the site's memory/);
    assert.match((await submitAs("any", 1, 9e5)).refusal.message, /Memory specification can not be satisfied/);
    call("scancel", "--partition=closed");
  });

  await t.test("an array shrinks to the submit limit, and a limit of 0 is an error", async () => {
    const { jobs, refusal } = await submitAs("single", 4);
    assert.deepEqual([new Set(jobs).size, refusal], [4, undefined]);
    call("scancel", "--partition=closed");
    const { stderr } = await onCluster(createToy()).call(`${first} --set slurm.account=expired`);
    assert.match(stderr, /your limit is 0/);
  });

  await t.test("files that show late cause no second job", async () => {
    const toy = onCluster(createToy());
    // A heavy task's job ends with it.
    toy.write(
      "numbers.ts",
      readFileSync(join(toy.folder, "numbers.ts"), "utf8").replace(
        "...common,",
        "...common, resources: { memory: () => 1e9 },",
      ),
    );
    Object.assign(toy.env, hideNewFiles(4));
    const { code, stderr } = await toy.call(first);
    assert.equal(code, 0, stderr);
    assert.match(stderr, /Hid exit\.json.*Hid part-/s);
    assert.deepEqual(
      toy.jobs().map(({ state }) => state),
      ["COMPLETED"],
    );
  });

  await t.test("a task that runs out of memory is named, and not tried again", async () => {
    const toy = onCluster(createToy(hungry));
    toy.env.NODE_OPTIONS = "--max-old-space-size=100";
    const { stderr } = await toy.call(`run toy.ts --until scale ${slurm}`);
    assert.match(stderr, /scale failed: It ran out of memory in shard \d of 8: Node's heap/);
    assert.equal(readLog(toy, "hungry.log").length, 1);
  });

  await t.test("training stops at the time limit's signal, is requeued, and ends with the local weights", async () => {
    const config = `
      datasets: { news: { source: ${JSON.stringify(join(root, "examples/sample/notizie.csv"))}, shards: 1 } }
      models: { tiny: { scratch: { vocabulary: 400, width: 32, layers: 1, heads: 2 } } }
      slurm: { stages: { train: { time: 77 } } }
      train: { epochs: 20, batchSize: 8, dropout: 0.1, maxSourceTokens: 64, maxTargetTokens: 24 }`;
    const project = onCluster(createProject({ "config.yaml": config }));
    const run = "run finetune --config config.yaml --until train";
    const { done } = project.start(`${run} --json ${slurm}`);
    await waitUntil(
      () => globSync(".pipeline/work/*/checkpoints/latest.safetensors", { cwd: project.folder }).length > 0,
    );
    const trainings = () => project.jobs().filter(({ time }) => time === "1:17:00");
    const [{ id }] = trainings();
    call("scancel", "--batch", "--signal=USR2", id);
    const { stdout, stderr } = await done;
    assert.match(call("scontrol", "show", "job", id), /Restarts=1/, stderr);
    assert.deepEqual(hashesOf(byId(stdout)), hashesOf(await project.stages(`${run} --store local`)));
    assert.deepEqual(
      trainings().map((job) => job.id),
      [id],
      call("scontrol", "show", "job", id),
    );
  });
});
