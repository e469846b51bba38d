/** `pipeline doctor`: what this machine offers, with a remedy for each fault. It exits with 1 if there is one. */
import * as Console from "effect/Console";
import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import * as Effect from "effect/Effect";
import type { Finding } from "../bin/setup/diagnosis.js";
import { attempt, WorkError } from "../schemas/errors.ts";

export const doctorCommand = Command.make(
  "doctor",
  { json: Flag.Boolean("json").pipe(Flag.withDescription("Print one JSON object"), Flag.withDefault(false)) },
  Effect.fn(function* ({ json }) {
    const findings = yield* attempt(async () => (await import("../bin/setup/diagnosis.js")).diagnoseMachine());
    const entries = Object.entries(findings);
    yield* Console.log(json ? JSON.stringify(findings, null, 2) : entries.map(formatFinding).join("\n"));
    const faults = entries.filter(([, { status }]) => status === "fault").map(([name]) => name);
    if (faults.length > 0) return yield* new WorkError({ message: `At fault: ${faults.join(", ")}.` });
  }),
).pipe(Command.withDescription("Check Node, the tensor runtime, the device and the browser"));

function formatFinding([name, { status, detail, remedy }]: [string, Finding]): string {
  const heading = `${name.padEnd(10)}${status.padEnd(8)}`;
  const text = remedy ? `${detail}\n${remedy}` : detail;
  return heading + text.replaceAll("\n", `\n${" ".repeat(heading.length)}`);
}
