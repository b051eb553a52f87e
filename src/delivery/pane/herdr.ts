import type { Env } from "../../platform/env.ts";
import { holdProgram } from "../../platform/held_program.ts";
import { processField } from "../../platform/processes.ts";
import type { Look, Terminal } from "./terminal.ts";

/** The herdr pane that the variables name. herdr itself tells which agent is in it, and in what state. */
export function herdrPane(env: Env, { client, pid }: { client: string; pid: number }): Terminal | undefined {
  const pane = env("HERDR_PANE_ID");
  if (!pane || pane.startsWith("-")) return undefined;
  // Under `doctor` the variables may be another terminal's, so the agent's process must name the same pane.
  if (!processField(pid, "environment").split(" ").includes(`HERDR_PANE_ID=${pane}`)) return undefined;
  const herdr = holdProgram([env("HERDR_BIN_PATH") ?? "herdr"]); // herdr finds its socket by itself.

  return {
    name: "herdr",
    async look(): Promise<Look> {
      const { agent, agent_status: status } = agentIn((await herdr(["agent", "get", pane])).output);
      if (agent !== client) return { obstacle: "herdr does not find it in the pane that it inherited" };
      if (status !== "idle" && status !== "done") return { obstacle: `herdr says that it is ${status}` };
      const { code, output } = await herdr(["pane", "read", pane, "--source", "visible", "--ansi"]);
      return code === 0 ? { capture: output } : { obstacle: "herdr cannot read its pane" };
    },
    // `agent prompt` is avoided, since it presses Enter before the screen can be checked again.
    async paste(line): Promise<void> {
      await herdr(["pane", "send-text", pane, line]);
    },
    async press(key, times = 1): Promise<void> {
      await herdr(["pane", "send-keys", pane, ...Array<string>(times).fill(key)]);
    },
  };
}

function agentIn(answer: string): { agent?: string; agent_status?: string } {
  try {
    return JSON.parse(answer).result.agent ?? {};
  } catch {
    return {};
  }
}
