import type { Env } from "../../env.ts";
import { holdProgram } from "../held_program.ts";
import type { Look, Terminal } from "./terminal.ts";

const STATE = "#{pane_id} #{pid} #{pane_tty} #{pane_dead} #{pane_in_mode} #{pane_input_off} #{pane_synchronized}";
// As bytes, since tmux may encode a key's name in a way that the client did not ask for.
const KEY_BYTES = { enter: "0d", backspace: "7f" };

/** The tmux pane that the variables name. They are inherited, so each look checks that the agent is really there. */
export function tmuxPane(env: Env, agentPid: number): Terminal | undefined {
  const [, socket, serverPid] = /^(.+),(\d+),-?\d+$/.exec(env("TMUX") ?? "") ?? [];
  const target = env("TMUX_PANE") ?? env("C2C_TMUX_LOCATION");
  if (!socket || !target) return undefined;
  const tmux = holdProgram(["tmux", "-u", "-S", socket]);
  const agentState = holdProgram(["ps", "-o", "stat=", "-o", "tty=", "-p", `${agentPid}`]);
  let pane = target;

  return {
    name: "tmux",
    async look(): Promise<Look> {
      const { output } = await tmux(["display", "-p", "-t", target, STATE]);
      const [id = "", pid, tty, isDead, isInMode, isInputOff, isSynchronized] = output.split(" ");
      if (!id.startsWith("%") || pid !== serverPid || isDead !== "0") return { obstacle: "its tmux pane is gone" };
      const [state = "", agentTty] = (await agentState([])).output.trim().split(/\s+/);
      if (`/dev/${agentTty}` !== tty) return { obstacle: "it is not running in the tmux pane that it inherited" };
      if (!state.includes("+") || /^[TZ]/.test(state)) return { obstacle: "it is not in the foreground of its pane" };
      if (isInMode !== "0") return { obstacle: "its pane is in copy mode" };
      if (isInputOff !== "0") return { obstacle: "its pane takes no input" };
      if (isSynchronized !== "0") return { obstacle: "its pane is synchronized with others" };
      pane = id;
      return { capture: (await tmux(["capture-pane", "-p", "-e", "-t", pane])).output };
    },
    async paste(line): Promise<void> {
      // As a paste, so that a dialog which opens just now takes none of its letters for a hotkey.
      const buffer = `c2c-${Deno.pid}`;
      await tmux(["set-buffer", "-b", buffer, "--", line, ";", "paste-buffer", "-p", "-d", "-b", buffer, "-t", pane]);
    },
    async press(key, times = 1): Promise<void> {
      await tmux(["send-keys", "-t", pane, "-H", ...Array<string>(times).fill(KEY_BYTES[key])]);
    },
  };
}
