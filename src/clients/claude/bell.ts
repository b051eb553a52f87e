// The wake for a session that an editor or the desktop app holds open. Claude Code waits 30 s for a background hook
// before it exits there, and shows no sign of closing meanwhile. So the receiver is a process of its own, which changes
// a file that Claude Code watches, and the hook for that change starts the turn.
import type { Waker, WakeResult } from "../../delivery/client.ts";
import { SHORT_POINTER } from "../../delivery/envelope.ts";
import type { Context } from "../../identity/context.ts";
import { PROTECTED_FOLDER } from "../../identity/roots.ts";
import type { Env } from "../../platform/env.ts";
import { exists, makePrivateFolder, namesIn, removeFile } from "../../platform/files.ts";
import { watchProcess } from "../../platform/process_watch.ts";
import { shellCommand } from "../../util/shell.ts";
import { hasNoStatus } from "./state.ts";

const BELLS = `${PROTECTED_FOLDER}/claude-bells`;
// A file beside the bell says that a wake is due. The hook that removes it is the one that wakes.
const DUE = ".due";

/** The `FileChanged` hook, which runs for every file that any tool has Claude Code watch. */
export const ANSWER_BELL = `rm "\${HOME:-}/${BELLS}/\${CLAUDE_PID:-}${DUE}" 2>/dev/null || exit 0; ` +
  `${shellCommand(["echo", SHORT_POINTER])} >&2; exit 2`;

/** The file that a Claude Code process watches. It exists only if that process was told to. */
export function bellOf(env: Env, pid: number): string {
  return `${env("HOME")}/${BELLS}/${pid}`;
}

/** Makes a process's bell, and removes those of processes that have gone. */
export function makeBell({ env, processes }: Context, pid: number): void {
  const folder = `${env("HOME")}/${BELLS}`;
  makePrivateFolder(folder);
  for (const name of processes.problem ? [] : namesIn(folder)) {
    if (!processes.get(parseInt(name))) removeFile(`${folder}/${name}`);
  }
  Deno.writeTextFileSync(bellOf(env, pid), "", { mode: 0o600 });
}

/** Wakes a process by its bell; `undefined` if it watches none. */
export function bellWaker({ env }: Context, pid: number): Waker | undefined {
  const bell = bellOf(env, pid), due = bell + DUE;
  if (!exists(bell)) return undefined;
  const ring = (): void => Deno.writeTextFileSync(bell, `${Date.now()}`, { mode: 0o600 });
  return {
    route: "hook",
    hasAgentGone: watchProcess(pid),
    mayQueueWake: (peer) => hasNoStatus(peer, env),
    tick({ turn }): void {
      if (!exists(due)) return;
      // A change is missed while the watch is being set up.
      if (turn.state === "waking") ring();
      else if (turn.state === "idle") removeFile(due);
    },
    wake(): Promise<WakeResult> {
      Deno.writeTextFileSync(due, "", { mode: 0o600 });
      ring();
      return Promise.resolve({ type: "sent" });
    },
  };
}
