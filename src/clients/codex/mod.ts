import type { KnownClient } from "../../client_api/client.ts";
import { codexFolder, daemonSocket, isDaemon, rulesFile, threadsWorthAsking } from "./folder.ts";
import { observe, obstacleOf } from "./state.ts";
import { OLDEST_WITH_QUEUE } from "./version.ts";

/** Codex CLI. */
export const codex: KnownClient = {
  name: "codex",
  title: "Codex",
  processNames: ["codex"],
  isShellOf: (env) => env("CODEX_THREAD_ID") !== undefined,
  // A subagent has a thread of its own, and its parent's session.
  sessionId: ({ env }) => env("CODEX_SESSION_ID") ?? env("CODEX_THREAD_ID"),
  sessionIdOfToolCall: (meta) => [meta.sessionId, meta.threadId].find((id) => typeof id === "string"),
  identityVariables: ["CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "C2C_CODEX_AUTH_TOKEN"],
  isSharedProcess: isDaemon,
  runningSessions: threadsWorthAsking,
  obstacle: obstacleOf,
  observe,
  routeNames: {
    daemon_queue: "Codex's queue, through its daemon",
    polled_queue: "Codex's queue, which it looks at every 10 s",
    server_queue: "Codex's queue, through its app-server",
  },
  mcp: { clientName: "codex-mcp-client", timeoutSeconds: 60 },
  folder: codexFolder,
  wakeFile: daemonSocket,
  needsQuotedText: true,
  approvalsFile: (env) => rulesFile(codexFolder(env)),
  shellOutputLimit: 10_000,
  remedy: `run \`c2c install codex\`, then start Codex (${OLDEST_WITH_QUEUE} or later) again and type a prompt`,
  hooks: async () => (await import("./hooks.ts")).adapter,
  screen: async () => (await import("./screen.ts")).reader,
  installer: async () => (await import("./install.ts")).installer,
  headless: async () => (await import("./headless.ts")).adapter,
  launcher: async () => (await import("./launcher.ts")).launcher,
  mission: async () => (await import("./mission.ts")).adapter,
  checks: async () => (await import("./checks.ts")).checks,
};
