import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";

const LAUNCHERS = ["cursor-agent", "agent"];

/** The folder of Cursor's hooks for all projects. */
export function cursorFolder(env: Env): string {
  return `${env("HOME") ?? ""}/.cursor`;
}

/** c2c's id for what Cursor calls `id`. */
export function sessionIdFor(id: string): string {
  return `cursor-${id.replace(/[^\w-]/g, "-")}`;
}

/** The id that stands for one run of Cursor's CLI, whatever its conversation. The editor's agent has none. */
export function terminalIdIn(env: Env): string | undefined {
  const token = /([^/]+?)(?:\.sock)?$/.exec(env("CURSOR_ASKPASS_SOCKET") ?? "")?.[1];
  return token && sessionIdFor(`askpass-${token.replace(/^cursor-askpass-/, "")}`);
}

function conversationIdIn(env: Env): string | undefined {
  const id = env("CURSOR_CONVERSATION_ID");
  return id && sessionIdFor(id);
}

function isShellOf(env: Env): boolean {
  return env("CURSOR_AGENT") !== undefined || LAUNCHERS.includes(env("CURSOR_INVOKED_AS") ?? "");
}

/** Cursor's agent, in its editor or its CLI. Its hooks bring mail during a turn, and nothing can start one. */
export const cursor: KnownClient = {
  name: "cursor",
  title: "Cursor",
  processNames: ["cursor-agent"],
  isShellOf,
  // Hooks know a session by its conversation, so any other shell is matched with its hooks by their process.
  mayBeShellOf: (env) => isShellOf(env) && (terminalIdIn(env) !== undefined || !conversationIdIn(env)),
  sessionId: ({ env }) => terminalIdIn(env) ?? conversationIdIn(env),
  shellOutputLimit: 10_000,
  folder: cursorFolder,
  remedy: "with `c2c install cursor` it gets mail while it works, and otherwise it must run `c2c poll-inbox`",
  hooks: async () => (await import("./hooks.ts")).adapter,
  installer: async () => (await import("./install.ts")).installer,
  checks: async () => (await import("./checks.ts")).checks,
  identityVariables: ["CURSOR_INVOKED_AS", "CURSOR_CONVERSATION_ID", "CURSOR_ASKPASS_SOCKET"],
};
