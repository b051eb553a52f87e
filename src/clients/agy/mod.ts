import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";
import { observe } from "./state.ts";

/** Tells the hooks of a managed instance that its supervisor keeps the receiver. It holds that session's id. */
export const SIDECAR_VARIABLE = "C2C_AGY_SIDECAR";

/** The folder that agy shares with Gemini CLI. */
export function geminiFolder(env: Env): string {
  return `${env("HOME") ?? ""}/.gemini`;
}

/** Antigravity's command line. */
export const agy: KnownClient = {
  name: "agy",
  title: "agy",
  processNames: ["agy"],
  isShellOf: (env) => ["CONVERSATION_ID", "HOOK_EVENT", "LS_ADDRESS"].some((name) => env(`ANTIGRAVITY_${name}`)),
  sessionId: ({ env }) => env("ANTIGRAVITY_CONVERSATION_ID"),
  identityVariables: [
    ...["AGENT", "CSRF_TOKEN", "AGENTAPI_EXE", "PROJECT_ID", "TRAJECTORY_ID"].map((name) => `ANTIGRAVITY_${name}`),
    SIDECAR_VARIABLE,
  ],
  folder: (env) => `${geminiFolder(env)}/antigravity-cli`,
  keepsItsPrefix: true,
  // agy's permission rules are known to match only plain words.
  needsQuotedText: true,
  approvalsFile: (env) => `${geminiFolder(env)}/antigravity-cli/settings.json`,
  shellOutputLimit: 10_000,
  remedy: "run `c2c install agy`, then start it with `c2c start agy`",
  obstacle: ({ wakeRoute }) =>
    wakeRoute === "awaiting_token" ? "it has not handed over agy's token. Have it run `c2c whoami` once" : undefined,
  observe,
  routeNames: { agentapi: "agentapi" },
  onCommand: (context) =>
    context.env("ANTIGRAVITY_LS_ADDRESS") === undefined
      ? undefined
      : import("./endpoint.ts").then(({ keepShellsEndpoint }) => keepShellsEndpoint(context)),
  hooks: async () => (await import("./hooks.ts")).adapter,
  screen: async () => (await import("./screen.ts")).screen,
  installer: async () => (await import("./install.ts")).installer,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
};
