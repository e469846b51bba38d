/** The entry point. Exit codes: 0 done, 1 a stage failed, 2 bad usage or input, 130 interrupted. */
import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import * as NodeServices from "@effect/platform-node/NodeServices";
import * as Cause from "effect/Cause";
import * as CliConfig from "effect/cli/CliConfig";
import * as CliError from "effect/cli/CliError";
import * as CliOutput from "effect/cli/CliOutput";
import * as Command from "effect/cli/Command";
import * as GlobalFlag from "effect/cli/GlobalFlag";
import * as Effect from "effect/Effect";
import manifest from "../package.json" with { type: "json" };
import { toProblem } from "../schemas/errors.ts";
import { diffCommand } from "./diff.ts";
import { doctorCommand } from "./doctor.ts";
import { exportCommand } from "./export.ts";
import { extractCommand } from "./extract.ts";
import { forgetCommand } from "./forget.ts";
import { gcCommand } from "./gc.ts";
import { graphCommand } from "./graph.ts";
import { planCommand } from "./plan.ts";
import { reportCommand } from "./report.ts";
import { runCommand } from "./run.ts";
import { runsCommand } from "./runs.ts";
import { scoreCommand } from "./score.ts";
import { sheetsCommand } from "./sheets.ts";
import { showCommand } from "./show.ts";
import { summarizeCommand } from "./summarize.ts";
import { traceCommand } from "./trace.ts";
import { verifyCommand } from "./verify.ts";

const pipeline = Command.make("pipeline").pipe(
  Command.withDescription("From news articles to summarization datasets, trained models and scores"),
  Command.withSubcommands([
    runCommand,
    planCommand,
    graphCommand,
    showCommand,
    reportCommand,
    runsCommand,
    diffCommand,
    traceCommand,
    exportCommand,
    scoreCommand,
    extractCommand,
    summarizeCommand,
    sheetsCommand,
    verifyCommand,
    gcCommand,
    forgetCommand,
    doctorCommand,
  ]),
);

/** By default a usage error prints the whole help, and on standard output. */
const presenter = CliOutput.layerPresenter({
  present(event) {
    if (event._tag !== "InvalidInvocation") return CliOutput.defaultPresenter.present(event);
    const lines = [...event.errors.map(({ message }) => message), `See \`${event.commandPath.join(" ")} --help\`.`];
    return Effect.sync(() => console.error(lines.join("\n")));
  },
});

function reportFailure(failure: unknown): number {
  if (failure instanceof CliError.ShowHelp) return failure.errors.length > 0 ? 2 : 0;
  const problem = toProblem(failure);
  console.error(problem.message);
  return problem._tag === "InputError" ? 2 : 1;
}

// `pipeline show … | head` is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

Command.run(pipeline, { version: manifest.version }).pipe(
  Effect.catchCause((cause) =>
    Effect.sync(() => {
      process.exitCode = reportFailure(Cause.squash(cause));
    }),
  ),
  Effect.provide([
    NodeServices.layer,
    presenter,
    CliConfig.layer({ builtIns: [GlobalFlag.Help, GlobalFlag.Version, GlobalFlag.Completions] }),
  ]),
  NodeRuntime.runMain,
);
