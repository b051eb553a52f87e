import { ensureSigchldHandler } from "./children.ts";

/** What a program prints, or `undefined` if it fails, is not installed or may no longer be started. */
export function outputOf(
  program: string,
  options: { args: string[]; env?: Record<string, string>; clearEnv?: boolean },
): string | undefined {
  ensureSigchldHandler();
  try {
    const { success, stdout } = new Deno.Command(program, { ...options, stdin: "null", stderr: "null" }).outputSync();
    return success ? new TextDecoder().decode(stdout).trim() : undefined;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotCapable) return undefined;
    throw error;
  }
}
