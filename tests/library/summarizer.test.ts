import assert from "node:assert/strict";
import { test } from "node:test";
import { loadSummarizer } from "../../library/summarizer.ts";
import { createTiny } from "../models/support.ts";

test("close waits for the calls under way, and a later call is refused by name", async () => {
  const model = await loadSummarizer(await createTiny());
  const texts = ["Il ponte riapre lunedì.", "Le scuole restano chiuse."];
  const expected = await model.summarize(texts);
  const [late] = await Promise.all([model.summarize(texts), model.close()]);
  assert.deepEqual(late, expected);
  await assert.rejects(model.summarize(texts), /is closed\. Load it again/);
  await model.close();
});
