/** `pipeline doctor`: what this machine offers, with a remedy for each fault. It exits with 1 if there is one. */
import * as Console from "effect/Console";
import * as Command from "effect/cli/Command";
import * as Effect from "effect/Effect";
import type { Finding } from "../bin/setup/diagnosis.js";
import { attempt, WorkError } from "../schemas/errors.ts";
import { json, toggle } from "./shared/flags.ts";
import { formatVerdicts, runTrials } from "./shared/trials.ts";

export const doctorCommand = Command.make(
  "doctor",
  {
    json,
    benchmark: toggle("benchmark", "Also time a small model on the device, and check its results against the CPU's"),
  },
  Effect.fn(function* ({ json, benchmark }) {
    const findings = yield* attempt(async () => (await import("../bin/setup/diagnosis.js")).diagnoseMachine());
    const entries = Object.entries(findings);
    if (!json) yield* Console.log(entries.map(formatFinding).join("\n"));
    const verdicts = benchmark ? yield* runTrials() : undefined;
    if (json) yield* Console.log(JSON.stringify({ ...findings, benchmark: verdicts }, null, 2));
    else if (verdicts) yield* Console.log(`\n${formatVerdicts(verdicts)}`);
    const faults = entries.filter(([, { status }]) => status === "fault").map(([name]) => name);
    for (const { name, agrees } of verdicts ?? []) if (!agrees) faults.push(`the results of ${name}`);
    if (faults.length > 0) return yield* new WorkError({ message: `At fault: ${faults.join(", ")}.` });
  }),
).pipe(
  Command.withDescription("Check Node, the tensor runtime, the device and the browser"),
  Command.withExamples([{ command: "pipeline doctor --benchmark", description: "Check a GPU against the CPU" }]),
);

function formatFinding([name, { status, detail, remedy }]: [string, Finding]): string {
  const heading = `${name.padEnd(10)}${status.padEnd(8)}`;
  const text = remedy ? `${detail}\n${remedy}` : detail;
  return heading + text.replaceAll("\n", `\n${" ".repeat(heading.length)}`);
}
