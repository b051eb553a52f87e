import type { Env } from "../../platform/env.ts";
import { holdProgram } from "../../platform/held_program.ts";
import { processQuery } from "../../platform/processes.ts";
import { now } from "../../store/store.ts";
import type { Look, Terminal } from "./terminal.ts";

const STATE = "#{pane_tty} #{pane_id} #{pane_dead} #{pane_in_mode} #{pane_input_off} #{pane_synchronized} " +
  "#{?#{&&:#{session_attached},#{&&:#{window_active},#{pane_active}}},#{session_activity},0}";
// Keys are sent as bytes, since tmux may encode a named key in a way that the client did not ask for.
const KEY_BYTES = { enter: "0d", backspace: "7f" };
// A person who has just pressed a key may be about to write. tmux gives the time in whole seconds.
const SECONDS_OF_QUIET = 3;

/** The agent's pane on the server that `TMUX` names. It is found by its tty, since `TMUX_PANE` may be inherited. */
export function tmuxPane(env: Env, agentPid: number): Terminal | undefined {
  const socket = /^(.+),\d+,-?\d+$/.exec(env("TMUX") ?? "")?.[1];
  if (!socket) return undefined;
  const tmux = holdProgram(["tmux", "-u", "-S", socket]);
  const agentState = holdProgram(processQuery(agentPid, ["state", "terminal"]));
  let pane = "";

  return {
    name: "tmux",
    async look(): Promise<Look> {
      const [agent, panes] = await Promise.all([agentState([]), tmux(["list-panes", "-a", "-F", STATE])]);
      if (panes.code !== 0) return { obstacle: "its tmux pane is gone" };
      const [state = "", tty] = agent.output.trim().split(/\s+/);
      if (agent.code > 1) return { obstacle: "`ps` cannot be run, so c2c cannot find its tmux pane" };
      // A pane has a row for each session that shows it, and the person may be typing in any of them.
      const rows = panes.output.split("\n").map((row) => row.split(" "))
        .filter(([paneTty, , isDead]) => paneTty === `/dev/${tty}` && isDead === "0");
      const [, id, , isInMode, isInputOff, isSynchronized] = rows[0] ?? [];
      const lastKey = Math.max(...rows.map((row) => Number(row.at(-1))));
      if (!id) return { obstacle: "it is not running in the tmux pane that it inherited" };
      if (!state.includes("+") || /^[TZ]/.test(state)) return { obstacle: "it is not in the foreground of its pane" };
      if (isInMode !== "0") return { obstacle: "its pane is in copy mode" };
      if (isInputOff !== "0") return { obstacle: "its pane takes no input" };
      if (isSynchronized !== "0") return { obstacle: "its pane is synchronized with others" };
      pane = id;
      const { output } = await tmux(["capture-pane", "-p", "-e", "-t", pane]);
      return { capture: output, isInUse: now() < lastKey + SECONDS_OF_QUIET };
    },
    async paste(line): Promise<void> {
      // The line is pasted, so that a dialog which opens just now takes none of its letters for a hotkey.
      const buffer = `c2c-${Deno.pid}`;
      await tmux(["set-buffer", "-b", buffer, "--", line, ";", "paste-buffer", "-p", "-d", "-b", buffer, "-t", pane]);
    },
    async press(key, times = 1): Promise<void> {
      await tmux(["send-keys", "-t", pane, "-H", ...Array<string>(times).fill(KEY_BYTES[key])]);
    },
  };
}
