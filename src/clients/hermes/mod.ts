import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";

/** Hermes's own folder. Each of its profiles is one. */
export function hermesFolder(env: Env): string {
  return env("HERMES_HOME") ?? `${env("HOME")}/.hermes`;
}

/** Hermes Agent. */
export const hermes: KnownClient = {
  name: "hermes",
  title: "Hermes",
  processNames: ["hermes"],
  isShellOf: (env) => env("HERMES_SESSION_ID") !== undefined,
  sessionId: ({ env }) => env("HERMES_SESSION_ID"),
  shellOutputLimit: 10_000,
  hasPollingPlugin: true,
  folder: hermesFolder,
  remedy: "run `c2c install hermes`, then restart it",
  headless: async () => (await import("./headless.ts")).adapter,
  installer: async () => (await import("./install.ts")).installer,
  mission: async () => (await import("./mission.ts")).adapter,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
  identityVariables: ["HERMES_SESSION_*", "HERMES_AGENT"],
};
