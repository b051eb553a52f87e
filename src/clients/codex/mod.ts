import type { KnownClient } from "../../operations/operation.ts";

/** Codex CLI. */
export const codex: KnownClient = {
  name: "codex",
  title: "Codex",
  processNames: ["codex"],
  isShellOf: (env) => env("CODEX_THREAD_ID") !== undefined,
  sessionId: ({ env }) => env("CODEX_THREAD_ID"),
  // A subagent has a thread of its own, and its parent's session.
  sessionIdOfToolCall: (meta) => [meta.sessionId, meta.threadId].find((id) => typeof id === "string"),
  shellOutputLimit: 10_000,
};
