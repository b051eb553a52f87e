import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";
import { copilotFolder } from "./folder.ts";
import { observe } from "./observe.ts";

function sessionIdIn(env: Env): string | undefined {
  return env("COPILOT_AGENT_SESSION_ID");
}

/** GitHub Copilot CLI. */
export const copilot: KnownClient = {
  name: "copilot",
  title: "Copilot CLI",
  processNames: ["copilot"],
  isShellOf: (env) => sessionIdIn(env) !== undefined,
  sessionId: ({ env }) => sessionIdIn(env),
  identityVariables: ["COPILOT_CLI", "COPILOT_LOADER_PID", "COPILOT_PROJECT_DIR"],
  folder: copilotFolder,
  shellOutputLimit: 10_000,
  remedy: "run `c2c install copilot`, then start Copilot CLI again",
  routeNames: { plugin: "its extension" },
  observe,
  hooks: async () => (await import("./hooks.ts")).adapter,
  headless: async () => (await import("./headless.ts")).adapter,
  installer: async () => (await import("./install.ts")).installer,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
};
