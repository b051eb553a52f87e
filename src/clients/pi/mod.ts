import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";

/** pi's own folder. */
export function piFolder(env: Env): string {
  return (env("PI_CODING_AGENT_DIR") ?? "~/.pi/agent").replace(/^~(?=\/|$)/, () => env("HOME") ?? "");
}

/** pi. */
export const pi: KnownClient = {
  name: "pi",
  title: "pi",
  processNames: ["pi"],
  sharesItsPrefix: true,
  isShellOf: (env) => env("PI_SESSION_ID") !== undefined,
  sessionId: ({ env }) => env("PI_SESSION_ID") && `pi-${env("PI_SESSION_ID")}`,
  shellOutputLimit: 10_000,
  hasPollingPlugin: true,
  folder: piFolder,
  remedy: "run `c2c install pi`, then /reload there",
  headless: async () => (await import("./headless.ts")).adapter,
  installer: async () => (await import("./install.ts")).installer,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
  identityVariables: ["PI_CODING_AGENT", "PI_SESSION_FILE", "C2C_PI_ALIAS"],
};
