import type { KnownClient } from "../../client_api/client.ts";
import type { Environment } from "../../identity/client_identity.ts";
import { isOn } from "../../platform/env.ts";
import { activeSessions, grokFolder, leaderSocket } from "./folder.ts";
import { observe, obstacleOf } from "./state.ts";

/** The session that Grok lists for the nearest process above this one. */
function activeSession(environment: Environment): string | undefined {
  const ids = new Map(activeSessions(environment.env).map(({ id, pid }) => [pid, id]));
  return ids.size > 0 ? environment.ancestors().map(({ pid }) => ids.get(pid)).find(Boolean) : undefined;
}

/** Grok Build. */
export const grok: KnownClient = {
  name: "grok",
  title: "Grok",
  processNames: ["grok"],
  isShellOf: (env) => env("GROK_SESSION_ID") !== undefined || isOn(env("GROK_AGENT")),
  sessionId: (environment) => environment.env("GROK_SESSION_ID") ?? activeSession(environment),
  identityVariables: ["GROK_HOOK_*", "GROK_WORKSPACE_ROOT", "GROK_LEADER_SOCKET"],
  isSharedProcess: ({ words }) => words[1] === "agent" && words[2] === "leader",
  obstacle: obstacleOf,
  observe,
  routeNames: { leader: "its leader's socket" },
  folder: grokFolder,
  wakeFile: leaderSocket,
  approvalsFile: (env) => `${grokFolder(env)}/config.toml`,
  shellOutputLimit: 10_000,
  remedy: "run `c2c install grok`, then start it with `c2c start grok`, as `grok --leader`, or in tmux",
  hooks: async () => (await import("./hooks.ts")).adapter,
  screen: async () => (await import("./screen.ts")).screen,
  headless: async () => (await import("./headless.ts")).adapter,
  installer: async () => (await import("./install.ts")).installer,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
};
