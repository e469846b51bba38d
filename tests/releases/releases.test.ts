/** An upgrade repeats no costly work, unless the release says that it was wrong. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  globSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { listStages } from "../../engine/graph/stage.ts";
import manifest from "../../package.json" with { type: "json" };
import { byId, createProject, root, withStatus } from "../support/cli.ts";
import { scratchFolder } from "../support/folders.ts";
import { compare, goldenFile, hashCode, readJson, releasesFile, replay, unpackStore } from "./golden.ts";

const { stages: releases } = readJson(releasesFile);
const modules = releases.map(({ module }) => module);
const full = "full --profile sample --config config.yaml --set models.tiny-llama=null";

await import("../../pipelines/catalogue.ts");
const releaseOf = (stage) => releases.find(({ module }) => stage.module.endsWith(module));
const isFirstVersion = (id) =>
  listStages().some((stage) => stage.name === id.split(":")[0] && releaseOf(stage)?.version === 1);

test("every stage that computes on tensors or sends requests is declared, with its present code", () => {
  // A served model's answers are kept under no code at all.
  const costly = listStages().filter(
    ({ resources, countRequests }) => resources?.tensors || (resources?.network && !countRequests),
  );
  assert.deepEqual(
    costly.filter((stage) => !releaseOf(stage)).map(({ name }) => name),
    [],
  );
  assert.deepEqual(
    releases.filter(({ module, code }) => hashCode(module) !== code).map(({ module }) => module),
    [],
    'Their code has changed. Choose: npm run declare -- same, or npm run declare -- raise "REASON" MODULE',
  );
});

test("each costly stage gives its golden outputs", async () => {
  const [golden, found] = [readJson(goldenFile), await replay(modules)];
  for (const module of modules) {
    assert.ok(Object.keys(found[module]).length > 0, module);
    assert.deepEqual(
      compare(golden[module], found[module]),
      [],
      `${module} gives other results. Mend it, or raise its version.`,
    );
  }
});

test("a store of the first release opens whole, and its costly work is not repeated", async () => {
  const project = createProject({ "article.txt": "Il ponte chiude a maggio." });
  unpackStore(project.folder);
  assert.match(await project.succeed("verify"), /: 0 faults/);
  assert.match(await project.succeed("report --format latex --table ROUGE"), /tiny-mbart on ventaglio/);
  assert.match(await project.succeed("export ventaglio --to recipe"), /train\.parquet +\d+ rows/);
  await project.succeed("summarize article.txt --model train:tiny-t5:ventaglio");
  await project.succeed("gc --last 3 --delete");

  const [memos, before] = [
    readdirSync(join(project.folder, ".pipeline/memo")),
    await project.rows("evaluate:tiny-mbart"),
  ];
  const stages = await project.stages(`run ${full}`);
  const kept = Object.keys(stages).filter(isFirstVersion);
  assert.ok(
    ["train", "predict", "discover", "reinforce", "train-extractor"].every((name) =>
      kept.some((id) => id.startsWith(`${name}:`)),
    ),
  );
  assert.deepEqual(withStatus(stages, "ran").filter(isFirstVersion), []);
  assert.deepEqual(
    (await project.rows("evaluate:tiny-mbart")).map(({ f }) => f),
    before.map(({ f }) => f),
  );
  // The split now finds one more leak, in a dataset that no model learns from.
  const { data } = JSON.parse(await project.succeed("diff last~1 last --json"));
  assert.deepEqual(
    data.filter((line) => !line.endsWith("only in the second")),
    ["split:noticias validation: 3 → 2 rows", "split:noticias rejected: 0 → 1 rows"],
  );

  const again = await project.stages(`run ${full} --only translate:noticias --force`);
  assert.match(again["translate:noticias"].notes[0], /\(0 new\)/, `the translations are in ${memos}`);
  await project.succeed(`run ${full}`);
  await project.succeed("gc --last 1 --delete");
  assert.deepEqual(withStatus(await project.stages(`run ${full}`), "ran"), []);
});

test("a training that the first release left unfinished keeps its checkpoint", async () => {
  const project = createProject();
  unpackStore(project.folder);
  const { key } = JSON.parse(await project.succeed("trace train:es-it --json")).stages[0];
  const work = join(project.folder, ".pipeline/work", key);
  rmSync(globSync(join(project.folder, ".pipeline/results/*", key.split("-")[0]))[0], { recursive: true });
  mkdirSync(join(work, "checkpoints"), { recursive: true });
  await project.succeed(`run ${full} --until train:es-it`);
  assert.equal(existsSync(work), false);
});

test("in a copy of Sunto: what is declared the same retrains nothing, and what is not does", async (t) => {
  const [copy, folder] = [scratchFolder(), scratchFolder()];
  for (const name of [
    ...manifest.files.filter((each) => each !== "types"),
    "package.json",
    "tests/releases",
    "tests/support",
    "tests/models",
    "tests/stages/metrics",
  ])
    cpSync(join(root, name), join(copy, name), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  unpackStore(folder);
  const { NODE_TEST_CONTEXT: _, ...env } = process.env;
  const node = (...args) =>
    spawnSync(process.execPath, ["--no-warnings", ...args], { cwd: folder, env, encoding: "utf8" });
  const pipeline = (line) => {
    const { stdout, stderr, status } = node(
      join(copy, "cli/main.ts"),
      ...`${line} --until train:es-it --json`.split(" "),
    );
    assert.equal(status, 0, stderr);
    return byId(stdout)["train:es-it"];
  };
  const declare = (...args) => node(join(copy, "tests/releases/declare.ts"), ...args);
  const runTest = (name) =>
    node("--test", `--test-name-pattern=${name}`, join(copy, "tests/releases", basename(import.meta.filename)));
  const edit = (file, from, to) => {
    const text = readFileSync(join(copy, file), "utf8");
    assert.ok(text.includes(from), `${file} has no ${from}`);
    writeFileSync(join(copy, file), text.replace(from, to));
  };

  await t.test("a reworded error and an upgraded library need no declaring", () => {
    edit("schemas/errors.ts", "The disk is full", "There is no room");
    edit("cli/shared/workspace.ts", "libtensorflow: runtime.tensorflow", 'libtensorflow: "3.0.0"');
    assert.equal(pipeline(`run ${full}`).status, "cached");
  });

  await t.test("an undeclared edit retrains, and fails the tests", () => {
    edit("models/training/schedule.ts", "\nexport ", "\nexport const unused = 1;\nexport ");
    const { status, reason } = pipeline(`run ${full}`);
    assert.deepEqual([status, reason], ["ran", "code changed: models/training/schedule.ts"]);
    assert.match(runTest("is declared").stdout, /Their code has changed/);
  });

  await t.test("declared the same, it and a new setting retrain nothing, even in a store of the first release", () => {
    edit(
      "stages/training/train.ts",
      "...Framing.fields }",
      "...Framing.fields, smoothing: Schema.NullOr(Schema.Finite).pipe(Schema.withDecodingDefaultKey(Effect.succeed(0))) }",
    );
    edit(
      "stages/training/ports.ts",
      "  maxSourceTokens:",
      "  suffix: Schema.NullOr(Schema.String).pipe(Schema.withDecodingDefaultKey(Effect.succeed(null))),\n  maxSourceTokens:",
    );
    edit(
      "stages/training/ports.ts",
      "import * as Schema",
      'import * as Effect from "effect/Effect";\nimport * as Schema',
    );
    edit("config/models.ts", "  addLetters:", '  smoothing: setting(Schema.Finite, 0, "New"),\n  addLetters:');
    assert.equal(declare("same").status, 0);
    assert.equal(pipeline(`run ${full}`).status, "cached");
    rmSync(join(folder, ".pipeline"), { recursive: true });
    unpackStore(folder);
    assert.equal(pipeline(`run ${full}`).status, "cached");
    assert.match(pipeline(`plan ${full} --set train.smoothing=0.1`).reason, /^smoothing: 0 → 0.1$/);
  });

  await t.test(
    "other results cannot be declared the same, fail the tests, and retrain once the version is raised",
    () => {
      edit("models/training/optimizer.ts", "0.9", "0.8");
      const refused = declare("same");
      assert.deepEqual(
        [refused.status, /stages\/training\/train.ts gives other results/.test(refused.stderr)],
        [2, true],
      );
      const failed = runTest("golden outputs");
      assert.deepEqual([failed.status, /gives other results/.test(failed.stdout)], [1, true]);
      assert.equal(declare("raise", "Adam forgot too slowly", "stages/training/train.ts").status, 0);
      const { status, reason } = pipeline(`run ${full}`);
      assert.deepEqual([status, reason], ["ran", "corrected by an upgrade: Adam forgot too slowly"]);
    },
  );
});
