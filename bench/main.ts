/** `npm run bench -- [CASE...]`: Sunto beside its peers, as a Markdown table. docs/performance.md has the method. */
import { needsData } from "../tests/support/data.ts";
import { needsPython } from "../tests/support/python.ts";
import { header } from "./measure.ts";

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

if (process.argv[2] === "export-step") {
  (await import("./step/export.ts")).exportStep(process.argv.slice(3));
  process.exit();
}
if (needsData.skip || needsPython.skip) refuse(`${needsData.skip || needsPython.skip}.`);
const cases: Record<string, () => unknown> = {
  ...(await import("./cases/models.ts")).modelCases,
  ...(await import("./cases/steps.ts")).stepCases,
  ...(await import("./cases/decoders.ts")).decoderCases,
  ...(await import("./cases/text.ts")).textCases,
  ...(await import("./cases/metrics.ts")).metricCases,
  ...(await import("./cases/pipelines.ts")).pipelineCases,
  ...(await import("./cases/scale.ts")).scaleCases,
  ...(await import("./cases/growth.ts")).growthCases,
};
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(cases);
const unknown = names.find((name) => !Object.hasOwn(cases, name));
if (unknown) refuse(`There is no benchmark named ${unknown}. Choose from ${Object.keys(cases).join(", ")}.`);

console.log(header);
for (const name of names) await cases[name]();
