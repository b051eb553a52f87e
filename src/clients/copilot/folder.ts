import type { Env } from "../../platform/env.ts";

/** Copilot CLI's own folder. */
export function copilotFolder(env: Env): string {
  return env("COPILOT_HOME") ?? `${env("HOME") ?? ""}/.copilot`;
}

/** The file in which Copilot CLI records a session, from its first prompt on. */
export function eventsFile(env: Env, sessionId: string): string {
  return `${copilotFolder(env)}/session-state/${sessionId}/events.jsonl`;
}
