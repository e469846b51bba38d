/** Progress on standard error: a line for each finished step, and live lines on a terminal or plain ones in a log. */
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import type { RunObserver } from "../../engine/run.ts";
import type { StepReport } from "../../engine/step-report.ts";
import { printable } from "../../text/columns.ts";

const logMilliseconds = 15_000;

export function formatSeconds(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function countStatuses(stages: readonly StepReport[]): string {
  const groups = Map.groupBy(stages, (stage) => stage.status);
  const count = (status: StepReport["status"]): string => `${groups.get(status)?.length ?? 0} ${status}`;
  return [
    count("ran"),
    count("cached"),
    ...(["failed", "skipped"] as const).filter((s) => groups.has(s)).map(count),
  ].join(", ");
}

interface Display extends RunObserver {
  /** Writes a result to standard output, above the live lines. */
  print(text: string): void;
}

interface Active {
  share: number;
  detail?: string;
  /** Time left follows the pace since here, so that work resumed from a checkpoint does not look fast. */
  origin?: { readonly share: number; readonly time: number };
  secondsLeft?: number;
  logged: number;
}

function describeActive(id: string, { share, detail, secondsLeft }: Active): string {
  const left = secondsLeft === undefined ? undefined : `${formatSeconds(secondsLeft)} left`;
  return `running ${id}  ${[`${Math.floor(100 * share)}%`, detail, left].filter(Boolean).join(", ")}`;
}

function describeFinished({ id, status, reason, seconds, shards, notes }: StepReport): string {
  const part =
    shards && shards.ran > 0 && shards.cached > 0 ? `, ${shards.ran} of ${shards.ran + shards.cached} shards` : "";
  // The reason for a failure is printed once, at the end.
  const why = { ran: `${formatSeconds(seconds ?? 0)}${part}  (${reason})`, skipped: `(${reason})` }[status as string];
  return [
    `${status.padEnd(7)} ${id}  ${why ?? ""}`.trimEnd(),
    ...notes.map((note) => `        ${printable(note)}`),
  ].join("\n");
}

export const showProgress = Effect.fnUntraced(function* (): Effect.fn.Return<Display, never, Scope.Scope> {
  const active = new Map<string, Active>();
  const live = process.stderr.isTTY ? (yield* Effect.promise(() => import("log-update"))).logUpdateStderr : undefined;
  const redraw = (): void =>
    active.size > 0 ? live?.([...active].map(([id, state]) => describeActive(id, state)).join("\n")) : live?.clear();
  const log = (): void => {
    for (const [id, state] of active) {
      if (Date.now() - state.logged < logMilliseconds) continue;
      state.logged = Date.now();
      console.error(describeActive(id, state));
    }
  };
  const { error } = console;
  yield* Effect.acquireRelease(
    Effect.sync(() => {
      // A redraw erases the terminal's last lines, whoever wrote them: the notice before a first crawl, for one.
      console.error = (...parts) => {
        live?.clear();
        error(...parts);
      };
      return setInterval(live ? redraw : log, 200);
    }),
    (timer) =>
      Effect.sync(() => {
        clearInterval(timer);
        console.error = error;
        live?.clear();
        live?.done();
      }),
  );

  return {
    progress(id, share, detail) {
      const time = Date.now();
      const state = active.get(id) ?? { share, logged: time - (share === 0 && detail ? logMilliseconds : 0) };
      if (state.origin && share < state.origin.share) state.origin = state.secondsLeft = undefined;
      if (share > 0) state.origin ??= { share, time };
      if (state.origin && share > state.origin.share && time - state.origin.time > 2000) {
        state.secondsLeft = (((time - state.origin.time) / 1000) * (1 - share)) / (share - state.origin.share);
      }
      active.set(id, { ...state, share, detail });
    },
    print(text) {
      live?.clear();
      console.log(text);
    },
    finished(report) {
      active.delete(report.id);
      if (report.status === "cached" && report.notes.length === 0) return;
      console.error(describeFinished(report));
    },
  };
});
