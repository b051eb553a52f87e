import type { KnownClient } from "../../client_api/client.ts";
import { type Flavor, globalFolder } from "../opencode/mod.ts";

/** Kilo, as a fork of OpenCode. */
export const KILO: Flavor = { name: "kilo", title: "Kilo", asksBeforeCommands: true };

/** Keeps a run apart from the daemon that `kilo daemon` starts, which has neither its identity nor its lent plugin. */
export const WITHOUT_DAEMON = { KILO_NO_DAEMON: "1" };

/** Kilo's CLI. Its shells also have `OPENCODE`, which is why that identifies no client. */
export const kilo: KnownClient = {
  name: KILO.name,
  title: KILO.title,
  processNames: ["kilo"],
  isShellOf: (env) => env("C2C_KILO_SESSION_ID") !== undefined,
  sessionId: ({ env }) => env("C2C_KILO_SESSION_ID"),
  shellOutputLimit: 10_000,
  folder: (env) => globalFolder(KILO, env),
  remedy: "run `c2c install kilo` in its project, then restart it",
  installer: async () => (await import("../opencode/install.ts")).installerFor(KILO),
  mcp: { clientName: "kilo", timeoutSeconds: 60 },
  headless: async () => (await import("./headless.ts")).adapter,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => [(await import("../opencode/checks.ts")).pluginEnabledCheck(KILO)],
  identityVariables: ["KILO", "KILO_PID", "KILO_RUN_ID", "KILO_PROCESS_ROLE"],
};
