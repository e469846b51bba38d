/** Runs set-up and then the real program, so that the two processes behave as one towards a shell. */
import { once } from "node:events";
import { constants } from "node:os";
import { startProgram } from "./programs.js";

const interrupted = 130;

/** A terminal signals both npm and this process, and npm passes its signal on: two this close are one key press. */
const echoMilliseconds = 250;

/**
 * Ends with the program's exit code, with 130 after an interruption, and with 1 when set-up fails.
 * @param {() => Promise<{ program: string, args: string[], env: NodeJS.ProcessEnv }>} prepare
 */
export async function launch(prepare) {
  /** @type {import("node:child_process").ChildProcess | undefined} */
  let child;
  let interruptedAt = 0;
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"])) {
    process.on(signal, () => {
      if (!child) process.exit(interrupted);
      if (Date.now() - interruptedAt > echoMilliseconds) child.kill(signal);
      interruptedAt = Date.now();
    });
  }

  try {
    const { program, args, env } = await prepare();
    child = startProgram(program, args, { stdio: "inherit", env });
    if (child.pid) relayJobControl(child.pid);
    const [code, signal] = await once(child, "exit");
    const signalled = 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)];
    process.exit(interruptedAt ? interrupted : (code ?? signalled));
  } catch (error) {
    console.error(/** @type {Error} */ (error).message);
    process.exitCode = 1;
  }
}

/**
 * The program's process group is not the terminal's, so Ctrl-Z, `fg` and a new window size have to be passed on.
 * @param {number} pid
 */
function relayJobControl(pid) {
  process.on("SIGTSTP", () => {
    process.kill(-pid, "SIGSTOP");
    process.kill(process.pid, "SIGSTOP");
  });
  process.on("SIGCONT", () => process.kill(-pid, "SIGCONT"));
  process.on("SIGWINCH", () => process.kill(pid, "SIGWINCH"));
}
