import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";
import { parsePid } from "../../platform/processes.ts";
import { claudeFolder } from "./folder.ts";
import { observe } from "./state.ts";

function sessionIdIn(env: Env): string | undefined {
  return env("CLAUDE_SESSION_ID") ?? env("CLAUDE_CODE_SESSION_ID");
}

/** Claude Code. */
export const claude: KnownClient = {
  name: "claude",
  title: "Claude Code",
  processNames: ["claude", "claude-code"],
  isShellOf: (env) => sessionIdIn(env) !== undefined,
  sessionId: ({ env }) => sessionIdIn(env),
  agentPid: (env) => parsePid(env("CLAUDE_PID")),
  folder: claudeFolder,
  approvalsFile: (env) => `${claudeFolder(env)}/settings.json`,
  shellOutputLimit: 30_000,
  remedy: "run `c2c install claude`, then type a prompt there, or begin a new conversation if it is in an editor",
  observe,
  headless: async () => (await import("./headless.ts")).adapter,
  hooks: async (env) =>
    (await ((env?.("CLAUDE_CODE_ENTRYPOINT") ?? "cli") === "cli" ? import("./hooks.ts") : import("./hosted.ts")))
      .adapter,
  formerHookNames: ["post-tool", "stop", ""],
  installer: async () => (await import("./install.ts")).installer,
  launcher: async () => (await import("./launch.ts")).launcher,
  mcpPush: async () => (await import("./channel.ts")).channel,
  mission: async () => (await import("./mission.ts")).adapter,
  checks: async () => (await import("./checks.ts")).checks,
  identityVariables: [
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_SESSION_*",
    "CLAUDE_CODE_MESSAGING_*",
  ],
};
