import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";

/** Cline's own folder. */
export function clineFolder(env: Env): string {
  return env("CLINE_DIR") ?? `${env("HOME") ?? ""}/.cline`;
}

/** Cline's CLI. Its shells do not name their session, so c2c goes by their process, or by what the plugin adds. */
export const cline: KnownClient = {
  name: "cline",
  title: "Cline",
  processNames: ["cline"],
  isShellOf: () => false,
  mayBeShellOf: (env) => env("CLINE_CONNECTOR_CLI_LAUNCH") !== undefined,
  sessionId: () => undefined,
  isSharedProcess: ({ words }) => words.includes("--cline-hub-daemon"),
  shellOutputLimit: 6000,
  folder: clineFolder,
  remedy: "type a prompt there. If that does not help, run `c2c install cline`, then restart it",
  installer: async () => (await import("./install.ts")).installer,
  headless: async () => (await import("./headless.ts")).adapter,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
  identityVariables: ["C2C_CLINE_*", "CLINE_CONNECTOR_CLI_LAUNCH", "CLINE_HOOK_AGENT_RESUME"],
};
