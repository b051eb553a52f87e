import type { KnownClient } from "../../operations/operation.ts";

/** Codex CLI. */
export const codex: KnownClient = {
  name: "codex",
  title: "Codex",
  processNames: ["codex"],
  isShellOf: (env) => env("CODEX_THREAD_ID") !== undefined,
  sessionId: ({ env }) => env("CODEX_THREAD_ID"),
  shellOutputLimit: 10_000,
};
