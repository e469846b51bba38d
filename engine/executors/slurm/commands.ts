/** Slurm's programs, called with arguments and never through a shell. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as Effect from "effect/Effect";
import { InputError, type Problem, WorkError } from "../../../schemas/errors.ts";

export interface QueuedJob {
  readonly name: string;
  /** `ARRAY_INDEX`. */
  readonly id: string;
  readonly state: string;
  readonly reason: string;
}

/** Slurm stores a job's environment, so these stay out of it. */
export const tokenVariables = /^(HF_TOKEN|HUGGING_?FACE_HUB_TOKEN)$/;
/** These would filter what we see of our jobs, or what a job sees of its cards. */
const filters = /^(SQUEUE_.*|SCANCEL_.*|CUDA_VISIBLE_DEVICES)$/;

export function callSlurm(program: string, args: readonly string[], variables = {}): Effect.Effect<string, Problem> {
  const inherited = Object.entries(process.env).filter(([name]) => !tokenVariables.test(name) && !filters.test(name));
  const options = { env: { ...Object.fromEntries(inherited), ...variables }, maxBuffer: 2 ** 28 };
  return Effect.tryPromise({
    try: async () => (await promisify(execFile)(program, args, options)).stdout,
    catch(cause) {
      const { code, stderr, message } = cause as NodeJS.ErrnoException & { stderr?: string };
      if (code !== "ENOENT") return new WorkError({ message: `Slurm says: ${stderr?.trim() || message}` });
      return new InputError({
        message: `--executor slurm needs ${program} on PATH. Run it on the cluster's login node.`,
      });
    },
  });
}

/** The most tasks that the site allows in one array. */
export const readArrayLimit = Effect.flatMap(callSlurm("scontrol", ["show", "config"]), (config) => {
  const limits = [...config.matchAll(/(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)/g)].map(([, limit]) =>
    Number(limit),
  );
  if (limits.includes(0)) return Effect.fail(new InputError({ message: "This cluster has job arrays turned off." }));
  return Effect.succeed(limits.length > 0 ? Math.min(...limits) : 1001);
});

/** The jobs that squeue's `filter` chooses, with those that ended in the last minutes. */
export const listJobs = (filter: string): Effect.Effect<QueuedJob[], Problem> =>
  Effect.map(
    callSlurm("squeue", [filter, "--all", "--array", "--noheader", "--states=all", "--format=%i|%T|%j|%r"]),
    (lines) => {
      const rows = lines.split("\n").flatMap((line) => (line ? [line.split("|")] : []));
      return rows.map(([id, state, name, reason]) => ({ id, state, name, reason }));
    },
  );

export const readQueue: Effect.Effect<QueuedJob[], Problem> = listJobs("--me");

export const describeQueued = ({ id, state, reason }: QueuedJob): string | undefined =>
  state === "PENDING" ? `job ${id} is queued (${reason})` : undefined;

export const hasEnded = ({ state }: QueuedJob): boolean =>
  /^(COMPLETED|CANCELLED|FAILED|TIMEOUT|OUT_OF_MEMORY|NODE_FAIL|BOOT_FAIL|DEADLINE|PREEMPTED|REVOKED)$/.test(state);

/**
 * A limit on queued jobs, for a user, an account, an association or a QOS. Each of an array's jobs counts. The line
 * that follows it, "job submit limit, user's size and/or time limits", also follows refusals that never pass.
 */
export const isSubmitLimit = ({ message }: Problem): boolean => /MaxSubmit|GrpSubmit/.test(message);

/** A submit limit that other users' jobs do not count towards. */
export const isOwnLimit = ({ message }: Problem): boolean => /MaxSubmitJobPerUser|AssocMaxSubmit/.test(message);

/** A refusal that will pass: a full queue, or a busy controller. */
export const isTransient = (problem: Problem): boolean =>
  isSubmitLimit(problem) || /temporarily|timed out|Unable to contact|queue full|backup.*standby/i.test(problem.message);
