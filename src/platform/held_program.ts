import { lines } from "../util/lines.ts";

/** What a run of a program gave. `output` holds stdout and stderr. */
export interface ProgramResult {
  code: number;
  output: string;
}

/** Runs the held program with more arguments, one run at a time. An argument may hold no line break. */
export type HeldProgram = (args: readonly string[]) => Promise<ProgramResult>;

// Reads a count, then as many arguments, one a line. Answers with the output, each line marked, then the exit code.
const LOOP = `run() {
  while [ "$count" -gt 0 ]; do IFS= read -r word; set -- "$@" "$word"; count=$((count - 1)); done
  output=$("$@" 2>&1 </dev/null); code=$?
  printf '%s\\n' "$output" | sed 's/^/>/'; echo "$code"
}
while read -r count; do run "$@"; done`;

/**
 * Keeps one command runnable after this process has revoked its `run` permission, which Deno cannot narrow to one
 * program. A small shell, started now, runs the command on request and exits with this process.
 */
export function holdProgram(command: readonly string[]): HeldProgram {
  const args = ["-c", LOOP, "c2c-waker", ...command];
  const shell = new Deno.Command("/bin/sh", { args, stdin: "piped", stdout: "piped", stderr: "null" }).spawn();
  const requests = shell.stdin.getWriter(), answers = lines(shell.stdout);
  return async (words) => {
    if (words.some((word) => word.includes("\n"))) throw new Error(`Cannot pass a line break to "${command[0]}"`);
    await requests.write(new TextEncoder().encode([words.length, ...words, ""].join("\n")));
    const output: string[] = [];
    for (let next = await answers.next(); !next.done; next = await answers.next()) {
      if (!next.value.startsWith(">")) return { code: Number(next.value), output: output.join("\n") };
      output.push(next.value.slice(1));
    }
    throw new Error(`The shell that held "${command[0]}" has ended`);
  };
}
