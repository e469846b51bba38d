/** What the next command makes of the jobs that a killed run has left. */
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { test } from "node:test";
import { createProject, waitUntil } from "../support/cli.ts";
import { makePairs, toJsonLines } from "../support/news.ts";
import { isLive, needsSlurm, startCluster } from "../support/slurm.ts";
import { header } from "./toy.ts";

/** No trace sees what the shell reads. */
const pipeline = `${header}
import { execSync } from "node:child_process";
export const look = defineStage({
  ...common, name: "look", inputs: {}, outputs: { rows: table(Schema.Struct({ seen: Schema.String })) },
  run: ({ outputs }) => process.env.BROKEN ? Effect.die("it is broken")
    : outputs.rows.write([{ seen: execSync("sh look.sh") + (process.env.HF_TOKEN ? " with a token" : "") }]),
});
export default { steps: [step(look, [], {}, {})] };`;

test("after a kill", needsSlurm, async (t) => {
  const { variables, call, listJobs } = await startCluster();
  const slurm = "--executor slurm --set slurm.pollSeconds=0.2";
  const queued = `${slurm} --set slurm.partition=closed`;
  const listLive = () => listJobs().filter(isLive);
  const open = () => call("scontrol", "update", "partitionname=closed", "state=UP");
  const create = () => createProject({ "p.ts": pipeline, "look.sh": "cat unseen", unseen: "old" }, { ...variables });
  const readSeen = async (project) => (await project.rows("look"))[0].seen;

  /** Its job is still queued. */
  async function kill(project, command) {
    call("scancel", "--me");
    call("scontrol", "update", "partitionname=closed", "state=DOWN");
    await waitUntil(() => listLive().length === 0);
    const { child, done } = project.start(`${command} ${queued}`);
    await waitUntil(() => listLive().length > 0);
    child.kill("SIGKILL");
    await done;
  }
  const awaitExit = (project) => waitUntil(() => globSync(`${project.folder}/.pipeline/work/*/job/exit.json`).length);

  await t.test("a data file that was edited and put back is read again", async () => {
    const [original, edited] = [toJsonLines(makePairs(6)), toJsonLines(makePairs(4, 100))];
    const project = createProject({ "news.jsonl": original }, { ...variables });
    const command = "run datasets --data news=news.jsonl --until ingest";
    await kill(project, command);
    project.write("news.jsonl", edited);
    open();
    await awaitExit(project);
    project.write("news.jsonl", original);
    await project.succeed(`${command} ${slurm}`);
    assert.equal((await project.rows("ingest:news")).length, 6);
  });

  await t.test("a forced step runs again", async () => {
    const project = create();
    await kill(project, "run p.ts");
    open();
    await awaitExit(project);
    project.write("unseen", "new");
    await project.succeed(`run p.ts --force ${slurm}`);
    assert.equal(await readSeen(project), "new");
  });

  await t.test("forget waits for the jobs, and other settings do not", async () => {
    const project = create();
    await kill(project, "run p.ts");
    const { code, stderr } = await project.call("forget https://gazzetta.example/n/1");
    assert.notEqual(code, 0);
    assert.match(stderr, new RegExp(`scancel ${listLive()[0].id}`));
    assert.deepEqual(globSync(`${project.folder}/.pipeline/archive/forgotten.json`), []);
    await project.succeed(`run p.ts ${slurm}`);
    assert.equal(await readSeen(project), "old");
    await project.succeed("forget https://gazzetta.example/n/1");
  });

  await t.test("an old job's failure does not fail the mended run", async () => {
    const project = create();
    project.env.BROKEN = "1";
    await kill(project, "run p.ts");
    delete project.env.BROKEN;
    const { child, done } = project.start(`run p.ts ${queued}`);
    let printed = "";
    child.stderr.on("data", (chunk) => {
      printed += chunk;
    });
    await waitUntil(() => printed.includes("is queued"));
    open();
    const { code, stderr } = await done;
    assert.equal(code, 0, stderr);
  });

  await t.test("what a job made without the token does not serve a run that has it", async () => {
    const project = create();
    project.env.HF_TOKEN = "hf_secret";
    await project.succeed(`run p.ts ${slurm}`);
    assert.equal(await readSeen(project), "old");
    assert.equal((await project.stages(`run p.ts ${slurm}`)).look.status, "cached");
    await project.succeed("run p.ts");
    assert.equal(await readSeen(project), "old with a token");
  });
});
