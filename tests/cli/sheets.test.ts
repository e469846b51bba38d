import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import { toLines } from "../formats/support.ts";
import { writeArticles } from "../models/articles.ts";
import { createProject, root } from "../support/cli.ts";

test("ranking sheets", async (t) => {
  const project = createProject({ "news.csv": readFileSync(join(root, "examples/sample/news.csv")) });
  await project.succeed(
    "run finetune --profile sample --data news.csv --until baseline:lead:news --set baselines.lead=1 --set datasets.news.language=en",
  );
  const lead = await project.rows("baseline:lead:news");
  for (const name of ["=best", "worst"])
    project.write(
      `${name.replace("=", "")}.jsonl`,
      lead.map(({ id }) => `${JSON.stringify({ id, prediction: `${name} one` })}\n`).join(""),
    );
  const line = "sheets export worst.jsonl baseline:lead:news best.jsonl --to out --samples 6 --raters 2";
  await project.succeed(line);
  const [first, second] = [1, 2].map((rater) =>
    parse(readFileSync(join(project.folder, `out/sheets/rater-${rater}.csv`)), { bom: true, columns: true }),
  );
  const rank = (summary) => (summary.includes("best one") ? 1 : summary.includes("worst one") ? 3 : 2);
  const fill = (row) => ({
    ...row,
    ...Object.fromEntries(
      [..."abc"].flatMap((x) => [
        [`relevance_${x}`, rank(row[`summary_${x}`])],
        [`readability_${x}`, 4 - rank(row[`summary_${x}`])],
      ]),
    ),
  });
  const toLine = (cells, separator) =>
    `${cells.map((cell) => `"${`${cell}`.replaceAll('"', '""')}"`).join(separator)}\r\n`;
  const save = (name, rows, separator = ",", top = "") =>
    project.write(
      `out/sheets/${name}.csv`,
      top +
        [Object.keys(rows[0]).map((key) => key.toUpperCase().replace("_", " ")), ...rows.map(Object.values)]
          .map((cells) => toLine(cells, separator))
          .join(""),
    );

  await t.test("are blind, shuffled, empty and free of formulas", async () => {
    assert.deepEqual(first.map(({ article }) => article).sort(), second.map(({ article }) => article).sort());
    assert.equal(new Set([...first, ...second].map(({ summary_a }) => rank(summary_a))).size, 3);
    assert.doesNotMatch(JSON.stringify(first), /jsonl|baseline|:"=/);
    await project.refuse("sheets score out", /No sheet has any ranks yet/);
  });

  await t.test("score 2, 1 and 0, however they were saved", async () => {
    save("rater-1", first.map(fill).reverse(), ";", "My ranks\r\n\r\n");
    save("rater-2", [second[0], ...second.slice(1).map(fill)]);
    const { systems, ranked, blank } = JSON.parse(await project.succeed("sheets score out --json"));
    assert.deepEqual([ranked, blank], [11, 1]);
    assert.deepEqual(systems.map(Object.values), [
      ["worst.jsonl", 0, 22, 22],
      ["baseline:lead:news", 11, 11, 22],
      ["best.jsonl", 22, 0, 22],
    ]);
  });

  await t.test("are never overwritten once filled, and a tie or a copy is refused", async () => {
    await project.refuse(line, /rater-1\.csv was edited/);
    save("rater-2", [{ ...fill(second[0]), relevance_a: 1, relevance_b: 1 }]);
    await project.refuse("sheets score out", /rater-2\.csv, line 2: the ranks for relevance are "1", "1"/);
    save("rater-2", first.map(fill));
    await project.refuse("sheets score out", /is ranked in rater-1\.csv too/);
  });

  await t.test("are refused if the items' names were sorted without their texts", async () => {
    save(
      "rater-2",
      second.map((row, at) => ({ ...fill(row), item: second[(at + 1) % 6].item })),
    );
    await project.refuse("sheets score out", /rater-2\.csv, line 2: article is not the one that r2i2-\w+ was written/);
  });

  await t.test("are scored by their own key after another export to their folder", async () => {
    for (const rater of [1, 2]) rmSync(join(project.folder, `out/sheets/rater-${rater}.csv`));
    await project.succeed("sheets export best.jsonl baseline:lead:news worst.jsonl --to out --samples 6 --raters 2");
    save("rater-1", first.map(fill));
    const { systems } = JSON.parse(await project.succeed("sheets score out --json"));
    assert.deepEqual(systems[2], { system: "best.jsonl", relevance: 12, readability: 0, total: 12 });
  });
});

test("a summary of an earlier run's article is not shown beside the new one", async () => {
  const rows = writeArticles(4, 1).map((row, at) => ({ ...row, id: `r${at}`, split: "test" }));
  const project = createProject({
    "old.jsonl": toLines(rows),
    "new.jsonl": toLines(rows.map((row) => ({ ...row, source: `Ecco la rettifica. ${row.source}` }))),
  });
  const run = (file, stage) =>
    project.succeed(
      `run finetune --profile sample --data news=${file} --set filter.enabled=false --set datasets.news.language=en --until ${stage}`,
    );
  await run("old.jsonl", "baseline:textrank:news");
  await run("new.jsonl", "baseline:lead:news");
  await project.refuse(
    "sheets export baseline:lead:news baseline:textrank:news --to out",
    /baseline:textrank:news has another article for the pair r\d/,
  );
});
