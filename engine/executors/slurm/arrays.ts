/** Submits a pool's jobs as arrays, in the size and with the memory option that the site takes. */
import { join } from "node:path";
import * as Effect from "effect/Effect";
import type { Problem } from "../../../schemas/errors.ts";
import { askForMemory, type MemoryOption, memoryOptions, type Request } from "./allocation.ts";
import { callSlurm, isSubmitLimit, isTransient } from "./commands.ts";
import type { JobOptions } from "./files.ts";

export interface Launch {
  readonly name: string;
  readonly request: Request;
  readonly options: JobOptions;
}

export interface Submission {
  /** The ids of the jobs that were accepted. */
  readonly jobs: readonly string[];
  /** Why the others were not. */
  readonly refusal?: Problem;
}

export const logFile = (folder: string, job: string): string => join(folder, `${job}.log`);

function callSbatch(
  { name, request, options }: Launch,
  size: number,
  more: readonly string[],
): Effect.Effect<string, Problem> {
  const own = [
    `--job-name=${name}`,
    `--array=0-${size - 1}`,
    `--output=${logFile(options.folder.replaceAll("%", "%%"), "%A_%a")}`,
    ...["--parsable", "--open-mode=append", "--requeue", "--export=ALL", "--nodes=1", "--ntasks=1"],
  ];
  const [script, program] = ["job.sh", "job.ts"].map((file) => join(import.meta.dirname, file));
  const command = [process.execPath, ...process.execArgv, program, JSON.stringify(options)];
  return callSlurm("sbatch", [...request.args, ...more, ...own, script, ...command]);
}

/**
 * The first option with which the site would take a small job. The amount is kept small so that a task that needs more
 * than any node has is refused, and not run without its memory.
 */
const findMemoryOption = Effect.fnUntraced(function* (launch: Launch) {
  const small = { ...launch.request, memory: 1024 };
  for (const option of memoryOptions) {
    const trial = Effect.as(callSbatch(launch, 1, ["--test-only", ...askForMemory(small, option)]), true);
    const isTaken = yield* Effect.catch(trial, (problem) =>
      isTransient(problem) ? Effect.fail(problem) : Effect.succeed(false),
    );
    if (isTaken) return option;
  }
  return undefined;
});

/** Gives a function that submits as many of `count` jobs as there is room for. */
export function createSubmitter(arraySize: number): (launch: Launch, count: number) => Effect.Effect<Submission> {
  /** By the other arguments, since partitions differ. */
  const accepted = new Map<string, MemoryOption>();
  const told = new Set<MemoryOption>();
  /** Twice the last size that the site took, so that a full queue costs few calls. */
  let largest = arraySize;

  const submitArray = Effect.fnUntraced(function* (launch: Launch, size: number) {
    const { request } = launch;
    const submit = (option: MemoryOption) => callSbatch(launch, size, askForMemory(request, option));
    const usual = accepted.get(request.args.join(" ")) ?? "--mem";
    const submitOtherwise = Effect.fnUntraced(function* (problem: Problem) {
      const option = isTransient(problem) || request.memory === undefined ? usual : yield* findMemoryOption(launch);
      if (option === undefined || option === usual) return yield* problem;
      accepted.set(request.args.join(" "), option);
      const instead = option === "none" ? "get the site's memory for their cores" : `ask with ${option}`;
      if (!told.has(option)) console.error(`This cluster refuses ${usual}, so jobs ${instead}.`);
      told.add(option);
      return yield* submit(option);
    });
    // A site's filter may print lines of its own, and a federation adds `;CLUSTER`.
    const array = [...(yield* Effect.catch(submit(usual), submitOtherwise)).matchAll(/^\d+(?=;|$)/gm)].at(-1)?.[0];
    return Array.from({ length: size }, (_, index) => `${array}_${index}`);
  });

  return Effect.fnUntraced(function* (launch, count) {
    const jobs: string[] = [];
    while (jobs.length < count) {
      const size = Math.min(largest, count - jobs.length);
      const outcome = yield* Effect.result(submitArray(launch, size));
      if (outcome._tag === "Success") {
        jobs.push(...outcome.success);
        largest = Math.min(arraySize, Math.max(largest, 2 * size));
        continue;
      }
      if (isTransient(outcome.failure)) largest = Math.ceil(size / 2);
      // After a timeout the array may be there all the same, which the next poll shows.
      if (size === 1 || !isSubmitLimit(outcome.failure)) return { jobs, refusal: outcome.failure };
    }
    return { jobs };
  });
}
