import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";

/** The folder of OpenCode's config for all projects. */
export function openCodeFolder(env: Env): string {
  return env("OPENCODE_CONFIG_DIR") ?? `${env("XDG_CONFIG_HOME") ?? `${env("HOME") ?? ""}/.config`}/opencode`;
}

function sessionIdIn(env: Env): string | undefined {
  return env("C2C_OPENCODE_SESSION_ID") ?? env("OPENCODE_SESSION_ID");
}

/** OpenCode. */
export const opencode: KnownClient = {
  name: "opencode",
  title: "OpenCode",
  processNames: ["opencode"],
  isShellOf: (env) => sessionIdIn(env) !== undefined,
  sessionId: ({ env }) => sessionIdIn(env),
  shellOutputLimit: 10_000,
  folder: openCodeFolder,
  remedy: "run `c2c install opencode` in its project, then restart it",
  installer: async () => (await import("./install.ts")).installer,
  mcp: { clientName: "opencode", timeoutSeconds: 60 },
  headless: async () => (await import("./headless.ts")).adapter,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
  identityVariables: ["OPENCODE", "OPENCODE_PID", "AGENT"],
};
