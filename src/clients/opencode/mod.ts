import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";

/** OpenCode, or a fork of it, which names its program, its folders, its config file and its variables after itself. */
export interface Flavor {
  name: string;
  title: string;
  /** By default it asks before it runs a shell command. */
  asksBeforeCommands?: boolean;
}

/** OpenCode itself. */
export const OPENCODE: Flavor = { name: "opencode", title: "OpenCode" };

/** The full name of one of a flavor's variables. */
export function variableOf({ name }: Flavor, ending: string): string {
  return `${name.toUpperCase()}_${ending}`;
}

/** The folder of a flavor's config for all projects. */
export function globalFolder(flavor: Flavor, env: Env): string {
  return env(variableOf(flavor, "CONFIG_DIR")) ??
    `${env("XDG_CONFIG_HOME") ?? `${env("HOME") ?? ""}/.config`}/${flavor.name}`;
}

function sessionIdIn(env: Env): string | undefined {
  return env("C2C_OPENCODE_SESSION_ID") ?? env("OPENCODE_SESSION_ID");
}

/** OpenCode. */
export const opencode: KnownClient = {
  ...OPENCODE,
  processNames: ["opencode"],
  isShellOf: (env) => sessionIdIn(env) !== undefined,
  sessionId: ({ env }) => sessionIdIn(env),
  shellOutputLimit: 10_000,
  folder: (env) => globalFolder(OPENCODE, env),
  remedy: "run `c2c install opencode` in its project, then restart it",
  installer: async () => (await import("./install.ts")).installerFor(OPENCODE),
  mcp: { clientName: "opencode", timeoutSeconds: 60 },
  headless: async () => (await import("./headless.ts")).adapter,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
  identityVariables: ["OPENCODE", "OPENCODE_PID", "AGENT"],
};
