/** From a task's needs and the user's settings to the arguments of sbatch. */
import { availableParallelism } from "node:os";
import type { Allocation, SlurmSettings } from "../../../schemas/slurm.ts";
import { matchesId } from "../../graph/selection.ts";
import { isSmall, type Needs } from "../executor.ts";

/** What one job asks for. */
export interface Request {
  readonly cpus: number;
  /** Its time limit. */
  readonly seconds: number;
  /** In MB, and not among `args`, since sites differ in how they take it. Absent if the user's own option asks. */
  readonly memory?: number;
  readonly args: readonly string[];
}

/** sbatch takes one of `--mem`, `--mem-per-cpu` and `--mem-per-gpu`. Some sites refuse the first, and some all. */
export const memoryOptions = ["--mem", "--mem-per-cpu", "none"] as const;
export type MemoryOption = (typeof memoryOptions)[number];

export function askForMemory({ memory, cpus }: Request, option: MemoryOption): string[] {
  if (memory === undefined || option === "none") return [];
  return [`${option}=${option === "--mem" ? memory : Math.ceil(memory / cpus)}M`];
}

const isMemoryOption = (option: string): boolean => /^--mem(=|-per-)/.test(option);

/** A time of 0 is no limit. */
function toSeconds(time: Allocation["time"]): number {
  const [clock, days] = String(time).split("-").reverse();
  const parts = clock.split(":").map(Number);
  const [hours, minutes = 0, seconds = 0] = days !== undefined || parts.length === 3 ? parts : [0, ...parts];
  return ((Number(days ?? 0) * 24 + hours) * 60 + minutes) * 60 + seconds || Number.MAX_SAFE_INTEGER;
}

/** The most specific word on memory counts, and an option before `memoryGb`. Gives MB, or the user's own arguments. */
function chooseMemory(levels: readonly Partial<Allocation>[], needs: Needs): number | string[] {
  for (const { options, memoryGb } of levels.toReversed()) {
    const option = options?.findLast(isMemoryOption);
    if (option) return [option];
    if (memoryGb) return Math.ceil(memoryGb * 1024);
    if (memoryGb === null) break;
  }
  if (["NODE", "CPU", "GPU"].some((unit) => process.env[`SBATCH_MEM_PER_${unit}`])) return [];
  // Slurm kills a task that passes its memory, and a stage's own figure is an estimate. Rounded, it suits many tasks.
  return 512 * Math.ceil((1.5 * needs.memory + 1e9) / 2 ** 29);
}

export function allocate(settings: SlurmSettings, id: string, needs: Needs, onGpu: boolean): Request {
  const own = Object.entries(settings.stages).flatMap(([glob, each]) => (matchesId(glob, id) ? [each] : []));
  const chosen: Partial<Allocation> = Object.assign({}, ...own);
  const { partition, account, time, gpu, gpuPartition } = { ...settings, ...chosen };
  const threads = settings.cpus ?? Math.min(availableParallelism(), 8);
  const cpus = chosen.cpus ?? (needs.tensors && !isSmall(needs) ? threads : 1);
  const [seconds, memory] = [toSeconds(time), chooseMemory([settings, chosen], needs)];
  const options = {
    partition: (onGpu && (chosen.gpuPartition ?? chosen.partition ?? gpuPartition)) || partition,
    account,
    time,
    "cpus-per-task": cpus,
    gres: onGpu ? (gpu ?? "gpu:1") : null,
    // Node keeps USR1 for its debugger.
    signal: `B:USR2@${Math.ceil(Math.min(600, seconds / 4))}`,
  };
  const args = [
    ...Object.entries(options).flatMap(([name, value]) => (value === null ? [] : `--${name}=${value}`)),
    ...[...settings.options, ...(chosen.options ?? [])].filter((option) => !isMemoryOption(option)),
  ];
  return typeof memory === "number" ? { cpus, seconds, memory, args } : { cpus, seconds, args: [...args, ...memory] };
}
