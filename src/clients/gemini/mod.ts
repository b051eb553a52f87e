import type { KnownClient } from "../../client_api/client.ts";
import type { Env } from "../../platform/env.ts";
import { observe } from "./state.ts";

/** Tells the hooks of a Gemini CLI that it runs a job. */
export const JOB_VARIABLE = "C2C_GEMINI_JOB";

/** Gemini CLI's own folder. */
export function geminiFolder(env: Env): string {
  return `${env("GEMINI_CLI_HOME") ?? env("HOME") ?? ""}/.gemini`;
}

/** Gemini CLI. Its shells do not name their session, so a session is identified by its process. */
export const gemini: KnownClient = {
  name: "gemini",
  title: "Gemini CLI",
  processNames: ["gemini", "gemini-cli"],
  isShellOf: () => false,
  mayBeShellOf: (env) => env("GEMINI_CLI") !== undefined,
  sessionId: () => undefined,
  identityVariables: ["GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_SESSION_ID", JOB_VARIABLE],
  folder: geminiFolder,
  // A policy can allow redirections, but only all of them, which would let `c2c list > FILE` write anywhere.
  needsQuotedText: true,
  approvalsFile: (env) => `${geminiFolder(env)}/policies/c2c.toml`,
  shellOutputLimit: 20_000,
  remedy: "run `c2c install gemini`, then start Gemini CLI in tmux or herdr, in a folder that it trusts",
  observe,
  hooks: async () => (await import("./hooks.ts")).adapter,
  screen: async () => (await import("./screen.ts")).reader,
  headless: async () => (await import("./headless.ts")).adapter,
  installer: async () => (await import("./install.ts")).installer,
  launcher: async () => (await import("./launcher.ts")).launcher,
  checks: async () => (await import("./checks.ts")).checks,
};
