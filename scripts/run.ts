import { fileURLToPath } from "node:url";

/** The repository. */
export const PROJECT = fileURLToPath(new URL("..", import.meta.url));

/** Runs a program in the repository, and gives what it prints. A failure throws. */
export async function run(program: string, args: string[], env?: Record<string, string>): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(program, { args, env, cwd: PROJECT }).output();
  if (!success) throw new Error(`${program} ${args.join(" ")} failed:\n${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout).trim();
}
