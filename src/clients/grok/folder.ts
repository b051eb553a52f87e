import type { Env } from "../../platform/env.ts";
import { forEachRow, number, text } from "../../platform/rows.ts";

/** Grok's own folder. */
export function grokFolder(env: Env): string {
  return env("GROK_HOME") ?? `${env("HOME") ?? ""}/.grok`;
}

/** The socket of the leader that a Grok with these variables would use. */
export function leaderSocket(env: Env): string {
  return env("GROK_LEADER_SOCKET") ?? `${grokFolder(env)}/leader.sock`;
}

/** The file beside a leader's socket that holds its pid. */
export function leaderLock(socket: string): string {
  return socket.replace(/(\.\w+)?$/, ".lock");
}

/** The sessions that are on a screen, each with the pid of its terminal interface. */
export function activeSessions(env: Env): { id: string; pid: number }[] {
  const sessions: { id: string; pid: number }[] = [];
  forEachRow(`${grokFolder(env)}/active_sessions.json`, (row) => {
    const id = text(row, "session_id"), pid = number(row, "pid");
    return id !== undefined && pid !== undefined && sessions.push({ id, pid }) > 0;
  });
  return sessions;
}
