// The sample texts are model-written.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Traces } from "../../../stages/web/forget/traces.ts";
import { scratchFolder } from "../../support/folders.ts";
import { needsPython, python } from "../../support/python.ts";

const writeStreams = `
import json, sys, pyarrow as pa
for path, text in json.load(sys.stdin):
    table = pa.table({"text": pa.array([text], pa.large_string())})
    with pa.ipc.new_stream(path, table.schema) as writer: writer.write_table(table)
print("null")`;

test("a forgotten article is found in an Arrow stream that another library wrote", needsPython, async () => {
  const url = "https://giornale.example/ponte";
  const article =
    "Il ponte sul fiume riapre lunedì dopo tre anni di lavori, che sono costati al comune più del doppio di quanto " +
    "la giunta aveva previsto quando ne decise la chiusura fra le proteste dei commercianti del quartiere.";
  const traces = new Traces(new Map([[url, url]]));
  traces.learn(url, article);
  const files = [article, "Le scuole restano chiuse per neve."].map((text) => [join(scratchFolder(), "a.arrow"), text]);
  python(writeStreams, files);
  assert.deepEqual(await Promise.all(files.map(([path]) => traces.isInFile(path))), [true, false]);
});
