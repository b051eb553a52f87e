import { unlessMissing } from "../util/errors.ts";
import { ensureSigchldHandler } from "./children.ts";

/** How to run a program. */
export interface ProgramOptions {
  args: string[];
  env?: Record<string, string>;
  clearEnv?: boolean;
}

/** What came of running a program. One that could not be started has only the reason, in `stderr`. */
export interface ProgramOutcome {
  success: boolean;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end. One that is missing, or that a sandbox refuses, fails like any other. */
export function runProgram(program: string, options: ProgramOptions): ProgramOutcome {
  ensureSigchldHandler();
  try {
    // Deno starts no program from a folder that has been removed.
    const cwd = unlessMissing(() => Deno.cwd()) ?? "/";
    const { success, stdout, stderr } = new Deno.Command(program, { ...options, cwd, stdin: "null" }).outputSync();
    return { success, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
  } catch (error) {
    const stderr = error instanceof Deno.errors.NotFound ? "it is not installed" : "the system refuses to start it";
    return { success: false, stdout: "", stderr };
  }
}

/** What a program prints, or `undefined` if it fails or cannot be started. */
export function outputOf(program: string, options: ProgramOptions): string | undefined {
  const { success, stdout } = runProgram(program, options);
  return success ? stdout.trim() : undefined;
}
