import { CHECK_PASSED } from "../src/demo/check.ts";

const TIMEOUT_MS = 120_000;

/** Throws unless a c2c carries a message there and back, and hands one over in a hook. */
export async function requireWorking(program: string): Promise<void> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const command = new Deno.Command(program, { args: ["demo", "--check"], stdin: "null", signal });
  const { success, stdout, stderr } = await command.output();
  if (success && new TextDecoder().decode(stdout).includes(CHECK_PASSED)) return;
  throw new Error(`${program} has failed its trial:\n${new TextDecoder().decode(stderr)}`);
}
