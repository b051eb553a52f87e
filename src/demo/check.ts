import type { Env } from "../platform/env.ts";
import { UserError } from "../util/errors.ts";
import { runDemo } from "./demo.ts";
import type { DemoPeer } from "./peer.ts";

/** What a c2c that works prints. The installers look for it. */
export const CHECK_PASSED = "This c2c works";

const BODY = "A message for the hook";

/** Throws unless the demo runs, and a hook then hands a message over as it would to Claude Code. */
export async function checkProgram(env: Env): Promise<void> {
  await runDemo(env, { tell: () => {}, afterwards: tryHook });
}

async function tryHook(sender: DemoPeer): Promise<void> {
  const session_id = crypto.randomUUID();
  const fire = (hook_event_name: string): Promise<string> =>
    sender.run(["hook", "claude"], {
      // The sender's process stands for the agent, so that c2c does not look for one among its ancestors.
      env: { C2C_MCP_SESSION_ID: "", CLAUDE_PID: `${sender.pid}` },
      input: JSON.stringify({ session_id, hook_event_name, prompt: "Go on" }),
    });
  await fire("SessionStart");
  await sender.c2c("send", "--session", session_id, BODY);
  if (!(await fire("UserPromptSubmit")).includes(BODY)) {
    throw new UserError("The check has failed: a hook did not hand its message over, for the reason shown above");
  }
}
