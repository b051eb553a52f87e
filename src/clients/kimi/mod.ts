import type { KnownClient } from "../../client_api/client.ts";
import type { Environment } from "../../identity/client_identity.ts";
import { forEachRow, text } from "../../platform/rows.ts";
import { kimiFolder } from "./folder.ts";
import { observe } from "./observe.ts";

function newestSessionHere({ env, cwd }: Environment): string | undefined {
  let newest: string | undefined;
  forEachRow(`${kimiFolder(env)}/session_index.jsonl`, (row) => {
    if (row.workDir === cwd) newest = text(row, "sessionId") ?? newest;
    return true;
  });
  return newest;
}

/** Kimi Code. No variable in its shells names Kimi or the session, so a session is identified by its process. */
export const kimi: KnownClient = {
  name: "kimi",
  title: "Kimi",
  processNames: ["kimi", "kimi-code"],
  isShellOf: () => false,
  mayBeShellOf: (env) => env("GIT_TERMINAL_PROMPT") !== undefined && env("TERM") === "dumb",
  sessionId: (environment) => environment.env("KIMI_SESSION_ID") ?? newestSessionHere(environment),
  folder: kimiFolder,
  identityVariables: ["KIMI_SESSION_ID"],
  shellOutputLimit: 50_000,
  remedy:
    "run `c2c install kimi`, start Kimi in tmux or herdr without C2C_KIMI_TMUX_COMPOSER_WAKE=0, and type a prompt",
  observe,
  routeNames: { server: "a prompt posted to its own server" },
  hooks: async () => (await import("./hooks.ts")).adapter,
  screen: async () => (await import("./screen.ts")).reader,
  headless: async () => (await import("./headless.ts")).adapter,
  installer: async () => (await import("./install.ts")).installer,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
};
