/** The fixture is a store of format 1, as `run finetune` wrote it with the config beside it. It must never be remade. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { createProject } from "../support/cli.ts";

test("a store of format 1 opens whole: tables, model, pages and runs", async () => {
  const project = createProject({ "article.txt": "Il ponte chiude a maggio." });
  execFileSync("tar", ["-xzf", join(import.meta.dirname, "fixtures/store-1.tar.gz")], { cwd: project.folder });
  assert.match(await project.succeed("verify"), /Checked \d{3} files and pages: 0 faults/);
  await project.succeed("gc --delete");
  const pairs = await project.rows("split:postino");
  assert.equal(pairs.length, 14);
  assert.equal((await project.rows("evaluate:baseline"))[0].f, 26.9811320754717);
  assert.match(await project.succeed("export postino --to recipe"), /train\.parquet +14 rows/);
  assert.equal((await project.succeed("summarize article.txt --model train:tiny:postino")).split("\n").length, 2);

  await project.succeed("run datasets --config config.yaml --from extract --force");
  assert.deepEqual(
    (await project.rows("split:postino")).map(({ id }) => id),
    pairs.map(({ id }) => id),
  );
});
