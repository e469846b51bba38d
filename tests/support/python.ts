/** Runs the Python peers (transformers, rouge-score, pyarrow) that our results are checked against. */
import { execFileSync } from "node:child_process";

const interpreter = process.env.SUNTO_TEST_PYTHON;

export const needsPython = { skip: interpreter ? false : "SUNTO_TEST_PYTHON does not name the Python peers" };

/** Runs a .py file or a program's text with `input` as JSON on stdin, and returns the JSON that it prints. */
export function python(program, input = null) {
  const output = execFileSync(interpreter, program.endsWith(".py") ? [program] : ["-c", program], {
    input: JSON.stringify(input),
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 2 ** 30,
  });
  return JSON.parse(output);
}
